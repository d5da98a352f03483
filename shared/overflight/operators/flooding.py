"""The watershed's inner loop. With 256 levels it needs no heap, which makes it linear."""

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.tokens import Plane


@numba.njit(cache=True, nogil=True)
def flood(ids: NDArray[np.int32], depth: Plane, mask: Plane) -> None:
    """Grow the numbered seeds of `ids` over the mask, in place, entering the deepest pixels first."""
    rows, cols = ids.shape
    number, level, allowed = ids.ravel(), depth.ravel(), mask.ravel()
    first, last = np.full(256, -1, np.int32), np.full(256, -1, np.int32)  # one queue for each level
    following = np.empty(rows * cols, np.int32)
    for pixel in range(rows * cols):
        if number[pixel]:
            following[pixel] = -1
            if first[level[pixel]] < 0:
                first[level[pixel]] = pixel
            else:
                following[last[level[pixel]]] = pixel
            last[level[pixel]] = pixel
    for water in range(255, -1, -1):
        pixel = first[water]
        while pixel >= 0:
            col = pixel % cols
            for near in (pixel - cols, pixel - (col > 0), pixel + (col < cols - 1), pixel + cols):
                if 0 <= near < rows * cols and allowed[near] and not number[near]:
                    number[near] = number[pixel]
                    following[near] = -1
                    queue = min(int(level[near]), water)
                    if first[queue] < 0:
                        first[queue] = near
                    else:
                        following[last[queue]] = near
                    last[queue] = near
            pixel = following[pixel]
