"""The nine features of BUDDS (Ali et al., section 2.1) for any quadrilateral, and its handcrafted classifier."""

import math

import numpy as np

from overflight.roofs.edges import support_along
from overflight.roofs.grouping import Grouping
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.parts import Junctions, Lines
from overflight.roofs.plane import Features, Floats, Indexes, Mask, clockwise, columns, cross, dot, length, sides, unit
from overflight.roofs.shadows import shadow_correspondence
from overflight.roofs.us import nearest_junctions

_WEIGHTS = {
    "edge_support": 6.0,
    "corners": 0.5,
    "parallelism": 1.0,
    "shadow": 2.0,
    "crossing_lines": -0.5,
    "l_junctions": -0.1,
    "t_junctions": -0.1,
    "matching_gaps": -0.5,
    "displacement": -0.3,
}
EVIDENCE = tuple(_WEIGHTS)
HANDCRAFTED = np.array(list(_WEIGHTS.values()), np.float32)
HANDCRAFTED_THRESHOLD = 4.4  # for `evidence(...) @ HANDCRAFTED`

_STRETCHES = 12  # of a side
_GAP = 0.15  # less support than this
_BESIDE_M = 1.2  # a line or a junction this near lies on a side
_CORNER_M = 2.0  # and this near to its end belongs to the corner
_ALONG = math.radians(15)


def evidence(grouping: Grouping, corners: Floats) -> Features:
    """(n, 9), each from 0 to 1, for (n, 4, 2) corners in pixels that run either way round."""
    corners, edges = clockwise(corners), grouping.edges
    start, run = corners.reshape(-1, 2), sides(corners).reshape(-1, 2)
    supports = support_along(edges, start, start + run, _STRETCHES).reshape(-1, 4, _STRETCHES)
    gaps = supports < _GAP
    tilt, is_lined, displacement, crossings = _lines_at(grouping.lines, start, run, edges.resolution_m)
    on_sides = _junctions_on(grouping.junctions, start, run, edges.resolution_m)

    along = unit(run).reshape(-1, 4, 2)
    splay = np.arcsin(np.clip(cross(along[:, :2], -along[:, 2:]), -1, 1)) + tilt[:, 2:] - tilt[:, :2]
    parallelism = np.clip(1 - np.abs(splay) / _ALONG, 0, 1) * (is_lined[:, :2] & is_lined[:, 2:])
    arms = unit(grouping.junctions.points[:, ::2] - grouping.junctions.vertex[:, None])
    squareness = np.append(1 - np.abs(dot(arms[:, 0], arms[:, 1])), 0)  # the last is for "none", -1
    # Counts go by the 10 m of outline, so that a hall is not blamed for its size.
    tens_m = np.maximum(length(run).reshape(-1, 4).sum(axis=1) * edges.resolution_m / 10, 1)
    return columns(
        supports.mean(axis=(1, 2)),
        squareness[nearest_junctions(grouping.junctions, start, edges.resolution_m)].reshape(-1, 4).mean(axis=1),
        parallelism.mean(axis=1),
        shadow_correspondence(edges, corners, grouping.angles),
        np.tanh(crossings / tens_m),
        np.tanh(on_sides[0] / tens_m),
        np.tanh(on_sides[1] / tens_m),
        (gaps[:, :2] & gaps[:, 2:, ::-1]).mean(axis=(1, 2)),
        displacement.mean(axis=1),
    )


def _lines_at(lines: Lines, start: Floats, run: Floats, resolution_m: float) -> tuple[Floats, Mask, Floats, Floats]:
    """For each side, the tilt of the lines along it, whether it has any, and their displacement; then the crossings."""
    beside_px, corner_px = _BESIDE_M / resolution_m, _CORNER_M / resolution_m
    side, line = meeting(boxes(np.stack([start, start + run], axis=1), beside_px), boxes(lines.points))
    along, span_px = unit(run)[side], length(run)[side]
    first, last = lines.points[line, 0] - start[side], lines.points[line, 1] - start[side]
    u0, u1, v0, v1 = dot(along, first), dot(along, last), cross(along, first), cross(along, last)

    is_along = np.abs(v1 - v0) < math.tan(_ALONG) * np.abs(u1 - u0)
    slope = (v1 - v0) / np.where(is_along, u1 - u0, np.inf)
    low, high = np.clip(np.minimum(u0, u1), 0, span_px), np.clip(np.maximum(u0, u1), 0, span_px)
    apart = np.abs(v0 + slope * ((low + high) / 2 - u0)) / beside_px
    shared_px = (high - low) * (is_along & (apart < 1))

    def by_side(values: Floats | Mask) -> Floats:
        return np.bincount(side, values, len(start)).reshape(-1, 4).astype(np.float64)

    is_astride = (v0 * v1 < 0) & (np.minimum(np.abs(v0), np.abs(v1)) > beside_px) & ~is_along
    at_px = u0 + (u1 - u0) * v0 / np.where(is_astride, v0 - v1, np.inf)
    crossings = by_side(is_astride & (at_px > corner_px / 2) & (at_px < span_px - corner_px / 2)).sum(axis=1)
    total_px = by_side(shared_px)
    share = shared_px / np.maximum(total_px.ravel()[side], 1e-9)
    return by_side(share * slope), total_px > 0, np.where(total_px > 0, by_side(share * apart), 1), crossings


def _junctions_on(junctions: Junctions, start: Floats, run: Floats, resolution_m: float) -> list[Indexes]:
    """How many L junctions, and how many T junctions, lie on each quadrilateral's sides away from its corners."""
    beside_px, corner_px = _BESIDE_M / resolution_m, _CORNER_M / resolution_m
    side, junction = meeting(boxes(np.stack([start, start + run], axis=1), beside_px), boxes(junctions.vertex[:, None]))
    along, offset = unit(run)[side], junctions.vertex[junction] - start[side]
    at_px = dot(along, offset)
    is_on = (np.abs(cross(along, offset)) < beside_px) & (at_px > corner_px) & (at_px < length(run)[side] - corner_px)
    is_t = junctions.is_t[junction]
    return [np.bincount(side[is_on & kind] // 4, minlength=len(start) // 4) for kind in (~is_t, is_t)]
