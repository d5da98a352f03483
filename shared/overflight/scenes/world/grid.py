"""The square of ground that an image shows."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray


@dataclass(frozen=True)
class Grid:
    """North-up pixels, centred on the world's origin."""

    size_px: int
    resolution_m: float

    @property
    def half_m(self) -> float:
        return self.size_px * self.resolution_m / 2

    def square(self, margin_m: float = 0) -> shapely.Polygon:
        reach_m = self.half_m + margin_m
        return shapely.box(-reach_m, -reach_m, reach_m, reach_m)

    def to_pixels(self, xy: NDArray[np.float64]) -> NDArray[np.float64]:
        """(n, 2) x and y to (n, 2) column and row, with pixel centres at whole numbers."""
        return np.asarray((xy * (1, -1) + self.half_m) / self.resolution_m - 0.5)

    def to_world(self, col_row: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(((col_row + 0.5) * self.resolution_m - self.half_m) * (1, -1))
