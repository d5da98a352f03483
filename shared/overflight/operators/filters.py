"""Operators that drop objects from a labeling."""

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.operator import Context, operator
from overflight.operators.tokens import Labeling


@numba.njit(cache=True, nogil=True)
def _without_small(ids: NDArray[np.int32], count: int, least_px: float) -> NDArray[np.int32]:
    """Ten times as quick as `bincount` and indexing, which widen every pixel to 64 bits."""
    areas = np.zeros(count + 1, np.int64)
    for number in ids.flat:
        if number:
            areas[number] += 1
    kept = ids.copy().ravel()
    for pixel in range(len(kept)):
        if kept[pixel] and areas[kept[pixel]] < least_px:
            kept[pixel] = 0
    return kept.reshape(ids.shape)


@operator(cost=2, least_m2=(0.04, 0.15))
def drop_small(labeling: Labeling, context: Context, least_m2: float) -> Labeling:
    ids = _without_small(labeling.ids, labeling.count, least_m2 / context.resolution_m**2)
    return Labeling(ids, labeling.count, labeling.evidence)
