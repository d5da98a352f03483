"""Least commitment for each object: of candidates that claim the same ground, keep the one scored highest."""

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.tiles import Shape
from overflight.labels.drawing import Ids
from overflight.objects.candidates import Candidates, Indexes

_MAY_OVERLAP = 0.3  # of the smaller of two; neighbours from different paths share a fringe


def select(candidates: Candidates, scores: NDArray[np.float64], least: float, shape: Shape) -> tuple[Indexes, Ids]:
    """The chosen candidates, best first, and their pixels, where the k-th has the number k + 1."""
    order = np.argsort(-scores, kind="stable")
    taken = np.zeros(shape, np.int32)
    return _greedy(candidates.starts, candidates.pixels, order[scores[order] >= least], taken.ravel()), taken


@numba.njit(cache=True, nogil=True)
def _greedy(starts: Indexes, pixels: NDArray[np.int32], order: Indexes, taken: NDArray[np.int32]) -> Indexes:
    chosen, count = np.empty(len(order), np.int64), 0
    areas, common = np.zeros(len(order) + 1, np.int64), np.zeros(len(order) + 1, np.int64)
    for candidate in order:
        own = pixels[starts[candidate] : starts[candidate + 1]]
        for pixel in own:
            common[taken[pixel]] += 1
        free = common[0]
        fits = free >= (1 - _MAY_OVERLAP) * len(own)
        for pixel in own:
            fits &= not taken[pixel] or common[taken[pixel]] <= _MAY_OVERLAP * areas[taken[pixel]]
            common[taken[pixel]] = 0
        if fits:
            chosen[count] = candidate
            count += 1
            areas[count] = free
            for pixel in own:
                taken[pixel] = taken[pixel] or count
    return chosen[:count]
