"""Parallelograms that together make one L-, T- or U-shaped roof."""

import math
from itertools import permutations

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.roofs.edges import support_along
from overflight.roofs.grouping import Grouping
from overflight.roofs.neighbours import best_of_each, boxes, meeting
from overflight.roofs.patches import colour_distance, inside, look_at
from overflight.roofs.plane import Floats, Indexes, Mask, clockwise, cross, dot, length, sides, turned, unit

_LEAST_BETTER_SCORE, _LEAST_WORSE_SCORE = 2.8, 1.2  # of the two members of a pair
_MOST_TURN = math.radians(8)
_MOST_COLOUR_DISTANCE = 0.35
_GAP_M = 0.9  # members this near touch
_LEAST_CONTACT_M = 3.0
_LEAST_OWN = 0.15  # of the union, that each member alone covers
_MOST_FILL = 0.87  # of the rectangle around the union
_TRIED = 3  # partners for each parallelogram
_STRETCHES = 6  # of a side
_SEAM_WEIGHT = 0.3
_LEAST_UNITY = 0.42


def join(grouping: Grouping) -> Indexes:
    """(m, 3): the rows of the parallelograms that make each shape, with -1 last where there are only two."""
    pairs = _pairs(grouping)
    pairs, merit = _best_united(grouping, pairs)
    triples, _ = _best_united(grouping, _triples(grouping, pairs, merit))
    return np.concatenate([np.column_stack([pairs, np.full(len(pairs), -1)]), triples])


def joined_outlines(grouping: Grouping, joined: Indexes) -> Shapes:
    """A shape in pixels for each row of `join`, with its gaps closed. Skewed members may leave it in two parts."""
    members = shapely.polygons(grouping.parallelograms.corners[np.where(joined < 0, joined[:, :1], joined)])
    gap_px = _GAP_M / grouping.edges.resolution_m
    grown = shapely.buffer(shapely.geometrycollections(members), gap_px, join_style="mitre")
    return np.asarray(shapely.simplify(shapely.buffer(grown, -gap_px, join_style="mitre"), gap_px / 2))


def outline_support(grouping: Grouping, members: Indexes) -> tuple[Floats, Floats]:
    """From 0 to 1, how well edges follow the outline of each row's union, and the seams inside it. -1 is no member."""
    used, place = np.unique(members, return_inverse=True)
    corners = clockwise(grouping.parallelograms.corners[used])
    run = sides(corners)
    supports = support_along(grouping.edges, corners.reshape(-1, 2), (corners + run).reshape(-1, 2), _STRETCHES)
    supports = supports.reshape(-1, 4, _STRETCHES)[place]
    # A stretch is a seam if another member lies just beyond it.
    outwards = -turned(unit(run)) * _GAP_M / grouping.edges.resolution_m
    beyond = outwards[:, :, None] + run[:, :, None] * ((np.arange(_STRETCHES) + 0.5) / _STRETCHES)[:, None]
    is_seam = np.zeros(supports.shape, np.bool_)
    for one, other in permutations(range(members.shape[1]), 2):
        own, its = place[:, one], place[:, other]
        probes = (corners[own] - corners[its, :1])[:, :, None] + beyond[own]
        is_seam[:, one] |= _holds(run[its, 0], -run[its, 3], probes) & (members[:, other, None, None] >= 0)
    lengths = (length(run)[place] * (members >= 0)[..., None])[..., None]
    outline, seams = (
        (supports * weights).sum(axis=(1, 2, 3)) / np.maximum(weights.sum(axis=(1, 2, 3)), 1e-9)
        for weights in (lengths * ~is_seam, lengths * is_seam)
    )
    return outline, seams


