"""The direction of a scene's shadows, from its pixels alone."""

import math
from collections.abc import Iterable

import numpy as np

from overflight.roofs.edges import BRIGHTNESS, Bytes
from overflight.roofs.grouping import group
from overflight.roofs.patches import beside, inside, look_at
from overflight.roofs.plane import Floats, Mask, sides, turned, unit

_SURE = 3.0  # a parallelogram's score
_PLOT_M = 15.0  # candidates on one plot see the same shadow, so they have one vote
_LEAST_PLOTS = 12
_LEAST_STANDARD_ERRORS = 4.5
_DISTANCES_M = (0.5, 1.0, 1.5, 2.0, 2.7, 3.5, 4.5)


def estimate_shadow_direction(windows: Iterable[tuple[Bytes, Mask]], resolution_m: float) -> float | None:
    """The azimuth towards which shadows fall, clockwise from up, or None. The sun's azimuth is 180° from it.

    `windows` are the pixels and the valid mask of a few places in one scene.
    """
    votes = np.concatenate([np.zeros((0, 2)), *(_votes(pixels, valid, resolution_m) for pixels, valid in windows)])
    if len(votes) < _LEAST_PLOTS:
        return None
    x, y = votes.mean(axis=0)
    if math.hypot(x, y) <= _LEAST_STANDARD_ERRORS * math.sqrt(votes.var(axis=0).mean() / len(votes)):
        return None
    return math.degrees(math.atan2(x, -y)) % 360


def _votes(pixels: Bytes, valid: Mask, resolution_m: float) -> Floats:
    """A shadow's width along a wall is the part of its vector that is square to the wall, so the sides' add up to it."""
    grouping = group(pixels, valid, resolution_m)
    order = np.argsort(-grouping.scores, kind="stable")[: np.count_nonzero(grouping.scores > _SURE)]
    corners = grouping.parallelograms.corners[order]
    corners = corners[np.unique(corners.mean(axis=1) * resolution_m // _PLOT_M, axis=0, return_index=True)[1]]
    looks = look_at(
        grouping.edges, corners, [inside(4), *(side for d in _DISTANCES_M for side in beside([d], 6, (0.2, 0.8)))]
    )
    flanks = looks.mean[1:, BRIGHTNESS].reshape(len(_DISTANCES_M), 4, -1)
    lit = np.minimum(np.quantile(flanks, 0.6, axis=(0, 1)), looks.mean[0, BRIGHTNESS] + 0.3)
    # A shadow starts at the wall and is unbroken.
    width = np.minimum.accumulate(np.clip(lit - flanks[1:], 0, 1), axis=0).sum(axis=0) + np.clip(lit - flanks[0], 0, 1)
    votes = -(turned(unit(sides(corners))) * width.T[..., None]).sum(axis=1)
    return np.asarray(unit(votes)[(looks.seen.min(axis=0) == 1) & votes.any(axis=1)])
