"""The watershed's inner loop. With 256 levels it needs no heap, which makes it linear."""

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.tokens import Plane

Ints = NDArray[np.int32]


@numba.njit(cache=True, nogil=True)
def flood(ids: Ints, depth: Plane, mask: Plane) -> None:
    """Grow the numbered seeds of `ids` over the mask, in place, entering the deepest pixels first."""
    rows, cols = ids.shape
    # One queue for each level, as linked entries. Entries are packed, so memory is touched only as it is used.
    first, last = np.full(256, -1, np.int32), np.full(256, -1, np.int32)
    entries, used = np.empty((rows * cols, 3), np.int32), 0  # row, column, next entry
    for row in range(rows):
        above, below = max(row - 1, 0), min(row + 1, rows - 1)
        for col in range(cols):
            if ids[row, col]:
                left, right = max(col - 1, 0), min(col + 1, cols - 1)
                if not (ids[above, col] and ids[below, col] and ids[row, left] and ids[row, right]):
                    _enqueue(entries, used, first, last, depth[row, col], row, col)
                    used += 1
    for water in range(255, -1, -1):
        entry = first[water]
        while entry >= 0:
            from_row, from_col = entries[entry, 0], entries[entry, 1]
            for down, across in ((-1, 0), (0, -1), (0, 1), (1, 0)):
                y, x = from_row + down, from_col + across
                if 0 <= y < rows and 0 <= x < cols and not ids[y, x] and mask[y, x]:
                    ids[y, x] = ids[from_row, from_col]
                    _enqueue(entries, used, first, last, min(int(depth[y, x]), water), y, x)
                    used += 1
            entry = entries[entry, 2]


@numba.njit(inline="always")
def _enqueue(entries: Ints, entry: int, first: Ints, last: Ints, level: int, row: int, col: int) -> None:
    entries[entry, 0], entries[entry, 1], entries[entry, 2] = row, col, -1
    if first[level] < 0:
        first[level] = entry
    else:
        entries[last[level], 2] = entry
    last[level] = entry
