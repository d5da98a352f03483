"""The street plan: ground is cut in two again and again, and the whole is then gently bent."""

import cmath
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.scenes.world.frame import Frame, Rect, vertices

_AVENUE_M = 11.0
_STREET_M = 7.4
_CLOSE_M = 6.0
_TURNING_CIRCLE_M = 8.5


class Street(NamedTuple):
    line: shapely.LineString
    width_m: float

    @property
    def is_avenue(self) -> bool:
        return self.width_m == _AVENUE_M

    def roadway(self) -> shapely.Polygon:
        road = self.line.buffer(self.width_m / 2, 4)
        if self.width_m == _CLOSE_M:
            return road.union(shapely.get_point(self.line, -1).buffer(_TURNING_CIRCLE_M, 6))
        return road


def plan_streets(rng: np.random.Generator, reach_m: float) -> list[Street]:
    """Streets that cover a disc of this radius about the origin."""
    frame = Frame(complex(*rng.uniform(-30, 30, 2)), cmath.rect(1, rng.uniform(0, np.pi)))
    side_m = 2 * reach_m + 120
    waves = [(cmath.rect(2 * np.pi / length_m, rng.uniform(0, 7)), rng.uniform(0, 7)) for length_m in (560, 390, 270)]

    def bend(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        # Each wave moves the ground along its own crests, which keeps the blocks' areas.
        points = xy.view(complex)
        for wave, phase in waves:
            points = points + 0.17j * wave / abs(wave) ** 2 * np.sin((points * wave.conjugate()).real + phase)
        return points.view(float)

    straight = _divide(rng, frame.polygon(Rect.around(0j, side_m, side_m)))
    return [Street(shapely.transform(line.segmentize(7), bend), width_m) for line, width_m in straight]


def long_axis(area: shapely.Polygon) -> tuple[Frame, float, float]:
    """The frame at the centre of the smallest rectangle round an area, heading along it, and its length and width."""
    first, second, third = vertices(area.oriented_envelope)[:3]
    long, short = sorted((second - first, third - second), key=abs, reverse=True)
    return Frame((first + third) / 2, long / abs(long)), abs(long), abs(short)


def _divide(rng: np.random.Generator, area: shapely.Polygon) -> Iterator[Street]:
    frame, length_m, width_m = long_axis(area)
    frame = Frame(vertices(area.centroid)[0], frame.heading)
    across = frame.at(rng.uniform(-0.1, 0.1) * length_m, 1j)
    if width_m > 270:
        cut, road_m = across.at(0j, cmath.rect(1, rng.uniform(-0.5, 0.5))), _AVENUE_M
    elif length_m > 230 or (width_m <= 112 and length_m > 165):
        cut, road_m = across.at(0j, cmath.rect(1, rng.normal(0, 0.05))), _STREET_M
    elif width_m > 112:
        cut, road_m = frame.at(1j * rng.uniform(-0.05, 0.05) * width_m), _STREET_M
    else:
        if width_m > 96 and area.area > 9500:
            close = area.intersection(frame.place(shapely.LineString([(-length_m, 0), (0.5 * length_m - 52, 0)])))
            yield Street(close, _CLOSE_M)
        return
    far_m = 2 * length_m
    yield Street(area.intersection(cut.place(shapely.LineString([(-far_m, 0), (far_m, 0)]))), road_m)
    for side in (Rect(-far_m, 0, far_m, far_m), Rect(-far_m, -far_m, far_m, 0)):
        yield from _divide(rng, area.intersection(cut.polygon(side)))
