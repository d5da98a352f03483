"""Thinning parallelograms that say the same thing.

Greedy suppression would pass its choices on from neighbour to neighbour without end. Here each parallelogram answers
only to the better ones that overlap it, so the outcome does not depend on the window.
"""

import numpy as np

from overflight.roofs.neighbours import boxes, meeting, without_twins
from overflight.roofs.plane import Features, Floats, Indexes, cross, dot, length, unit

_TWIN_PX = 4
_SAME = 0.7  # IoU
_CROWDING = 1.0


def unrivalled(corners: Floats, margin: Features) -> Indexes:
    """The rows that stay. `margin` is how far each passed its filter; every better rival uses some of it up."""
    rows = without_twins(boxes(corners).reshape(-1, 2, 2), margin, _TWIN_PX)
    corners, margin = corners[rows], margin[rows]
    run, across = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
    centre = corners[:, 0] + (run + across) / 2
    core = centre[:, None] + (corners - centre[:, None]) * 0.4
    i, j = meeting(boxes(core), boxes(centre[:, None]))
    better = (margin[j] > margin[i]) | ((margin[j] == margin[i]) & (j < i))
    i, j = i[better], j[better]
    overlap = _rough_iou(centre[j] - centre[i], run[i], across[i], run[j], across[j])
    closest = np.zeros(len(rows))
    np.maximum.at(closest, i, overlap)
    crowd = np.bincount(i, overlap > 0.4, len(rows))
    return rows[(closest < _SAME) & (margin >= _CROWDING * np.log1p(crowd))]


def _rough_iou(offset: Floats, run: Floats, across: Floats, other_run: Floats, other_across: Floats) -> Floats:
    """As if the other were turned about its centre to lie square with the first, less a little for that turn."""
    along = unit(run)
    cosine, sine = np.abs(dot(along, unit(other_run))), np.abs(cross(along, unit(other_run)))
    own = np.stack([length(run), length(across)])
    other = np.stack([length(other_run), length(other_across)])
    other = np.where(cosine >= sine, other, other[::-1])
    apart = np.abs([dot(along, offset), cross(along, offset)])
    common = np.clip((own + other) / 2 - apart, 0, np.minimum(own, other)).prod(axis=0) * (1 - 0.4 * sine * cosine)
    return np.asarray(common / (own.prod(axis=0) + other.prod(axis=0) - common))
