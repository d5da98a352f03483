"""Colour and texture of patches that are laid out relative to a quadrilateral."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from overflight.roofs.edges import GREENNESS, NEUTRAL, STRENGTH, UNSEEN, WARMTH, Bytes, Edges
from overflight.roofs.plane import Features, Floats, Indexes

# A patch is (k, 4) points: shares of the way from corner 0 to 1 and from 0 to 3, then metres further in each direction.
Patch = Floats


@dataclass(frozen=True, eq=False)
class Looks:
    """Planes are those of `Edges`, in 32s of levels, with grey's greenness and warmth at 0."""

    mean: Features  # (patches, planes, n)
    spread: Features  # (patches, planes, n)
    seen: Features  # (patches, n): the share of the points that have data


def inside(count: int, inset: float = 0.12) -> Patch:
    steps = np.linspace(inset, 1 - inset, count)
    return np.array([(u, v, 0, 0) for u in steps for v in steps])


def beside(outwards_m: Sequence[float], count: int, span: tuple[float, float] = (0.12, 0.88)) -> list[Patch]:
    """One patch for each side, parallel to it at these distances."""
    places = [(t, d) for t in np.linspace(*span, count) for d in outwards_m]
    return [
        np.array([(t, 0, 0, -d) for t, d in places]),
        np.array([(1, t, d, 0) for t, d in places]),
        np.array([(t, 1, 0, d) for t, d in places]),
        np.array([(0, t, -d, 0) for t, d in places]),
    ]


def look_at(edges: Edges, corners: Floats, patches: Sequence[Patch]) -> Looks:
    """A patch with no data looks mid-grey."""
    points = np.concatenate(patches) / (1, 1, edges.resolution_m, edges.resolution_m)
    starts = np.cumsum([0, *map(len, patches)])
    found = np.zeros((len(patches), 9, len(corners)), np.float32)
    _sample(edges.planes, np.ascontiguousarray(corners, np.float64), points, starts, found)
    return Looks(found[:, :4], found[:, 4:8], found[:, 8])


def colour_distance(a: Features, b: Features) -> Features:
    """Between means of (..., planes, n). Brightness counts less, since the faces of one roof differ in it."""
    step = a - b
    return np.asarray(np.sqrt(0.4 * step[..., 0, :] ** 2 + step[..., 1, :] ** 2 + step[..., 2, :] ** 2))


def foliage(mean: Features) -> Features:
    """From 0 to 1, how much means of (..., planes, n) have the green of leaves."""
    return np.asarray(np.clip(mean[..., GREENNESS, :] - 0.4, 0, 1))


def mottle(spread: Features) -> Features:
    """How much the hue varies, from spreads of (..., planes, n)."""
    return np.asarray(np.log(0.1 + spread[..., GREENNESS, :] + spread[..., WARMTH, :]))


@numba.njit(cache=True, nogil=True)
def _sample(planes: Bytes, corners: Floats, points: Floats, starts: Indexes, found: Features) -> None:
    rows, cols = planes.shape[:2]
    for i in range(len(corners)):
        x0, y0 = corners[i, 0, 0], corners[i, 0, 1]
        ux, uy, vx, vy = corners[i, 1, 0] - x0, corners[i, 1, 1] - y0, corners[i, 3, 0] - x0, corners[i, 3, 1] - y0
        twist_x, twist_y = corners[i, 2, 0] - x0 - ux - vx, corners[i, 2, 1] - y0 - uy - vy
        per_u, per_v = 1 / max(math.sqrt(ux * ux + uy * uy), 1e-9), 1 / max(math.sqrt(vx * vx + vy * vy), 1e-9)
        for patch in range(len(starts) - 1):
            count = a = b = c = d = aa = bb = cc = dd = np.int64(0)
            for k in range(starts[patch], starts[patch + 1]):
                u, v = points[k, 0] + points[k, 2] * per_u, points[k, 1] + points[k, 3] * per_v
                # The nudge keeps points off pixels' borders, where rounding would depend on the window's origin.
                x = x0 + (u * ux + v * vx + u * v * twist_x + 1e-7)
                y = y0 + (u * uy + v * vy + u * v * twist_y + 1e-7)
                if x < 0 or y < 0 or x >= cols or y >= rows:
                    continue
                row, col = np.uint64(y), np.uint64(x)
                if planes[row, col, STRENGTH] == UNSEEN:
                    continue
                p, q = np.int64(planes[row, col, 0]) - NEUTRAL, np.int64(planes[row, col, 1]) - NEUTRAL
                r, s = np.int64(planes[row, col, 2]) - NEUTRAL, np.int64(planes[row, col, 3]) - NEUTRAL
                count, a, b, c, d = count + 1, a + p, b + q, c + r, d + s
                aa, bb, cc, dd = aa + p * p, bb + q * q, cc + r * r, dd + s * s
            scale = 1 / (32 * count) if count else 0.0
            for plane in range(4):
                total, squares = (a, b, c, d)[plane], (aa, bb, cc, dd)[plane]
                found[patch, plane, i] = total * scale
                found[patch, 4 + plane, i] = math.sqrt(count * squares - total * total) * scale
            found[patch, 8, i] = count / (starts[patch + 1] - starts[patch])
