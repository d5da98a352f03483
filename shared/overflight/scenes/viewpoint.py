"""Where the camera stands."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Viewpoint:
    """The camera as seen from the scene: its angle from the vertical, and its bearing clockwise from north."""

    off_nadir_deg: float
    azimuth_deg: float

    @property
    def lean(self) -> complex:
        """How far east and north a point appears from its foot, for each metre of its height."""
        azimuth = math.radians(self.azimuth_deg)
        return -math.tan(math.radians(self.off_nadir_deg)) * complex(math.sin(azimuth), math.cos(azimuth))


NADIR = Viewpoint(0.0, 0.0)