def _pairs(grouping: Grouping) -> Indexes:
    """(n, 2): parallelograms of one colour that meet at a right angle and leave a notch, the better one first."""
    rows = np.flatnonzero(grouping.scores > _LEAST_WORSE_SCORE)
    corners, scores = grouping.parallelograms.corners[rows], grouping.scores[rows]
    good = np.flatnonzero(scores > _LEAST_BETTER_SCORE)
    around = boxes(corners, _GAP_M / grouping.edges.resolution_m / 2)
    first, second = meeting(around[good], around)
    first, along = good[first], unit(corners[:, 1] - corners[:, 0])
    is_ordered = (scores[first] > scores[second]) | ((scores[first] == scores[second]) & (first < second))
    first, second = first[is_ordered], second[is_ordered]
    is_square = np.abs(dot(along[first], along[second]) * cross(along[first], along[second])) < _MOST_TURN
    colours = look_at(grouping.edges, corners, [inside(5)]).mean[0]
    unlikeness = colour_distance(colours[:, first], colours[:, second]) / _MOST_COLOUR_DISTANCE
    fits = is_square & (unlikeness < 1)
    pairs, merit = rows[np.column_stack([first, second])[fits]], (scores[second] - 2 * unlikeness)[fits]

    one, other = _extents_m(grouping, pairs)
    shared_m = _shared(one, other)
    sizes_m = np.array([one[:, 2:] - one[:, :2], other[:, 2:] - other[:, :2]])
    areas = sizes_m.prod(axis=2)
    union = areas.sum(axis=0) - np.maximum(shared_m, 0).prod(axis=1)
    touch = (shared_m.min(axis=1) > -_GAP_M) & (shared_m.max(axis=1) > _LEAST_CONTACT_M)
    is_notched = union < _MOST_FILL * (sizes_m.sum(axis=0) - shared_m).prod(axis=1)
    fits = touch & is_notched & (areas.max(axis=0) < (1 - _LEAST_OWN) * union)
    return np.asarray(pairs[fits][best_of_each(pairs[fits, 0], merit[fits], _TRIED)])


def _triples(grouping: Grouping, pairs: Indexes, merit: Floats) -> Indexes:
    """(n, 3): a member that two pairs share, and then their other members, which stand apart."""
    links = np.concatenate([pairs, pairs[:, ::-1]])
    links = links[best_of_each(links[:, 0], np.tile(merit, 2), _TRIED)]
    links = links[np.argsort(links[:, 0], kind="stable")]
    both = np.concatenate([np.hstack([links[:-gap], links[gap:]]) for gap in range(1, _TRIED)])
    triples = both[both[:, 0] == both[:, 2]][:, [0, 1, 3]]
    _, one, other = _extents_m(grouping, triples)
    return np.asarray(triples[_shared(one, other).min(axis=1) < -_LEAST_CONTACT_M])


def _best_united(grouping: Grouping, members: Indexes) -> tuple[Indexes, Floats]:
    """The rows that have edges around them rather than between their members, and by how much."""
    outline, seams = outline_support(grouping, members)
    unity = outline - _SEAM_WEIGHT * seams
    rows = best_of_each(members[:, 0], unity, 2)
    rows = rows[unity[rows] > _LEAST_UNITY]
    return members[rows], unity[rows]


def _extents_m(grouping: Grouping, members: Indexes) -> list[Floats]:
    """For each column, the boxes through the middles of its sides, in the frame of the row's first member."""
    corners = grouping.parallelograms.corners[members]
    corners = corners - corners[:, :1, :1]
    along = unit(corners[:, :1, 1:2]) * grouping.edges.resolution_m
    middles = (corners + np.roll(corners, 1, axis=2)) / 2
    framed = np.stack([dot(along, middles), cross(along, middles)], axis=-1)
    return [boxes(member) for member in framed.swapaxes(0, 1)]


def _shared(first: Floats, second: Floats) -> Floats:
    """(n, 2): by how much boxes overlap in x and in y; negative for a gap."""
    return np.asarray(np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2]))


def _holds(first: Floats, second: Floats, points: Floats) -> Mask:
    """Whether (n, j, k, 2) points lie in the parallelograms that two sides span clockwise from the origin."""
    first, second = first[:, None, None], second[:, None, None]
    area, u, v = cross(first, second), cross(points, second), cross(first, points)
    return (np.minimum(u, v) > 0) & (np.maximum(u, v) < area)
