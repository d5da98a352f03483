"""Everything built, as convex planar facets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.scenes.world.chance import Colour
from overflight.scenes.world.frame import Frame, Rect

Corner = tuple[float, float, float]


class Finish(NamedTuple):
    """A facet's look. `ribs` and `grime` are shares of its brightness; ribs repeat along its first edge."""

    colour: Colour
    grime: float = 0.0
    ribs: float = 0.0
    rib_spacing_m: float = 1.0


@dataclass(frozen=True)
class Facets:
    """(n, 4, 3) corners, anticlockwise from outside, and each facet's finish."""

    corners: NDArray[np.float64]
    colours: NDArray[np.float64]
    grime: NDArray[np.float64]
    ribs: NDArray[np.float64]
    rib_spacing_m: NDArray[np.float64]

    @property
    def normals(self) -> NDArray[np.float64]:
        normals = np.cross(self.corners[:, 2] - self.corners[:, 0], self.corners[:, 3] - self.corners[:, 1])
        return np.asarray(normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12))


class Mesh:
    """Collects facets. They may cut through each other: a view shows whichever is nearest."""

    def __init__(self) -> None:
        self._corners: list[Sequence[Corner]] = []
        self._frames: list[tuple[complex, complex]] = []
        self._finishes: list[tuple[float, ...]] = []

    def add(self, frame: Frame, corners: Sequence[Corner], finish: Finish) -> None:
        """Add four corners, anticlockwise from outside. A triangle repeats its last."""
        self._corners.append(corners)
        self._frames.append((frame.origin, frame.heading))
        self._finishes.append((*finish.colour, finish.grime, finish.ribs, finish.rib_spacing_m))

    def box(self, frame: Frame, rect: Rect, top_m: float, finish: Finish) -> None:
        """A block that stands on the ground."""
        self.frustum(frame, rect, 0, rect, top_m, finish, finish)

    def frustum(
        self, frame: Frame, base: Rect, base_m: float, top: Rect, top_m: float, sides: Finish, lid: Finish
    ) -> None:
        """Join one level rectangle to another above it, which may be as thin as a ridge."""
        low, high = _level(base, base_m), _level(top, top_m)
        for side in range(4):
            self.add(frame, (low[side - 1], low[side], high[side], high[side - 1]), sides)
        self.add(frame, high, lid)

    def facets(self) -> Facets:
        corners = np.array(self._corners, float).reshape(-1, 4, 3)
        frames = np.array(self._frames, complex).reshape(-1, 2)
        placed = frames[:, :1] + frames[:, 1:] * (corners[..., 0] + 1j * corners[..., 1])
        corners[..., 0], corners[..., 1] = placed.real, placed.imag
        finishes = np.array(self._finishes, float).reshape(-1, 6)
        return Facets(corners, finishes[:, :3], finishes[:, 3], finishes[:, 4], finishes[:, 5])


def _level(rect: Rect, height_m: float) -> tuple[Corner, ...]:
    left, front, right, back = rect
    return (left, front, height_m), (right, front, height_m), (right, back, height_m), (left, back, height_m)
