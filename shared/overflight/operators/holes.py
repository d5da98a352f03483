"""Finding a packed mask's holes, by joining the runs of clear pixels in one row to those in the next."""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from overflight.operators.tokens import Bits

Ints = NDArray[np.int32]

_ONE, _LAST = np.uint64(1), np.uint64(63)


@numba.njit(inline="always")
def _gaps(bits: Bits, cols: int) -> tuple[Ints, Ints]:
    """Each run's first column and the one past its last, and the first run of each row."""
    rows, words = bits.shape
    ends, firsts, used = np.empty(rows * (cols + 2), np.int32), np.zeros(rows + 1, np.int32), 0
    for row in range(rows):
        before = _ONE
        for word in range(words):
            changes = bits[row, word] ^ (bits[row, word] << _ONE | before)
            before = bits[row, word] >> _LAST
            while changes:
                ends[used] = 64 * word + np.int64(trailing_zeros(changes))  # type: ignore[call-arg]
                changes &= changes - _ONE
                used += 1
        if used % 2:
            ends[used] = cols
            used += 1
        firsts[row + 1] = used // 2
    return ends[:used].reshape(used // 2, 2), firsts


@numba.njit(inline="always")
def _root(parents: Ints, run: int) -> int:
    found = np.int64(run)
    while parents[found] != found:
        parents[found] = parents[parents[found]]
        found = np.int64(parents[found])
    return int(found)


@numba.njit(cache=True, nogil=True)
def filled(bits: Bits, cols: int, most_px: float, longest_px: int) -> Bits:
    """With its holes set, up to an area and a length. A gap that meets the window's edge is no hole."""
    rows = len(bits)
    runs, firsts = _gaps(bits, cols)
    parents = np.arange(len(runs), dtype=np.int32)
    for row in range(1, rows):
        upper, lower = np.int64(firsts[row - 1]), np.int64(firsts[row])
        while upper < firsts[row] and lower < firsts[row + 1]:
            if runs[upper, 0] <= runs[lower, 1] and runs[lower, 0] <= runs[upper, 1]:  # corners join gaps
                one, other = _root(parents, int(upper)), _root(parents, int(lower))
                parents[max(one, other)] = min(one, other)
            if runs[upper, 1] < runs[lower, 1]:
                upper += 1
            else:
                lower += 1
    gaps = np.empty((len(runs), 5), np.int32)  # area, top, bottom, left, right; kept at a gap's first run
    for row in range(rows):
        for run in range(firsts[row], firsts[row + 1]):
            gap, start, stop = parents[parents[run]], runs[run, 0], runs[run, 1]
            parents[run] = gap
            if gap == run:
                gaps[gap, 0], gaps[gap, 1], gaps[gap, 3], gaps[gap, 4] = 0, row, start, stop
            gaps[gap, 0] += stop - start
            gaps[gap, 2], gaps[gap, 3], gaps[gap, 4] = row + 1, min(gaps[gap, 3], start), max(gaps[gap, 4], stop)
    made = bits.copy()
    for row in range(rows):
        for run in range(firsts[row], firsts[row + 1]):
            gap = parents[run]
            top, bottom, left, right = gaps[gap, 1], gaps[gap, 2], gaps[gap, 3], gaps[gap, 4]
            is_enclosed = top > 0 and left > 0 and bottom < rows and right < cols
            if is_enclosed and gaps[gap, 0] <= most_px and max(bottom - top, right - left) <= longest_px:
                for col in range(runs[run, 0], runs[run, 1]):
                    made[row, col // 64] |= _ONE << np.uint64(col % 64)
    return made
