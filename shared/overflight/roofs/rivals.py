"""Thinning parallelograms that say the same thing.

Greedy suppression would pass its choices on from neighbour to neighbour without end. Here each parallelogram answers
only to the better ones that overlap it, so the outcome does not depend on the window.
"""

import numba
import numpy as np

from overflight.roofs.neighbours import CELL_PX, boxes
from overflight.roofs.plane import Features, Floats, Indexes, Mask, length, unit

_SAME_IOU = 0.7
_RIVAL_IOU = 0.4
_MOST_RIVALS = 3


def unrivalled(corners: Floats, margin: Features) -> Indexes:
    """The rows that stay, in their order. `margin` is how far each passed its filter; each point bears one rival."""
    rows = np.argsort(-margin, kind="stable")
    rows = rows[_bear(corners[rows], _SAME_IOU, 0.3, np.zeros(len(rows)))]
    bearable = np.minimum(margin[rows].astype(np.float64), _MOST_RIVALS)
    return np.sort(rows[_bear(corners[rows], _RIVAL_IOU, 1.0, bearable)])


def _bear(corners: Floats, iou: float, core: float, bearable: Floats) -> Mask:
    """Whether few enough earlier rows overlap each row. Only those centred in the `core` share of its box count."""
    if not len(corners):
        return np.zeros(0, np.bool_)
    run, across = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    centre = corners[:, 0] + (run + across) / 2
    reach = (boxes(corners)[:, 2:] - centre) * core
    frames = np.column_stack([centre, unit(run), length(run), length(across), reach])
    home, low, high = (np.floor(at / CELL_PX).astype(np.int64) for at in (centre, centre - reach, centre + reach))
    origin, (cols, rows) = low.min(axis=0), high.max(axis=0) - low.min(axis=0) + 1
    cell = (home - origin) @ (1, cols)
    starts = np.append(0, np.cumsum(np.bincount(cell, minlength=rows * cols)))
    spans = np.column_stack([low - origin, high - origin])
    return _count(frames, spans, cols, starts, np.argsort(cell, kind="stable"), iou, bearable) <= bearable


@numba.njit(cache=True, nogil=True)
def _count(
    frames: Floats, spans: Indexes, cols: int, starts: Indexes, members: Indexes, iou: float, bearable: Floats
) -> Indexes:
    """The overlap is taken as if the rival were turned to lie square with the row, less a little for that turn."""
    counts = np.zeros(len(frames), np.int64)
    for i in range(len(frames)):
        ux, uy, long, wide = frames[i, 2], frames[i, 3], frames[i, 4], frames[i, 5]
        for row in range(spans[i, 1], spans[i, 3] + 1):
            for cell in range(row * cols + spans[i, 0], row * cols + spans[i, 2] + 1):
                for slot in range(starts[cell], starts[cell + 1]):
                    j = members[slot]
                    if j >= i or counts[i] > bearable[i]:
                        break
                    dx, dy = frames[j, 0] - frames[i, 0], frames[j, 1] - frames[i, 1]
                    if abs(dx) > frames[i, 6] or abs(dy) > frames[i, 7]:
                        continue
                    cosine, sine = (
                        abs(ux * frames[j, 2] + uy * frames[j, 3]),
                        abs(ux * frames[j, 3] - uy * frames[j, 2]),
                    )
                    its_long, its_wide = (
                        (frames[j, 4], frames[j, 5]) if cosine >= sine else (frames[j, 5], frames[j, 4])
                    )
                    along = min((long + its_long) / 2 - abs(ux * dx + uy * dy), long, its_long)
                    aside = min((wide + its_wide) / 2 - abs(ux * dy - uy * dx), wide, its_wide)
                    common = max(along, 0.0) * max(aside, 0.0) * (1 - 0.4 * sine * cosine)
                    counts[i] += common > iou * (long * wide + its_long * its_wide - common)
    return counts
