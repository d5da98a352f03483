"""Parallel pairs: two lines that face each other, or one line and a rail that is inferred."""

import math

import numpy as np

from overflight.roofs.edges import Edges, support_along
from overflight.roofs.neighbours import best_of_each, boxes, meeting, without_twins
from overflight.roofs.parts import Junctions, Lines, Pairs
from overflight.roofs.patches import beside, colour_distance, foliage, inside, look_at, mottle
from overflight.roofs.plane import Floats, Indexes, columns, cross, dot, length, snapped, turned, unit
from overflight.roofs.settings import Settings

_SPLAY = math.radians(13)
_TWIN_PX = 4
_PARTNERS = 4  # of a line, on each side
_CUT_WIDTH_M = 7.0
_STAGGER_M = 2.0  # lines may miss each other by this much
_USUAL_WIDTH_M = 20.0  # only long lines look further for a partner


def find_pairs(edges: Edges, lines: Lines, junctions: Junctions, settings: Settings, greatest_skew: float) -> Pairs:
    least_px, greatest_px = (side / edges.resolution_m for side in (settings.least_side_m, settings.greatest_side_m))
    facing, facing_lines = _facing(lines, least_px, greatest_px, edges.resolution_m)
    implied, implied_line, junction = _implied(junctions, least_px, greatest_px, greatest_skew)
    cut, cut_line = _cut_off(edges, lines, float(np.clip(_CUT_WIDTH_M / edges.resolution_m, least_px, greatest_px)))
    points, alone = np.concatenate([facing, implied, cut]), np.concatenate([implied_line, cut_line])
    both = np.concatenate([facing_lines, np.stack([alone, np.full(len(alone), -1)], axis=1)])
    junction = np.concatenate([np.full(len(facing), -1), junction, np.full(len(cut), -1)])
    rungs = (points[:, [0, 3]] + points[:, [1, 2]]) / 2
    rows = without_twins(
        boxes(rungs).reshape(-1, 2, 2), length(points[:, 1] - points[:, 0]) + 10 * (both[:, 1] >= 0), _TWIN_PX
    )
    points, both, junction = points[rows], both[rows], junction[rows]
    run, across = points[:, 1] - points[:, 0], points[:, 3] - points[:, 0]
    backwards = cross(run, across) < 0
    points[backwards] = points[backwards][:, [1, 0, 3, 2]]

    rails = [support_along(edges, points[:, a], points[:, b], 8).mean(axis=1) for a, b in Pairs.STROKES]
    looks = look_at(edges, points, [inside(4), *beside([1.3], 4)[::2]])
    features = columns(
        np.minimum(*rails),
        np.maximum(*rails),
        np.log(length(run) * edges.resolution_m),
        np.log(length(across) * edges.resolution_m),
        both[:, 1] < 0,
        foliage(looks.mean[0]),
        mottle(looks.spread[0]),
        np.log(0.1 + colour_distance(looks.mean[0], looks.mean[1:])).mean(axis=0),
    )
    return Pairs(points, features, both, junction)


def _facing(lines: Lines, least_px: float, greatest_px: float, resolution_m: float) -> tuple[Floats, Indexes]:
    along, span_px, middle = unit(lines.run), length(lines.run), lines.points.mean(axis=1)
    widest_px = np.minimum(np.maximum(_USUAL_WIDTH_M / resolution_m, 2.5 * span_px), greatest_px)
    aside = turned(along) * widest_px[:, None]
    swept = np.concatenate([lines.points + aside[:, None], lines.points - aside[:, None]], axis=1)
    i, j = meeting(boxes(swept, _STAGGER_M / resolution_m), boxes(lines.points))
    angle = np.arctan2(along[:, 1], along[:, 0]) % np.pi
    parallel = np.abs(np.abs(angle[i] - angle[j]) - np.pi / 2) > np.pi / 2 - _SPLAY
    i, j = i[parallel], j[parallel]

    # The longer line has the surer direction.
    axis = unit(
        along[i] * span_px[i, None] ** 2 + along[j] * (np.sign(dot(along[i], along[j])) * span_px[j] ** 2)[:, None]
    )
    offset = middle[j] - middle[i]
    shift_px, width_px = dot(axis, offset), cross(axis, offset)
    start_px = np.maximum(-span_px[i] / 2, shift_px - span_px[j] / 2)
    end_px = np.minimum(span_px[i] / 2, shift_px + span_px[j] / 2)
    fits = (np.abs(width_px) >= least_px) & (np.abs(width_px) <= widest_px[i])
    rows = np.flatnonzero(fits & (end_px - start_px > -_STAGGER_M / resolution_m))
    merit = (end_px - start_px + span_px[j] / 2 - np.abs(width_px) / 10)[rows]
    rows = rows[best_of_each(2 * i[rows] + (width_px[rows] > 0), merit, _PARTNERS)]
    rows = rows[np.unique(np.minimum(i, j)[rows] * len(lines) + np.maximum(i, j)[rows], return_index=True)[1]]

    centre_px = (start_px + end_px)[rows] / 2
    half_px = np.maximum((end_px - start_px)[rows], 3 / resolution_m) / 2
    start = middle[i[rows]] + snapped(axis[rows] * (centre_px - half_px)[:, None])
    points = _spanned(start, 2 * axis[rows] * half_px[:, None], turned(axis[rows]) * width_px[rows, None])
    return points, np.stack([i[rows], j[rows]], axis=1)


def _implied(
    junctions: Junctions, least_px: float, greatest_px: float, greatest_skew: float
) -> tuple[Floats, Indexes, Indexes]:
    """Each arm of a junction is a rail, and the other arm's end places the opposite one."""
    arms = junctions.points[:, ::2] - junctions.vertex[:, None]
    run, across = arms.reshape(-1, 2), arms[:, ::-1].reshape(-1, 2)
    # Both arms vote on the direction, the longer with more weight, as far as the view does not explain their skew.
    skew = np.arcsin(np.clip(dot(unit(run), unit(across)), -1, 1))
    excess = (skew - np.clip(skew, -greatest_skew, greatest_skew)) * np.sign(cross(run, across))
    share = dot(across, across) / (dot(run, run) + dot(across, across))
    run, across = _rotated(run, -excess * share), _rotated(across, excess * (1 - share))
    rows = np.flatnonzero((length(across) >= least_px) & (length(across) <= greatest_px))
    return _spanned(junctions.vertex[rows // 2], run[rows], across[rows]), junctions.lines.ravel()[rows], rows // 2


def _cut_off(edges: Edges, lines: Lines, width_px: float) -> tuple[Floats, Indexes]:
    """Beside the image's edge, or beside no data, a line's partner may be out of sight."""
    aside = turned(unit(lines.run)) * width_px
    start, run = np.tile(lines.points[:, 0], (2, 1)), np.tile(lines.run, (2, 1))
    points = _spanned(start, run, np.concatenate([aside, -aside]))
    rows = np.flatnonzero(look_at(edges, points, [beside([0.0], 3)[2]]).seen[0] < 0.5)
    return points[rows], rows % max(len(lines), 1)


def _rotated(vector: Floats, angle: Floats) -> Floats:
    return np.asarray(vector * np.cos(angle)[:, None] + turned(vector) * np.sin(angle)[:, None])


def _spanned(start: Floats, run: Floats, across: Floats) -> Floats:
    run, across = snapped(run), snapped(across)
    return np.stack([start, start + run, start + run + across, start + across], axis=1)
