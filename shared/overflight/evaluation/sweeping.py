"""One tile's tallies at every threshold, from one detection at a low one.

Selection takes candidates best first, so raising the threshold only takes objects away.
"""

import numpy as np
from numpy.typing import NDArray

from overflight.evaluation.comparison import verdicts
from overflight.evaluation.curves import THRESHOLDS, Counts
from overflight.evaluation.matching import Pairs, close_pairs, one_to_one
from overflight.imagery.ground import Shapes, centres
from overflight.imagery.tiles import Window, whole
from overflight.labels.drawing import burn
from overflight.labels.truth import Truth, counted
from overflight.objects.layer import Objects


def standings(objects: Objects) -> NDArray[np.float64]:
    """The highest of THRESHOLDS at which each object is kept. One too large to be judged is kept at any."""
    is_judged = False if objects.origins is None else objects.origins["is_judged"]
    return THRESHOLDS[np.searchsorted(THRESHOLDS, np.where(is_judged, objects.scores, 1), "right") - 1]


def sweep(found: Shapes, standing: NDArray[np.float64], truth: Truth, core: Window, by_pixels: bool) -> Counts:
    """What `compare` would count in the core at each threshold. Tiles add up."""
    levels = np.searchsorted(THRESHOLDS, standing, "right")  # how many thresholds each object passes
    return (_of_pixels if by_pixels else _of_objects)(found, levels, truth, core)


def _of_objects(found: Shapes, levels: NDArray[np.intp], truth: Truth, core: Window) -> Counts:
    pairs, counts = close_pairs(found, truth.shapes, truth.form, truth.size_px), np.zeros((len(THRESHOLDS), 4), int)
    wanted, owned = (counted(centres(shapes), core, truth.known) for shapes in (truth.shapes, found))
    for level in np.union1d(levels[levels < len(THRESHOLDS)], [0]):  # where the kept objects change
        is_kept = levels > level
        partners = one_to_one(Pairs(*(each[is_kept[pairs.found]] for each in pairs)), len(found), len(truth.shapes))
        counts[level:, :3] = [flags.sum() for flags in verdicts(partners, wanted, owned & is_kept)]
    return counts


def _of_pixels(found: Shapes, levels: NDArray[np.intp], truth: Truth, core: Window) -> Counts:
    drawn = np.append(0, levels)[burn(found, whole(truth.known.shape))][core.slices]
    yes, known = truth.ids[core.slices] > 0, truth.known[core.slices]
    misses, negatives = (
        np.bincount(drawn[known & each], minlength=len(THRESHOLDS) + 1).cumsum() for each in (yes, ~yes)
    )
    return np.column_stack([misses[-1] - misses, misses, negatives[-1] - negatives, negatives])[:-1]
