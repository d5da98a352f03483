"""Straight lines, traced along the crests of edges from seeds that do not depend on one another."""

import math

import numba
import numpy as np

from overflight.roofs.edges import BRIGHTNESS, STRENGTH, Bytes, Edges, heading_of, support, support_along
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.parts import Lines
from overflight.roofs.patches import beside, colour_distance, foliage, look_at
from overflight.roofs.plane import Features, Floats, Indexes, Mask, columns, cross, dot, length, snapped, turned, unit

_SHORTEST_M = 1.8
_LONGEST_TRACE_M = 20.0  # from the seed to either end
_GAP_M = 1.2  # is bridged, which joins collinear fragments
_SEED_SPACING_M = 0.9
_SEED_SUPPORT = 0.3


def find_lines(edges: Edges) -> Lines:
    per_m = 1 / edges.resolution_m
    promise = _promise(edges.planes, edges.heading, edges.crest, max(1.0, 0.45 * per_m))
    seeds = np.ascontiguousarray(np.argwhere(promise > _SEED_SUPPORT))
    seeds = seeds[_are_best_nearby(promise, edges.heading, seeds, max(2, round(_SEED_SPACING_M * per_m)))]
    traced = _trace(edges.heading, edges.crest, seeds, round(_LONGEST_TRACE_M * per_m), max(2, round(_GAP_M * per_m)))
    ends = snapped(traced[:, :4].reshape(-1, 2, 2)) + seeds[:, None, ::-1] + 0.5
    rows = np.flatnonzero(length(ends[:, 1] - ends[:, 0]) >= max(4, _SHORTEST_M * per_m))
    rows = rows[~_are_covered(ends[rows], traced[rows, 4] - traced[rows, 5])]
    ends, wobble_px = ends[rows], traced[rows, 5]

    run = ends[:, 1] - ends[:, 0]
    sliver = np.concatenate([ends, ends[:, ::-1] + turned(unit(run))[:, None] / 64], axis=1)
    flanks = look_at(edges, sliver, beside([0.9, 1.8], 4)[::2])
    features = columns(
        np.log(length(run) / per_m),
        support_along(edges, ends[:, 0], ends[:, 1], 8).mean(axis=1),
        -wobble_px,
        np.log(0.1 + colour_distance(flanks.mean[0], flanks.mean[1])),
        foliage(flanks.mean).min(axis=0),
        flanks.mean[:, STRENGTH].min(axis=0),
        flanks.mean[:, BRIGHTNESS].max(axis=0),
    )
    return Lines(ends, features)


def _are_covered(ends: Floats, merit: Floats) -> Mask:
    """Whether a better line runs along most of each line."""
    run = ends[:, 1] - ends[:, 0]
    middle, along, half = ends[:, 0] + run / 2, unit(run), length(run) / 2
    i, j = meeting(boxes(middle[:, None]), boxes(ends, 1.5))
    better = (merit[j] > merit[i]) | ((merit[j] == merit[i]) & (j < i))
    i, j = i[better], j[better]
    offset = middle[i] - middle[j]
    is_beside = np.abs(cross(along[j], offset)) + half[i] * np.abs(cross(along[j], along[i])) / 2 < 1.5
    covered = np.zeros(len(ends), np.bool_)
    covered[i[is_beside & (np.abs(dot(along[j], offset)) + half[i] / 2 < half[j])]] = True
    return covered


@numba.njit(cache=True, nogil=True)
def _promise(planes: Bytes, heading: Bytes, crest: Mask, step_px: float) -> Features:
    """How well the edge at each crest pixel goes on in its own direction."""
    promise = np.zeros(crest.shape, np.float32)
    for row in range(crest.shape[0]):
        for col in range(crest.shape[1]):
            if crest[row, col]:
                wanted = int(np.int64(heading[row, col]))
                dx, dy = step_px * math.cos(wanted * math.pi / 256), step_px * math.sin(wanted * math.pi / 256)
                total = 0.0
                for k in range(-3, 4):
                    total += support(planes, heading, col + 0.501 + k * dx, row + 0.501 + k * dy, wanted)
                promise[row, col] = total / 7
    return promise


@numba.njit(cache=True, nogil=True)
def _are_best_nearby(promise: Features, heading: Bytes, seeds: Indexes, radius_px: int) -> Mask:
    """Rivals lie along the seed's own edge, so that both edges of a narrow shadow get seeds."""
    best = np.ones(len(seeds), np.bool_)
    for i in range(len(seeds)):
        row, col = seeds[i, 0], seeds[i, 1]
        dx, dy = math.cos(heading[row, col] * math.pi / 256), math.sin(heading[row, col] * math.pi / 256)
        for r in range(max(row - radius_px, 0), min(row + radius_px + 1, promise.shape[0])):
            for c in range(max(col - radius_px, 0), min(col + radius_px + 1, promise.shape[1])):
                if promise[r, c] > promise[row, col] and abs((c - col) * dy - (r - row) * dx) < 1.2:
                    best[i] = False
    return best


@numba.njit(cache=True, nogil=True)
def _trace(heading: Bytes, crest: Mask, seeds: Indexes, longest_px: int, gap_px: int) -> Floats:
    """For each seed: both ends relative to it, the number of crest pixels, and their distance from the line."""
    traced = np.zeros((len(seeds), 6))
    for i in range(len(seeds)):
        row, col = seeds[i, 0], seeds[i, 1]
        wanted = int(np.int64(heading[row, col]))
        ux, uy = math.cos(wanted * math.pi / 256), math.sin(wanted * math.pi / 256)
        # Least squares of the offset v against the distance u. The 20 holds the first steps to the seed's heading.
        count, su, sv, suu, suv, svv = 1.0, 0.0, 0.0, 20.0, 0.0, 0.0
        offset = slope = back = forth = 0.0
        last_back = last_forth = 0
        for step in range(1, longest_px + 1):
            if step - max(last_back, last_forth) > gap_px + 1:
                break
            for sign in (-1, 1):
                if step - (last_back if sign < 0 else last_forth) > gap_px + 1:
                    continue
                for aside in (0.0, -0.8, 0.8):
                    across = offset + slope * sign * step + aside
                    x = math.floor(sign * step * ux - across * uy + 0.5)
                    y = math.floor(sign * step * uy + across * ux + 0.5)
                    r, c = row + y, col + x
                    if r < 0 or c < 0 or r >= crest.shape[0] or c >= crest.shape[1] or not crest[r, c]:
                        continue
                    if (heading[r, c] - wanted + 32) & 255 > 64:
                        continue
                    u, v = x * ux + y * uy, y * ux - x * uy
                    count, su, sv, suu, suv, svv = count + 1, su + u, sv + v, suu + u * u, suv + u * v, svv + v * v
                    slope = (count * suv - su * sv) / (count * suu - su * su)
                    offset = (sv - slope * su) / count
                    if sign < 0:
                        last_back, back = step, u
                    else:
                        last_forth, forth = step, u
                    break
            if step % 4 == 0:
                wanted = heading_of(ux - slope * uy, uy + slope * ux)
        for end in range(2):
            far = (back - 0.5, forth + 0.5)[end]
            traced[i, 2 * end] = far * ux - (offset + slope * far) * uy
            traced[i, 2 * end + 1] = far * uy + (offset + slope * far) * ux
        traced[i, 4], traced[i, 5] = count, math.sqrt(max(svv - offset * sv - slope * suv, 0.0) / count)
    return traced
