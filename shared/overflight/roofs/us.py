"""Us: a pair closed at one end by the edges that best span it, whether or not they made a line."""

import math

import numba
import numpy as np

from overflight.roofs.edges import Bytes, Edges, heading_of, support, support_near
from overflight.roofs.neighbours import best_of_each, boxes, meeting
from overflight.roofs.parts import Junctions, Pairs, Us
from overflight.roofs.plane import Features, Floats, Indexes, columns, length, snapped, unit
from overflight.roofs.settings import Settings

_BASES = 3  # at each end of a pair
_BEYOND_M = 12.0  # how far past the rails' ends a base is sought, or the pair's width if that is more
_STEP_M = 0.45
_OVERRUN_STEPS = 6
_FADE_STEPS = 10
_FADED = 0.15  # the walk ends where the rails have had less support than this
_LEAST_BASE = 0.14
_CORNER_M = 1.5


def find_us(edges: Edges, junctions: Junctions, pairs: Pairs, pair_scores: Features, settings: Settings) -> Us:
    run, across = pairs.points[:, 1] - pairs.points[:, 0], pairs.points[:, 3] - pairs.points[:, 0]
    middle, step_px = pairs.points[:, 0] + run / 2, max(1.0, 0.75 * _STEP_M / edges.resolution_m)
    depth_px = length(run) / 2 + np.maximum(_BEYOND_M / edges.resolution_m, length(across))
    steps = (np.minimum(depth_px, 0.75 * settings.greatest_side_m / edges.resolution_m) / step_px).astype(np.int64)
    step = unit(run) * step_px
    found = np.zeros((len(pairs), 2, _BASES, 6))
    _close(edges.planes, edges.heading, middle, step, across, steps, np.zeros((3, steps.max(initial=0) + 9)), found)
    pair, end, rank = np.nonzero(found[..., 0] > 0)
    _, depth, base, first_arm, second_arm, overrun = found[pair, end, rank].T
    depth = np.where(end, depth, -depth)

    start, foot = middle[pair], middle[pair] + snapped(step[pair] * depth[:, None])
    points = np.stack([start, foot, foot + across[pair], start + across[pair]], axis=1)
    at_corners = nearest_junctions(junctions, points[:, 1:3].reshape(-1, 2), edges.resolution_m).reshape(-1, 2)
    features = columns(
        base,
        np.minimum(first_arm, second_arm),
        np.maximum(first_arm, second_arm),
        overrun,
        (at_corners >= 0).sum(axis=1),
        np.log(length(across) * edges.resolution_m)[pair],
        pair_scores[pair],
    )
    return Us(points, features, pair, at_corners, depth * step_px, np.stack([first_arm, second_arm], axis=1))


def nearest_junctions(junctions: Junctions, points: Floats, resolution_m: float) -> Indexes:
    """The junction at each of (n, 2) points, or -1."""
    point, junction = meeting(boxes(points[:, None]), boxes(junctions.vertex[:, None], _CORNER_M / resolution_m))
    nearest = best_of_each(point, -length(points[point] - junctions.vertex[junction]), 1)
    found = np.full(len(points), -1)
    found[point[nearest]] = junction[nearest]
    return found


@numba.njit(cache=True, nogil=True)
def _close(
    planes: Bytes,
    heading: Bytes,
    middle: Floats,
    step: Floats,
    across: Floats,
    steps: Indexes,
    sums: Floats,
    found: Floats,
) -> None:
    """Walk along each pair both ways, and keep the best bases: merit, steps, base, both arms and overrun."""
    for i in range(len(middle)):
        wide_x, wide_y = across[i, 0], across[i, 1]
        rail_heading, base_heading = heading_of(step[i, 0], step[i, 1]), heading_of(wide_x, wide_y)
        samples = min(max(int(math.hypot(wide_x, wide_y) / math.hypot(step[i, 0], step[i, 1]) / 2), 5), 12)
        gap_x, gap_y = wide_x / samples, wide_y / samples
        for end in range(2):
            dx, dy = (2 * end - 1) * step[i, 0], (2 * end - 1) * step[i, 1]
            last = steps[i]
            for k in range(steps[i] + _OVERRUN_STEPS + 2):
                if k >= last + _OVERRUN_STEPS + 2:
                    break
                x, y = middle[i, 0] + k * dx + 1e-7, middle[i, 1] + k * dy + 1e-7
                for rail in range(2):
                    here = support_near(planes, heading, x + rail * wide_x, y + rail * wide_y, -dy, dx, rail_heading)
                    sums[rail, k] = here + (sums[rail, k - 1] if k else 0.0)
                if _FADE_STEPS <= k < last:
                    recent = sums[0, k] + sums[1, k] - sums[0, k - _FADE_STEPS] - sums[1, k - _FADE_STEPS]
                    last = k if recent < 2 * _FADE_STEPS * _FADED else last
                total = 0.0
                if k < last + 2:
                    for s in range(samples):
                        total += support(planes, heading, x + (s + 0.5) * gap_x, y + (s + 0.5) * gap_y, base_heading)
                sums[2, k] = total / samples
            for k in range(1, last):
                before, base, after = sums[2, k - 1], sums[2, k], sums[2, k + 1]
                if (
                    base < _LEAST_BASE
                    or base <= max(before, sums[2, max(k - 2, 0)])
                    or base < max(after, sums[2, k + 2])
                ):
                    continue
                first, second = sums[0, k] / (k + 1), sums[1, k] / (k + 1)
                past = k + _OVERRUN_STEPS + 1
                overrun = (sums[0, past] + sums[1, past] - sums[0, k + 1] - sums[1, k + 1]) / (2 * _OVERRUN_STEPS)
                merit = 1 + base + 0.4 * (first + second) - 0.3 * overrun
                worst = 0
                for rank in range(1, _BASES):
                    if found[i, end, rank, 0] < found[i, end, worst, 0]:
                        worst = rank
                if merit > found[i, end, worst, 0]:
                    depth = k + 0.5 * (after - before) / (2 * base - before - after)
                    values = (merit, depth, base, first, second, overrun)
                    for column in range(6):
                        found[i, end, worst, column] = values[column]
