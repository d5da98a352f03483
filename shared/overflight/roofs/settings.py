"""What a user may choose about the grouping, and how far it looks."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from overflight.files import Data
from overflight.imagery.angles import Angles

WORKING_RESOLUTION_M = 0.45
_LEAST_REACH_M = 45.0


class Settings(Data):
    least_side_m: Annotated[float, Field(gt=0)] = 2.5
    greatest_side_m: float = 60.0
    looseness: Annotated[float, Field(ge=-4, le=4)] = 0.0  # lowers the filters' thresholds

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.greatest_side_m <= self.least_side_m:
            raise ValueError(f"The greatest side, {self.greatest_side_m} m, must exceed {self.least_side_m} m.")
        return self

    @property
    def reach_m(self) -> float:
        """The margin that a window needs around a candidate, for it and its features to be those of the whole image.

        This is measured, not proved: a chain of rivals and their lines could in principle reach further.
        """
        return max(self.greatest_side_m, _LEAST_REACH_M)


def greatest_skew(angles: Angles) -> float:
    """Radians by which a right angle on a roof pitched at 30° can appear to be off."""
    return math.atan(math.tan(math.radians(angles.off_nadir_deg or 0.0)) * math.tan(math.radians(30)))
