"""The rings of many outlines as flat arrays, so that one NumPy call works on all of them.

A point is the complex number x + iy: turning is multiplying, and a direction is a number of length one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

Frame = tuple[float, float, float, float]
Outlines = NDArray[np.object_]
Points = NDArray[np.complex128]
Indices = NDArray[np.intp]

_BATCH = 500  # outlines at a time: their arrays stay in the processor's cache
_ROUNDING_PX = 1e-6


@dataclass(frozen=True)
class Rings:
    """Closed rings, end to end. Edge i runs from point i to the next point of its ring."""

    points: Points  # relative to the ring's origin, so that rounding does not depend on where the object lies
    ring: Indices  # of each point, ascending
    cut: NDArray[np.int8]  # of each edge: 1 along the frame's left or right, 2 along its top or bottom, otherwise 0
    origin: Points  # of each ring
    part: Indices  # of each ring: the polygon that it bounds, shell first

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.ring, minlength=len(self.origin))

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def after(self) -> Indices:
        after = np.arange(1, len(self.ring) + 1)
        after[self.starts + self.sizes - 1] = self.starts
        return after

    @cached_property
    def before(self) -> Indices:
        before = np.arange(-1, len(self.ring) - 1)
        before[self.starts] = self.starts + self.sizes - 1
        return before

    @cached_property
    def edges(self) -> Points:
        return self.points[self.after] - self.points

    @cached_property
    def areas(self) -> NDArray[np.float64]:
        """Signed: a hole's is opposite to its shell's."""
        return self.total((self.points.conj() * self.edges).imag / 2)

    def total(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum a value of each point over each ring."""
        return np.add.reduceat(values, self.starts)

    def take(self, chosen: Indices) -> Self:
        """Keep the chosen points, of which every ring must have some."""
        return replace(self, points=self.points[chosen], ring=self.ring[chosen], cut=self.cut[chosen])


def redraw(outlines: Outlines, frame: Frame, draw: Callable[[Rings], Rings]) -> Outlines:
    """Give `draw` the outlines' rings in steps of a pixel, and make valid outlines within the frame of its answer."""
    redrawn = np.empty(len(outlines), dtype=object)
    for start in range(0, len(outlines), _BATCH):
        batch = _clip(outlines[start : start + _BATCH], frame)
        parts, owner = shapely.get_parts(batch, return_index=True)
        drawn = _clip(_repair(_assemble(draw(_walk(parts, frame)), owner, frame)), frame)
        redrawn[start : start + _BATCH] = shapely.normalize(np.where(shapely.is_empty(drawn), batch, drawn))
    return redrawn


def places(counts: Indices) -> Indices:
    """Number the members of consecutive groups of these sizes: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _walk(polygons: Outlines, frame: Frame) -> Rings:
    """Put polygons in a form that depends on their shape alone, with a point at every pixel's length."""
    lines, part = shapely.get_rings(shapely.normalize(polygons), return_index=True)
    bounds = shapely.bounds(lines)
    order = np.lexsort((*bounds.T, shapely.is_ccw(lines), part))
    xy, ring = shapely.get_coordinates(lines[order], return_index=True)
    x, y = xy.T
    points = x + 1j * y
    distinct = np.flatnonzero((ring[1:] == ring[:-1]) & (points[1:] != points[:-1]))
    upright = (x[1:] == x[:-1]) & np.isin(x[1:], frame[0::2])
    level = (y[1:] == y[:-1]) & np.isin(y[1:], frame[1::2])
    origin = bounds[order, 0] + 1j * bounds[order, 1]
    given = Rings(points - origin[ring], ring, (upright + 2 * level).astype(np.int8), origin, part).take(distinct)

    corners = given.take(np.flatnonzero((given.edges * given.edges[given.before].conj()).imag))
    steps = np.maximum(np.rint(np.abs(corners.edges)), 1).astype(np.intp)
    walk = corners.take(np.repeat(np.arange(len(steps)), steps))
    return replace(walk, points=walk.points + np.repeat(corners.edges / steps, steps) * places(steps))


def _assemble(rings: Rings, owner: Indices, frame: Frame) -> Outlines:
    points = rings.points + rings.origin[rings.ring]
    xy = np.column_stack([points.real, points.imag])
    for side, limit in enumerate(frame):
        xy[np.abs(xy[:, side % 2] - limit) < _ROUNDING_PX, side % 2] = limit
    polygons = shapely.polygons(shapely.linearrings(xy, indices=rings.ring), indices=rings.part)
    outlines: Outlines = np.empty(owner[-1] + 1, dtype=object)
    alone = np.bincount(owner)[owner] == 1
    outlines[owner[alone]] = polygons[alone]
    if not alone.all():
        shapely.multipolygons(polygons[~alone], indices=owner[~alone], out=outlines)
    return outlines


def _repair(outlines: Outlines) -> Outlines:
    crossed = ~shapely.is_valid(outlines)
    outlines[crossed] = shapely.make_valid(outlines[crossed], method="structure", keep_collapsed=False)
    return outlines


def _clip(outlines: Outlines, frame: Frame) -> Outlines:
    bounds = shapely.bounds(outlines)
    clipped = outlines.copy()
    for index in np.flatnonzero(((bounds[:, :2] < frame[:2]) | (bounds[:, 2:] > frame[2:])).any(axis=1)):
        pieces = shapely.get_parts(shapely.intersection(outlines[index], shapely.box(*frame)))
        pieces = pieces[shapely.area(pieces) > 0]
        clipped[index] = pieces[0] if len(pieces) == 1 else shapely.MultiPolygon(list(pieces))
    return clipped
