"""What a user may choose about the grouping, and how far it looks."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from overflight.files import Data
from overflight.roofs.angles import Angles

WORKING_RESOLUTION_M = 0.45
LONGEST_TRACE_M = 20.0  # from a line's seed to either end


class Settings(Data):
    least_side_m: Annotated[float, Field(gt=0)] = 2.5
    greatest_side_m: float = 60.0
    looseness: Annotated[float, Field(ge=-4, le=4)] = 0.0  # lowers every filter's threshold, in log odds

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.greatest_side_m <= self.least_side_m:
            raise ValueError(f"The greatest side, {self.greatest_side_m} m, must exceed {self.least_side_m} m.")
        return self

    @property
    def reach_m(self) -> float:
        """The margin around a candidate beyond which pixels do not bear on it: a rival, and that rival's lines."""
        return self.greatest_side_m + 2 * LONGEST_TRACE_M


def greatest_skew(angles: Angles) -> float:
    """Radians by which a right angle on a roof pitched at 30° can appear to be off."""
    return math.atan(math.tan(math.radians(angles.off_nadir_deg or 0.0)) * math.tan(math.radians(30)))
