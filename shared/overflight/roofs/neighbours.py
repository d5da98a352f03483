"""Who is near whom, by a grid hash, and which few of them to keep."""

import numba
import numpy as np

from overflight.roofs.plane import Features, Floats, Indexes

CELL_PX = 16  # windows that start on a multiple of this meet their neighbours in the same order


def boxes(points: Floats, margin_px: float | Floats = 0.0) -> Floats:
    """Left, top, right and bottom around each row of (n, k, 2) points."""
    low = high = points[:, 0]
    for k in range(1, points.shape[1]):
        low, high = np.minimum(low, points[:, k]), np.maximum(high, points[:, k])
    margin = np.asarray(margin_px)[..., None]
    return np.concatenate([low - margin, high + margin], axis=1)


def meeting(first: Floats, second: Floats) -> tuple[Indexes, Indexes]:
    """The pairs of boxes that meet, ordered by the first."""
    if not len(first) or not len(second):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    cells_first, cells_second = (np.floor(box / CELL_PX).astype(np.int64) for box in (first, second))
    origin = np.tile(cells_second[:, :2].min(axis=0), 2)
    cols, rows = cells_second[:, 2:].max(axis=0) - origin[:2] + 1
    room = 8 * len(first)
    while True:
        found = np.empty((2, room), np.int64)
        count = _meet(first, second, cells_first - origin, cells_second - origin, rows, cols, found)
        if count <= room:
            return found[0, :count], found[1, :count]
        room = count


def best_of_each(owner: Indexes, merit: Floats | Features, count: int) -> Indexes:
    """The rows, in their order, that are among their owner's `count` best. Earlier rows win ties."""
    # One sort of whole numbers, with the merit in the low bits, is several times as quick as `lexsort`.
    demerit = np.clip(np.rint(2**19 - merit * 1024), 0, 2**20 - 1).astype(np.int64)
    order = np.argsort(owner * 2**20 + demerit, kind="stable")
    ranked = owner[order]
    among_best = np.ones(len(order), np.bool_)
    among_best[count:] = ranked[count:] != ranked[:-count]
    return np.sort(order[among_best])


def without_twins(points: Floats, merit: Floats | Features, step_px: int) -> Indexes:
    """The best of the rows whose (n, 2, 2) points round to the same steps, which divide `CELL_PX`."""
    cells = np.floor(points / step_px).astype(np.int64)
    (x, y), (dx, dy) = cells[:, 0].T, (cells[:, 1] - cells[:, 0]).T
    places = np.unique(((x * 2**18 + y) * 2**12 + dx) * 2**12 + dy, return_inverse=True)[1]
    return best_of_each(places, merit, 1)


@numba.njit(cache=True, nogil=True)
def _meet(
    first: Floats, second: Floats, cells_first: Indexes, cells_second: Indexes, rows: int, cols: int, found: Indexes
) -> int:
    """Counts all the pairs, and writes as many as `found` has room for."""
    starts = np.zeros(rows * cols + 1, np.int64)
    for j in range(len(second)):
        for row in range(cells_second[j, 1], cells_second[j, 3] + 1):
            for col in range(cells_second[j, 0], cells_second[j, 2] + 1):
                starts[row * cols + col] += 1
    for cell in range(rows * cols):
        starts[cell + 1] += starts[cell]
    members = np.zeros(starts[-1], np.int64)
    for j in range(len(second)):
        for row in range(cells_second[j, 1], cells_second[j, 3] + 1):
            for col in range(cells_second[j, 0], cells_second[j, 2] + 1):
                starts[row * cols + col] -= 1
                members[starts[row * cols + col]] = j
    count = 0
    for i in range(len(first)):
        left, top = cells_first[i, 0], cells_first[i, 1]
        for row in range(max(top, 0), min(cells_first[i, 3] + 1, rows)):
            for col in range(max(left, 0), min(cells_first[i, 2] + 1, cols)):
                for slot in range(starts[row * cols + col], starts[row * cols + col + 1]):
                    j = members[slot]
                    is_first_shared_cell = (col == max(left, cells_second[j, 0])) & (
                        row == max(top, cells_second[j, 1])
                    )
                    in_x = (first[i, 0] <= second[j, 2]) & (second[j, 0] <= first[i, 2])
                    in_y = (first[i, 1] <= second[j, 3]) & (second[j, 1] <= first[i, 3])
                    if count < found.shape[1]:
                        found[0, count], found[1, count] = i, j
                    count += is_first_shared_cell & in_x & in_y
    return count
