"""Local coordinates on the ground, so that a house or a car can be drawn square and then turned."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import shapely


class Rect(NamedTuple):
    """A rectangle along a frame's axes, in metres."""

    left: float
    front: float
    right: float
    back: float

    @property
    def width_m(self) -> float:
        return self.right - self.left

    @property
    def depth_m(self) -> float:
        return self.back - self.front

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.front + self.back) / 2

    def grown(self, margin_m: float) -> "Rect":
        return Rect(self.left - margin_m, self.front - margin_m, self.right + margin_m, self.back + margin_m)

    @classmethod
    def around(cls, centre: complex, width_m: float, depth_m: float) -> Self:
        x, y = centre.real, centre.imag
        return cls(x - width_m / 2, y - depth_m / 2, x + width_m / 2, y + depth_m / 2)


@dataclass(frozen=True)
class Frame:
    """An origin, and the unit direction of the x axis. The y axis points to its left."""

    origin: complex = 0j
    heading: complex = 1 + 0j

    @classmethod
    def between(cls, start: complex, end: complex) -> Self:
        """The frame midway between two points, heading from the first to the second."""
        return cls((start + end) / 2, (end - start) / abs(end - start))

    def at(self, point: complex, turn: complex = 1) -> "Frame":
        """A frame within this one. A `turn` of `1j` is a quarter turn to the left."""
        return Frame(self.origin + point * self.heading, self.heading * turn)

    def place(self, shape: shapely.Geometry) -> shapely.Geometry:
        """Move a geometry from this frame into the world."""
        return shapely.transform(shape, lambda xy: (xy.view(complex) * self.heading + self.origin).view(float))

    def localise(self, shape: shapely.Geometry) -> shapely.Geometry:
        """Move a geometry from the world into this frame."""
        return shapely.transform(shape, lambda xy: ((xy.view(complex) - self.origin) / self.heading).view(float))

    def polygon(self, rect: Rect) -> shapely.Polygon:
        left, front, right, back = rect
        corners = np.array([(left, front), (right, front), (right, back), (left, back)], float).view(complex)
        return shapely.polygons((corners * self.heading + self.origin).view(float))


def vertices(line: shapely.Geometry) -> list[complex]:
    return [complex(x, y) for x, y in shapely.get_coordinates(line)]


def frames_along(line: shapely.Geometry, step_m: float) -> list[Frame]:
    """Frames about `step_m` apart that follow a line."""
    count = round(line.length / step_m)
    middles_m = (np.arange(count) + 0.5) * line.length / max(count, 1)
    behind, ahead = (vertices(shapely.line_interpolate_point(line, middles_m + step_m * side)) for side in (-0.1, 0.1))
    return [Frame.between(start, end) for start, end in zip(behind, ahead, strict=True)]
