"""What the angles mean in pixels."""

import math
from typing import NamedTuple

from overflight.imagery.angles import Angles, Vector

TALLEST_M = 60.0
SKY = 0.22  # its light, as a share of the sun's on a surface that faces it
GAMMA = 0.5  # pixel values are about the root of the light
_LONGEST_M = 100.0  # of a shadow that is followed
_STEP_PX, _COARSEST_STEP_M = 0.6, 0.25
_MARGIN_PX = 8  # for moving an outline to its edge, and for interpolation


class Sight(NamedTuple):
    """`shadow` and `lean` are the pixels by which a point's shadow and its image move as it rises a metre, or 0."""

    shadow: complex
    lean: complex
    sun_sine: float  # of its elevation
    resolution_m: float
    step_m: float  # between the heights that are tried
    steps: int


def per_metre(vector: Vector | None, resolution_m: float) -> complex:
    """One of the vectors of `Angles` in pixels, and 0 if it is unknown."""
    return complex(*(round(part, 9) for part in vector or (0, 0))) / resolution_m


def sight_of(angles: Angles, resolution_m: float, tallest_m: float) -> Sight:
    lean = per_metre(angles.lean_per_m, resolution_m)
    # Where nothing leans, a shadow's direction is enough to find it, though not to measure it.
    shadow = per_metre(angles.shadow_per_m or (None if lean else angles.shadow_direction), resolution_m)
    fastest_px = max(abs(shadow - lean), abs(lean), _STEP_PX / _COARSEST_STEP_M)
    step_m = _STEP_PX / fastest_px
    steps = math.ceil(min(tallest_m, _LONGEST_M / resolution_m / fastest_px) / step_m)
    return Sight(shadow, lean, 1 / math.hypot(1, abs(shadow) * resolution_m), resolution_m, step_m, steps)


def reach_m(angles: Angles, resolution_m: float, tallest_m: float = TALLEST_M) -> float:
    """Pixels and neighbours farther than this from an outline have no effect on its height or its evidence."""
    sight = sight_of(angles, resolution_m, tallest_m)
    longest_px = max(abs(sight.shadow - sight.lean), abs(sight.lean)) * sight.steps * sight.step_m
    return (longest_px + _MARGIN_PX) * resolution_m
