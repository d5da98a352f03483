"""Counts that add up over tiles, and the scores that follow from them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from overflight.files import Data
from overflight.imagery.tiles import Window


class Tally(NamedTuple):
    """Of objects, or of pixels."""

    hits: float = 0
    misses: float = 0
    false_alarms: float = 0

    @classmethod
    def total(cls, tallies: Iterable[Iterable[float]]) -> Self:
        return cls(*(sum(column) for column in zip(*tallies, strict=True)))

    @classmethod
    def of_pixels(
        cls, found: NDArray[np.bool_], yes: NDArray[np.bool_], known: NDArray[np.bool_], core: Window
    ) -> Self:
        found, yes = (pixels[core.slices] & known[core.slices] for pixels in (found, yes))
        hits, all_yes, all_found = (int(np.count_nonzero(pixels)) for pixels in (found & yes, yes, found))
        return cls(hits, all_yes - hits, all_found - hits)

    @property
    def precision(self) -> float | None:
        return _share(self.hits, self.false_alarms)

    @property
    def recall(self) -> float | None:
        return _share(self.hits, self.misses)

    @property
    def f1(self) -> float | None:
        return _share(2 * self.hits, self.misses + self.false_alarms)

    @property
    def iou(self) -> float | None:
        return _share(self.hits, self.misses + self.false_alarms)


def _share(part: float, rest: float) -> float | None:
    return part / (part + rest) if part + rest else None


def totals(parts: Sequence[Mapping[str, Iterable[float]]]) -> dict[str, Tally]:
    """The sums of several `Comparison.tallies`."""
    return {kind: Tally.total(part[kind] for part in parts) for kind in ("objects", "pixels")}


class Scores(Data):
    """A score is None where it has no meaning: IoU for points, or precision when nothing was found."""

    iou: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    hits: int
    misses: int
    false_alarms: int

    @classmethod
    def of(cls, objects: Tally, pixels: Tally) -> Self:
        return cls(
            iou=pixels.iou,
            precision=objects.precision,
            recall=objects.recall,
            f1=objects.f1,
            hits=round(objects.hits),
            misses=round(objects.misses),
            false_alarms=round(objects.false_alarms),
        )
