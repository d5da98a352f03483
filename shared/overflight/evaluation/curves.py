"""Precision, recall and ROC at every threshold, summed from the tallies of tiles."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from overflight.evaluation.tally import Tally
from overflight.files import Data

THRESHOLDS = np.arange(100) / 100

Counts = NDArray[np.int64]  # for each of THRESHOLDS: hits, misses, false alarms, and true negatives if they are pixels


class Curve(Data):
    """Parallel lists, by rising threshold. They count objects, or pixels if `by_pixels`; None is undefined.

    Recall counts every true object, also one that no candidate found, so it need not reach 1.
    The negatives of the ROC are the false alarms at the lowest threshold: candidates that outscored their rivals
    and match nothing. So ROC areas of two models have different negatives, and average precision compares them better.
    By pixels the negatives are all known background, and ground that nothing claims ties for the lowest score.
    """

    thresholds: list[float]
    precision: list[float | None]
    recall: list[float | None]
    false_positive_rate: list[float | None]
    score: list[float | None]  # F1, or IoU by pixels
    roc_area: float | None
    average_precision: float | None
    by_pixels: bool
    objects: int  # true ones

    @classmethod
    def of(cls, tiles: Iterable[ArrayLike], lowest: float, by_pixels: bool, objects: int) -> Self:
        """From the `sweep` of each tile, after a detection at the threshold `lowest`."""
        first = min(int(np.searchsorted(THRESHOLDS, lowest)), len(THRESHOLDS) - 1)
        counts = total(tiles)[first:]
        tallies, negatives = [Tally(*row[:3]) for row in counts.tolist()], int(counts[0, 2:].sum())
        roc_area = average_precision = None
        if positives := counts[0, :2].sum():
            hits, false_alarms = np.vstack([(0, 0), counts[::-1, [0, 2]]]).T
            precision = hits / np.maximum(hits + false_alarms, 1)
            average_precision = float(np.diff(hits) @ precision[1:] / positives)
            if negatives:
                y, x = np.append(hits, positives if by_pixels else hits[-1]), np.append(false_alarms, negatives)
                roc_area = float(np.trapezoid(y / positives, x / negatives))
        return cls(
            thresholds=THRESHOLDS[first:].tolist(),
            precision=[tally.precision for tally in tallies],
            recall=[tally.recall for tally in tallies],
            false_positive_rate=[tally.false_alarms / negatives if negatives else None for tally in tallies],
            score=[tally.iou if by_pixels else tally.f1 for tally in tallies],
            roc_area=roc_area,
            average_precision=average_precision,
            by_pixels=by_pixels,
            objects=objects,
        )


def total(tiles: Iterable[ArrayLike]) -> Counts:
    return sum(map(np.asarray, tiles), np.zeros((len(THRESHOLDS), 4), np.int64))
