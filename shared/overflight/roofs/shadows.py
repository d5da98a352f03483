"""Whether a quadrilateral casts the shadow that a roof would."""

import numpy as np

from overflight.imagery.angles import Angles
from overflight.roofs.edges import BRIGHTNESS, Edges, support_along
from overflight.roofs.patches import beside, foliage, inside, look_at
from overflight.roofs.plane import Floats, dot, sides, turned, unit

NO_SUN = 0.3  # the correspondence where the sun's direction is unknown
_HEIGHTS_M = (3.0, 5.5, 9.0)
_USUAL_ELEVATION_DEG = 50.0
_LEAST_SHADOW_M = 0.9  # blur hides a narrower one
_SHADE = 1.0  # by which a full shadow darkens, in the units of `Looks`


def leeward(corners: Floats, direction: tuple[float, float]) -> Floats:
    """(4, n): each side's share of the outline's breadth that faces this direction. Corners run clockwise."""
    breadth = np.maximum(-dot(turned(sides(corners)), np.array(direction)), 0).T
    return np.asarray(breadth / np.maximum(breadth.sum(axis=0), 1e-9))


def shadow_correspondence(edges: Edges, corners: Floats, angles: Angles) -> Floats:
    """From 0 to 1: dark ground along the sides away from the sun, whose edges repeat those sides and their corners."""
    direction = angles.shadow_direction
    if direction is None:
        return np.full(len(corners), NO_SUN)
    shaded, sunny = leeward(corners, direction), leeward(corners, (-direction[0], -direction[1]))
    near = look_at(edges, corners, [inside(3), *beside([_LEAST_SHADOW_M * 0.7], 6)])
    roof, rim = near.mean[0, BRIGHTNESS], near.mean[1:, BRIGHTNESS]
    shade = (shaded * rim).sum(axis=0)
    # Ground that is merely darker than the roof is as dark on the sunny side, and a shadow has no shadow.
    darkness = np.minimum(roof - shade + 0.3 * _SHADE, ((sunny * rim).sum(axis=0) + roof) / 2 - shade)
    darkness = np.clip(darkness / _SHADE, 0, 1) * (1 - foliage(near.mean[0]))

    cast = np.array(angles.completed_by(Angles(sun_elevation_deg=_USUAL_ELEVATION_DEG)).shadow_per_m)
    cast -= angles.lean_per_m or (0, 0)
    quad, side = np.nonzero(shaded.T > 0)
    start, end = corners[quad, side], corners[quad, (side + 1) % 4]
    aside = dot(corners, turned(unit(cast)))
    tips = [corners[np.arange(len(corners)), pick(aside, axis=1)] for pick in (np.argmin, np.argmax)]
    echo = np.zeros(len(corners))
    for height_m in _HEIGHTS_M:
        shift = unit(cast) * max(float(np.hypot(*cast)) * height_m, _LEAST_SHADOW_M) / edges.resolution_m
        far = support_along(edges, start + shift, end + shift, 6).mean(axis=1)
        flanks = sum(support_along(edges, tip, tip + shift, 2).mean(axis=1) for tip in tips) / 2
        echo = np.maximum(echo, 0.7 * np.bincount(quad, far * shaded[side, quad], len(corners)) + 0.3 * flanks)
    return np.asarray(darkness * (0.5 + 0.5 * echo))
