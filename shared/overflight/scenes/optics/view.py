"""Parallel projections of the world."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from overflight.scenes.world.grid import Grid


@dataclass(frozen=True)
class View:
    """Takes a point to a column, a row and a nearness, which grows towards the viewer. Cell (0, 0) spans 0 to 1.

    `direction` is the unit vector towards the viewer. A ball appears `stretch` times as long as it is wide.
    """

    matrix: NDArray[np.float64]
    offset: NDArray[np.float64]
    shape: tuple[int, int]
    cell_m: float
    direction: tuple[float, float, float]
    stretch: float = 1.0

    @classmethod
    def covering(cls, grid: Grid, top_m: float, direction: tuple[float, float, float], lean: complex = 0j) -> Self:
        """The view that just holds a grid's ground and the air in front of it for a camera with this lean.

        Its nearness is metres towards the viewer.
        """
        x, y, z = direction
        # The shortest rotation from the direction to the zenith keeps north up, and so the buffer small.
        rotation = np.array(
            [[1 - x * x / (1 + z), -x * y / (1 + z), -x], [-x * y / (1 + z), 1 - y * y / (1 + z), -y], [x, y, z]]
        )
        matrix = rotation * np.array([[1 / grid.resolution_m], [-1 / grid.resolution_m], [1]])
        span_m = (-grid.half_m, grid.half_m)
        box = np.array(list(itertools.product(span_m, span_m, (0, top_m))))
        corners = (box - box[:, 2:] * (lean.real, lean.imag, 0)) @ matrix[:2].T
        cols, rows = np.ceil(np.ptp(corners, axis=0) - 1e-6).astype(int).tolist()
        return cls(matrix, np.append(-corners.min(axis=0), 0), (rows, cols), grid.resolution_m, direction)

    @classmethod
    def rectified(cls, grid: Grid, lean: complex) -> Self:
        """The slanting view whose cells are a grid's on the ground. Its nearness is height."""
        above, stretch = cls.covering(grid, 0, (0, 0, 1)), math.hypot(1, abs(lean))
        shear = np.array([[1, 0, lean.real], [0, 1, lean.imag], [0, 0, 1]])
        direction = (-lean.real / stretch, -lean.imag / stretch, 1 / stretch)
        return replace(above, matrix=above.matrix @ shear, direction=direction, stretch=stretch)

    def padded(self, north_px: int, south_px: int, west_px: int, east_px: int) -> Self:
        """This view with more cells on each side."""
        shape = self.shape[0] + north_px + south_px, self.shape[1] + west_px + east_px
        return replace(self, offset=np.add(self.offset, (west_px, north_px, 0)), shape=shape)

    def project(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """(..., 3) world coordinates to (..., 3) column, row and nearness."""
        return np.asarray(np.einsum("...j,ij->...i", points, self.matrix) + self.offset)
