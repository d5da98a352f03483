"""The camera's places, after Levner et al., "Learning Robust Object Recognition Strategies", section 4.3."""

import math

from overflight.errors import InputError
from overflight.scenes.viewpoint import NADIR, Viewpoint

_ALTITUDE_M = 200
# From farther off, the tallest trees would lean in from beyond the landscape's margin.
_FARTHEST_M = 200


def west_of_centre(offset_m: float) -> Viewpoint:
    if not 0 <= offset_m <= _FARTHEST_M:
        raise InputError(
            f"A forest cannot be rendered from an offset of {offset_m} m. The camera flies at {_ALTITUDE_M} m "
            f"and moves west: ask for 0 m to {_FARTHEST_M} m."
        )
    return Viewpoint(math.degrees(math.atan(offset_m / _ALTITUDE_M)), 270.0) if offset_m else NADIR
