"""Operators that drop objects from a labeling."""

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.contract import Context, operator
from overflight.operators.tokens import Labeling, Plane

Ids = NDArray[np.int32]
Column = NDArray[np.float64]  # a value for each number, from 0 on


@numba.njit(cache=True, nogil=True)
def _runs(ids: Ids) -> Ids:
    """Number, row, first column and the one past the last. Objects are measured by runs, which are few."""
    rows, cols = ids.shape
    runs, used = np.empty((ids.size, 4), np.int32), 0
    changes = np.empty(cols + 1, np.int32)
    for row in range(rows):
        count, before = 0, np.int32(0)
        for col in range(cols):
            changes[np.uint64(count)] = col
            count += ids[row, col] != before
            before = ids[row, col]
        changes[count] = cols
        for change in range(count):
            start = changes[change]
            if ids[row, start]:
                runs[used, 0], runs[used, 1] = ids[row, start], row
                runs[used, 2], runs[used, 3] = start, changes[change + 1]
                used += 1
    return runs[:used]


@numba.njit(cache=True, nogil=True)
def _erased(ids: Ids, runs: Ids, is_dropped: NDArray[np.bool_]) -> Ids:
    kept = ids.copy()
    for run in range(len(runs)):
        if is_dropped[runs[run, 0]]:
            kept[runs[run, 1], runs[run, 2] : runs[run, 3]] = 0
    return kept


def _without(labeling: Labeling, runs: Ids, is_dropped: NDArray[np.bool_]) -> Labeling:
    if not is_dropped[runs[:, 0]].any():
        return labeling
    return Labeling(_erased(labeling.ids, runs, is_dropped), labeling.count, labeling.evidence)


def _areas(runs: Ids, count: int) -> Column:
    return np.asarray(np.bincount(runs[:, 0], runs[:, 3] - runs[:, 2], count + 1), np.float64)


@numba.njit(cache=True, nogil=True)
def _elongations(runs: Ids, count: int) -> Column:
    """Length over width, from second moments. They are taken about an object's first pixel, to round alike anywhere."""
    origins, sums = np.zeros((count + 1, 2), np.int64), np.zeros((count + 1, 6))
    for run in range(len(runs)):
        number, length = runs[run, 0], runs[run, 3] - runs[run, 2]
        if not sums[number, 0]:
            origins[number, 0], origins[number, 1] = runs[run, 1], runs[run, 2]
        down, across = runs[run, 1] - origins[number, 0], runs[run, 2] - origins[number, 1] + (length - 1) / 2
        terms = (1.0, float(down), across, down * down + 1 / 12, across * across + length * length / 12, down * across)
        for place, term in enumerate(terms):
            sums[number, place] += length * term
    ratios = np.ones(count + 1)
    for number in range(count + 1):
        area = sums[number, 0]
        if area:
            row, col = sums[number, 1] / area, sums[number, 2] / area
            tall, wide = sums[number, 3] / area - row * row, sums[number, 4] / area - col * col
            lean = np.hypot(tall - wide, 2 * (sums[number, 5] / area - row * col))
            ratios[number] = np.sqrt((tall + wide + lean) / (tall + wide - lean))
    return ratios


@numba.njit(cache=True, nogil=True)
def _raggedness(ids: Ids, runs: Ids, count: int) -> Column:
    """The length of an object's pixel edges over its box's. That is 1 for any convex shape, however it is turned."""
    edges, boxes = np.zeros(count + 1), np.zeros((count + 1, 4), np.int64)  # top, bottom, left, right
    for run in range(len(runs)):
        number, row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        if not edges[number]:
            boxes[number, 0], boxes[number, 2] = row, start
        boxes[number, 1] = row + 1
        boxes[number, 2], boxes[number, 3] = min(boxes[number, 2], start), max(boxes[number, 3], stop)
        covered = 0
        if row:
            for above in ids[row - 1, start:stop]:
                covered += above == number
        edges[number] += 1 + stop - start - covered  # half of them: every left edge has a right, every top a bottom
    return np.asarray(edges / np.maximum(boxes[:, 1] - boxes[:, 0] + boxes[:, 3] - boxes[:, 2], 1))


@numba.njit(cache=True, nogil=True)
def _totals(plane: Plane, runs: Ids, count: int) -> Column:
    totals = np.zeros(count + 1)
    for run in range(len(runs)):
        totals[runs[run, 0]] += plane[runs[run, 1], runs[run, 2] : runs[run, 3]].sum()
    return totals


@operator(cost=2, reads_evidence=False, least_m2=(0.04, 0.15))
def drop_small(labeling: Labeling, context: Context, least_m2: float) -> Labeling:
    """Drop objects below an area."""
    runs = _runs(labeling.ids)
    return _without(labeling, runs, _areas(runs, labeling.count) < least_m2 / context.resolution_m**2)


@operator(cost=1, reads_evidence=False, most_m2=(3, 8))
def drop_large(labeling: Labeling, context: Context, most_m2: float) -> Labeling:
    """Drop objects above an area."""
    runs = _runs(labeling.ids)
    return _without(labeling, runs, _areas(runs, labeling.count) > most_m2 / context.resolution_m**2)


@operator(cost=1, reads_evidence=False, most=(2.5, 4))
def drop_elongated(labeling: Labeling, context: Context, most: float) -> Labeling:
    """Drop objects that are more than so many times as long as they are wide."""
    runs = _runs(labeling.ids)
    return _without(labeling, runs, _elongations(runs, labeling.count) > most)


@operator(cost=1, reads_evidence=False, most=(1.4,))
def drop_ragged(labeling: Labeling, context: Context, most: float) -> Labeling:
    """Drop objects whose outline is more than so many times as long as a convex one."""
    runs = _runs(labeling.ids)
    return _without(labeling, runs, _raggedness(labeling.ids, runs, labeling.count) > most)


@operator(cost=1, least=(0.65, 0.8))
def drop_faint(labeling: Labeling, context: Context, least: float) -> Labeling:
    """Drop objects whose mean belief is below a level."""
    runs = _runs(labeling.ids)
    totals = _totals(labeling.evidence.inside, runs, labeling.count)
    return _without(labeling, runs, totals < 255 * least * _areas(runs, labeling.count))
