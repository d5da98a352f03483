"""L junctions, where two lines end, and T junctions, where one ends on another."""

import math

import numpy as np

from overflight.roofs.edges import Edges
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.parts import Junctions, Lines
from overflight.roofs.patches import foliage, inside, look_at, mottle
from overflight.roofs.plane import Features, columns, cross, dot, length, snapped, unit

_GAP_M = 3.0  # from a line's end to the vertex
_OVERSHOOT_M = 1.6  # a line that goes on further than this past the vertex is the bar of a T
_SKEW = math.radians(20)  # short lines are this uncertain even from straight above


def find_junctions(edges: Edges, lines: Lines, line_scores: Features, greatest_skew: float) -> Junctions:
    gap_px, overshoot_px = _GAP_M / edges.resolution_m, _OVERSHOOT_M / edges.resolution_m
    along, span_px = unit(lines.run), length(lines.run)
    first, second = meeting(boxes(lines.points, gap_px), boxes(lines.points))
    square = (first < second) & (np.abs(dot(along[first], along[second])) < math.sin(_SKEW + greatest_skew))
    both = np.stack([first[square], second[square]], axis=1)

    offset = lines.points[both[:, 1], 0] - lines.points[both[:, 0], 0]
    at_px = cross(offset[:, None], along[both[:, ::-1]]) / cross(along[both[:, 0]], along[both[:, 1]])[:, None]
    vertex = lines.points[both[:, 0], 0] + snapped(at_px[:, :1] * along[both[:, 0]])
    past_px = np.minimum(at_px, span_px[both] - at_px)
    far = lines.points[both, (at_px < span_px[both] / 2).astype(np.int64)]
    is_bar = past_px > overshoot_px
    meet = (past_px > -gap_px).all(axis=1) & ~is_bar.all(axis=1)
    both, far = np.where(is_bar[:, 1:], both[:, ::-1], both), np.where(is_bar[:, 1:, None], far[:, ::-1], far)
    both, far, vertex, is_t = both[meet], far[meet], vertex[meet], is_bar[meet, 0] | is_bar[meet, 1]

    points = np.stack([far[:, 0], vertex, far[:, 1]], axis=1)
    nook = look_at(edges, np.concatenate([points, (far.sum(axis=1) - vertex)[:, None]], axis=1), [inside(3, 0.2)])
    features = columns(
        line_scores[both].min(axis=1),
        line_scores[both].max(axis=1),
        np.maximum(-past_px[meet], 0).sum(axis=1) * edges.resolution_m,
        np.abs(dot(along[both[:, 0]], along[both[:, 1]])),
        is_t,
        foliage(nook.mean[0]),
        mottle(nook.spread[0]),
    )
    return Junctions(points, features, both, is_t)
