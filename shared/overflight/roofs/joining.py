"""Parallelograms that together make one L-, T- or U-shaped roof."""

import math

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.roofs.grouping import Grouping
from overflight.roofs.neighbours import best_of_each, boxes, meeting
from overflight.roofs.patches import colour_distance, inside, look_at
from overflight.roofs.plane import Floats, Indexes, cross, dot, unit

_LEAST_BODY_SCORE, _LEAST_WING_SCORE = 2.5, 1.0
_MOST_TURN = math.radians(8)
_GAP_M = 0.9  # members this near touch
_LEAST_CONTACT_M = 3.0
_LEAST_OWN = 0.15  # of the union, that lies in the one member only
_MOST_FILL = 0.87  # of the rectangle around the union
_MOST_COLOUR_DISTANCE = 0.35


def join(grouping: Grouping) -> Indexes:
    """(m, 3): rows of the parallelograms, the body first and then its wings, with -1 where there is only one wing."""
    rows = np.flatnonzero(grouping.scores > _LEAST_WING_SCORE)
    corners, scores = grouping.parallelograms.corners[rows], grouping.scores[rows]
    resolution_m = grouping.edges.resolution_m
    bodies, around = np.flatnonzero(scores > _LEAST_BODY_SCORE), boxes(corners, _GAP_M / resolution_m / 2)
    body, wing = meeting(around[bodies], around)
    body = bodies[body]
    along = unit(corners[:, 1] - corners[:, 0])
    is_square = np.abs(dot(along[body], along[wing]) * cross(along[body], along[wing])) < math.sin(2 * _MOST_TURN) / 2
    fits = is_square & (scores[body] > scores[wing])
    body, wing = body[fits], wing[fits]
    colours = look_at(grouping.edges, corners, [inside(5)]).mean[0]
    unlike = colour_distance(colours[:, body], colours[:, wing]) / _MOST_COLOUR_DISTANCE
    frame = along[body] * resolution_m
    own, other = (_extents(corners[member] - corners[body, :1], frame) for member in (body, wing))
    fits = (unlike < 1) & _make_a_corner(own, other)
    body, wing, other, merit = body[fits], wing[fits], other[fits], (scores[wing] - 2 * unlike)[fits]
    best = best_of_each(body, merit, 2)
    body, wing, other = body[best], wing[best], other[best]
    is_u = (body[:-1] == body[1:]) & (_shared_m(other[:-1], other[1:]).min(axis=1) < -_LEAST_CONTACT_M)
    first = np.flatnonzero(is_u)
    ells = np.column_stack([rows[body], rows[wing], np.full(len(body), -1)])
    return np.concatenate([ells, rows[np.column_stack([body[first], wing[first], wing[first + 1]])]])


def joined_outlines(grouping: Grouping, joined: Indexes) -> Shapes:
    """One polygon in pixels for each row of `join`, with the seams between its members closed."""
    members = shapely.polygons(grouping.parallelograms.corners[np.where(joined < 0, joined[:, :1], joined)])
    gap_px = _GAP_M / grouping.edges.resolution_m
    grown = shapely.buffer(shapely.geometrycollections(members), gap_px, join_style="mitre")
    return np.asarray(shapely.simplify(shapely.buffer(grown, -gap_px, join_style="mitre"), gap_px / 2))


def _extents(corners: Floats, along: Floats) -> Floats:
    """Boxes through the middles of the sides, in the frame whose x axis is `along`."""
    middles = (corners + np.roll(corners, 1, axis=1)) / 2
    return boxes(np.stack([dot(along[:, None], middles), cross(along[:, None], middles)], axis=-1))


def _shared_m(first: Floats, second: Floats) -> Floats:
    """(n, 2): by how much boxes overlap in x and in y; negative for a gap."""
    return np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])


def _make_a_corner(first: Floats, second: Floats) -> Indexes:
    shared_m = _shared_m(first, second)
    sizes_m = first[:, 2:] - first[:, :2], second[:, 2:] - second[:, :2]
    areas = np.prod(sizes_m, axis=2)
    union = areas.sum(axis=0) - np.maximum(shared_m, 0).prod(axis=1)
    touch = (shared_m.min(axis=1) > -_GAP_M) & (shared_m.max(axis=1) > _LEAST_CONTACT_M)
    fill = union / (sizes_m[0] + sizes_m[1] - shared_m).prod(axis=1)
    return np.asarray(touch & (areas.max(axis=0) < (1 - _LEAST_OWN) * union) & (fill < _MOST_FILL))
