"""For each point of a rim, the heights at which its shadow would end, or its wall meet the ground, at an edge."""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.roofs.buildings.rays import Bytes, Floats, brightness, contrast, dot, ramp, trace
from overflight.roofs.buildings.rims import POINTS, SLACK_PX, Rim
from overflight.roofs.buildings.sight import GAMMA, SKY, Sight

_EDGE_PX = 1.2  # an edge is read this far to either side
_LEAST_COSINE = 0.3
_ALIKE_PX = 1.5  # points closer than this see the same pixels, and share a vote
# Steps in the logarithm of brightness, from one that counts for nothing to one that counts in full.
_SHADOW_STEPS = (0.22, 0.75)  # as shares of the step that this sun should make
_WALL_STEPS = (0.1, 0.45)
_TOP_STEPS = (0.03, 0.2)  # from the roof to its wall
_STOREY_M, _PLAIN_PX = 3.0, (2.0, 5.0)  # the absence of what would be thinner than this says little
_MOTTLING = 0.11  # by which one surface may vary


class Votes(NamedTuple):
    shares: Floats  # (POINTS, steps), from 0 to 1
    weights: Floats  # (POINTS,), how squarely each piece faces its ray
    open_steps: NDArray[np.int64]  # (POINTS,), up to which nothing hides the ray
    ends: NDArray[np.int64]  # (POINTS,), the step from which all shares are 0
    against: Floats  # (POINTS,), from 0 to 1: plain ground lies where there should be something


@numba.njit(cache=True, nogil=True)
def _no_votes(sight: Sight) -> Votes:
    open_steps, ends = np.zeros(POINTS, np.int64), np.zeros(POINTS, np.int64)
    return Votes(np.zeros((POINTS, sight.steps)), np.zeros(POINTS), open_steps, ends, np.zeros(POINTS))


@numba.njit(cache=True, nogil=True)
def _follow(
    pixels: Bytes, cover: Bytes, rim: Rim, point: int, step: complex, votes: Votes, colours: Floats
) -> tuple[int, int]:
    """Trace a point's ray if it leaves the roof. Return its length, and `_EDGE_PX`, in steps."""
    outwards_px = dot(step, rim.normals[point])
    if outwards_px <= _LEAST_COSINE * abs(step):
        return 0, 0
    votes.weights[point] = outwards_px / abs(step) * min(rim.spacing_px / _ALIKE_PX, 1.0)
    first_open = math.ceil((SLACK_PX + 1) / outwards_px)
    count, edge = trace(pixels, cover, rim.points[point], step, first_open, colours), math.ceil(_EDGE_PX / outwards_px)
    votes.open_steps[point] = count - edge
    return count, edge


@numba.njit(cache=True, nogil=True)
def _across(pixels: Bytes, cover: Bytes, rim: Rim, point: int, colours: Floats) -> int:
    """Trace just the roof's colour, and the colour outside its edge."""
    normal = rim.normals[point]
    return trace(pixels, cover, rim.points[point] - 2.5 * normal, 4 * normal, 2, colours[:2])


@numba.njit(cache=True, nogil=True)
def shadow_votes(pixels: Bytes, cover: Bytes, rim: Rim, sight: Sight) -> Votes:
    """A shadow is dark all the way from the wall's foot, and then ends."""
    votes, colours = _no_votes(sight), np.empty((sight.steps, 3))
    cast = sight.shadow - sight.lean
    expected = GAMMA * math.log(1 + sight.sun_sine / SKY)
    faint, clear = expected * _SHADOW_STEPS[0], expected * _SHADOW_STEPS[1]
    for point in range(POINTS):
        normal = rim.normals[point]
        if dot(sight.shadow, normal) <= 0.2 * abs(sight.shadow):
            continue
        count, edge = _follow(pixels, cover, rim, point, cast * sight.step_m, votes, colours)
        if count <= 3 * edge:
            continue
        wall_share = max(-dot(sight.lean, normal), 0.0) / dot(cast, normal)
        strongest = 0.0
        for height in range(edge + 1, count - edge):
            beyond, lightest = brightness(colours, height + edge), brightness(colours, height - edge)
            nearer = int(wall_share * height) + edge + 1
            while beyond - lightest > faint and nearer < height - edge:
                lightest = max(lightest, brightness(colours, nearer) - _MOTTLING)
                nearer += 1
            if beyond - lightest > faint:
                votes.shares[point, height], votes.ends[point] = ramp(beyond - lightest, (faint, clear)), height + 1
                strongest = max(strongest, votes.shares[point, height])
        # A shadow whose end is lost still begins darker than most roofs.
        if _across(pixels, cover, rim, point, colours) == 2:
            darker = ramp(brightness(colours, 0) - brightness(colours, 1), (0.0, clear))
            votes.against[point] = (1 - max(darker, strongest)) * ramp(_STOREY_M * dot(cast, normal), _PLAIN_PX)
    return votes


@numba.njit(cache=True, nogil=True)
def wall_votes(pixels: Bytes, cover: Bytes, rim: Rim, sight: Sight) -> Votes:
    """A wall is of one colour from the roof's edge down, and then ends."""
    votes, colours = _no_votes(sight), np.empty((sight.steps, 3))
    for point in range(POINTS):
        normal = rim.normals[point]
        # A steep view's walls are no wider than the blur of the roof's edge.
        if _STOREY_M * abs(sight.lean) < _PLAIN_PX[0] or _across(pixels, cover, rim, point, colours) < 2:
            continue
        top = ramp(contrast(colours, 0, 1), _TOP_STEPS)
        count, edge = _follow(pixels, cover, rim, point, -sight.lean * sight.step_m, votes, colours)
        if count <= 3 * edge:
            continue
        unevenness, strongest = 0.0, 0.0
        for height in range(3 * edge, count - edge):
            unevenness = max(unevenness, contrast(colours, edge, height - edge) - _MOTTLING)
            if unevenness > _WALL_STEPS[1]:
                break
            change = contrast(colours, height - edge, height + edge)
            votes.shares[point, height], votes.ends[point] = top * ramp(change - unevenness, _WALL_STEPS), height + 1
            strongest = max(strongest, votes.shares[point, height])
        votes.against[point] = (1 - top) * ramp(-_STOREY_M * dot(sight.lean, normal), _PLAIN_PX)
    return votes
