"""The typed data that operators pass along. Every array covers the same window of the working grid."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.uint8]  # rows, columns


@dataclass(frozen=True, eq=False)
class Colour:
    pixels: NDArray[np.uint8]  # rows, columns, bands


@dataclass(frozen=True, eq=False)
class Probability:
    """Three maps, from 0 to 255."""

    inside: Plane
    outline: Plane
    core: Plane  # rises from an object's rim to its middle, whatever its size

    @cached_property
    def stacked(self) -> NDArray[np.uint8]:
        """Rows, columns, maps."""
        return np.asarray(cv2.merge([self.inside, self.outline, self.core]), np.uint8)


@dataclass(frozen=True, eq=False)
class Mask:
    """Pixels that are in or out, not yet told apart as objects."""

    pixels: Plane  # 0 or 1
    evidence: Probability  # what it was cut from; later operators and the judge look at it again


@dataclass(frozen=True, eq=False)
class Labeling:
    """Numbered objects. At the end of a path, this is a hypothesis."""

    ids: NDArray[np.int32]  # 0 is background
    count: int  # the highest number; some below it may be unused
    evidence: Probability


Token = Colour | Probability | Mask | Labeling
