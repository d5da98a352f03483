"""Finished outlines against the truth, on one tile."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.evaluation.matching import close_pairs, one_to_one
from overflight.evaluation.roc import Flags
from overflight.evaluation.tally import Tally
from overflight.imagery.ground import Shapes, centres
from overflight.imagery.tiles import Window, whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.truth import Truth, counted, regions


@dataclass(frozen=True)
class Comparison:
    """The shapes are those of the whole window; the tallies count only the core."""

    truth: Truth
    hits: Shapes  # as they were found
    misses: Shapes
    false_alarms: Shapes
    found_pixels: NDArray[np.bool_]
    objects: Tally
    pixels: Tally

    @property
    def tallies(self) -> dict[str, Tally]:
        return {"objects": self.objects, "pixels": self.pixels}


def verdicts(partners: NDArray[np.int64], wanted: Flags, owned: Flags) -> tuple[Flags, Flags, Flags]:
    """Hits and misses among the `wanted` true objects, and false alarms among the `owned` found ones."""
    is_found = np.isin(np.arange(len(wanted)), partners)
    return wanted & is_found, wanted & ~is_found, owned & (partners < 0)


def compare(found: Shapes, truth: Truth, core: Window) -> Comparison:
    """`found` and `core` count from the corner of the truth's window."""
    window, yes = whole(truth.known.shape), truth.ids > 0
    found_pixels = burn(shapely.envelope(found) if truth.form is Form.BOXES else found, window) > 0
    if truth.form is Form.BOXES:
        yes = burn(truth.shapes, window) > 0
    if truth.form is Form.MASKS:  # neighbours that touch are one region in a mask, so they are here too
        found, _ = regions(found_pixels & truth.known)
    partners = one_to_one(close_pairs(found, truth.shapes, truth.form, truth.size_px), len(found), len(truth.shapes))

    def tally(within: Window) -> tuple[Flags, Flags, Flags]:
        wanted, owned = (counted(centres(shapes), within, truth.known) for shapes in (truth.shapes, found))
        return verdicts(partners, wanted, owned)

    _, is_miss, is_false = tally(window)
    return Comparison(
        truth,
        found[partners >= 0],
        truth.shapes[is_miss],
        found[is_false],
        found_pixels,
        Tally(*(int(flags.sum()) for flags in tally(core))),
        Tally() if truth.form is Form.POINTS else Tally.of_pixels(found_pixels, yes, truth.known, core),
    )
