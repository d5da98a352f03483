"""Parallel projections of the world."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from overflight.scenes.world.grid import Grid


@dataclass(frozen=True)
class View:
    """Takes a point to a column, a row and a nearness: metres towards the viewer. Cell (0, 0) spans 0 to 1."""

    matrix: NDArray[np.float64]
    offset: NDArray[np.float64]
    shape: tuple[int, int]
    cell_m: float

    @classmethod
    def covering(cls, grid: Grid, top_m: float, direction: tuple[float, float, float]) -> Self:
        """The view from a unit direction that just holds a grid's ground and the air above it."""
        x, y, z = direction
        # The shortest rotation from the direction to the zenith keeps north up, and so the buffer small.
        rotation = np.array(
            [[1 - x * x / (1 + z), -x * y / (1 + z), -x], [-x * y / (1 + z), 1 - y * y / (1 + z), -y], [x, y, z]]
        )
        matrix = rotation * np.array([[1 / grid.resolution_m], [-1 / grid.resolution_m], [1]])
        span_m = (-grid.half_m, grid.half_m)
        corners = np.array(list(itertools.product(span_m, span_m, (0, top_m)))) @ matrix[:2].T
        cols, rows = np.ceil(np.ptp(corners, axis=0) - 1e-6).astype(int).tolist()
        return cls(matrix, np.append(-corners.min(axis=0), 0), (rows, cols), grid.resolution_m)

    def project(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """(..., 3) world coordinates to (..., 3) column, row and nearness."""
        return np.asarray(np.einsum("...j,ij->...i", points, self.matrix) + self.offset)
