"""Everything rough and round, as balls that a view fills with leaves: crowns, hedges, shrubs and stones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

NOBODY = -1


@dataclass(frozen=True)
class Clumps:
    """Balls of leaves. `normals` say which way the plant as a whole faces there; `owners` number the trees."""

    centres: NDArray[np.float32]
    normals: NDArray[np.float32]
    colours: NDArray[np.float32]
    radii_m: NDArray[np.float32]
    owners: NDArray[np.int32]


class Foliage:
    """Collects clumps."""

    def __init__(self) -> None:
        self._batches = [np.empty((0, 11), np.float32)]

    def add(
        self,
        centres: NDArray[np.float64],
        radii_m: ArrayLike,
        colours: ArrayLike,
        normals: ArrayLike = (0, 0, 1),
        owner: int = NOBODY,
    ) -> None:
        """Add clumps at (n, 3) centres. The other arguments are given for each, or once for all."""
        batch = np.empty((len(centres), 11), np.float32)
        batch[:, :3], batch[:, 3:6], batch[:, 6:9], batch[:, 9], batch[:, 10] = (
            centres,
            normals,
            colours,
            radii_m,
            owner,
        )
        self._batches.append(batch)

    def clumps(self) -> Clumps:
        table = np.concatenate(self._batches)
        normals = table[:, 3:6] / np.linalg.norm(table[:, 3:6], axis=1, keepdims=True)
        return Clumps(table[:, :3], normals, table[:, 6:9], table[:, 9], table[:, 10].astype(np.int32))
