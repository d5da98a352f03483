"""From pixel staircases to outlines that are fit for a map."""

from overflight.imagery.tiles import Window
from overflight.objects.layer import Objects
from overflight.objects.overlaps import part
from overflight.objects.smoothing import smooth
from overflight.objects.squaring import square
from overflight.targets import Target

_STYLES = {"squared": square, "smooth": smooth}


def fit_for_a_map(traced: Objects, target: Target, frame: Window) -> Objects:
    return Objects(part(_STYLES[target.outline](traced.outlines, frame.bounds), traced.scores), traced.scores)
