"""Stored outlines, and an index that finds those of a map tile among millions.

Outlines are written in blocks of neighbours, and a search looks into the blocks whose boxes it meets. One with many
corners is also cut along the map's tiles beforehand, so that no tile has to read all of a forest's edge.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes, centres, mended, moved
from overflight.imagery.raster import Grid
from overflight.viewing import tables
from overflight.viewing.geojson import simplified
from overflight.viewing.levels import TILE_PX, Levels

TOLERANCE_PX = 0.4  # of the map, at any level
_MARGIN_PX = 8  # a cut lies this far outside its tile, where its stroke does not show
_BLOCK = 64
_MOST_CORNERS = 1000

_BOX = ("box", "<f4", (4,))  # in the pixels of level 0
_ENTRY = np.dtype([_BOX, tables.SPAN, ("is_cut", "?")])
_BLOCKS = np.dtype([_BOX, ("first", "<i8"), ("count", "<i8")])
# A leaf has all its corners, and serves the tiles under its own too. Any other cut is simplified for its own.
_CUT = np.dtype([("id", "<i8"), ("level", "<i4"), ("x", "<i4"), ("y", "<i4"), ("is_leaf", "?"), tables.SPAN])

Ids = NDArray[np.int64]


def neighbourly_order(outlines: Shapes) -> NDArray[np.intp]:
    """Sort-tile-recursive packing: into strips from the left, then down each."""
    x, y = centres(outlines).T
    strip = np.argsort(np.argsort(x, kind="stable")) // (_BLOCK * math.ceil(math.sqrt(len(x) / _BLOCK)))
    return np.lexsort((y, strip))


def children(level: int, x: int, y: int) -> list[tuple[int, int, int]]:
    return [(level - 1, 2 * x + across, 2 * y + down) for down in (0, 1) for across in (0, 1)]


def _bounds(level: int, x: int, y: int, margin_px: int = 0) -> NDArray[np.int64]:
    return np.asarray((np.array([x, y, x + 1, y + 1]) * TILE_PX + np.array([-1, -1, 1, 1]) * margin_px) << level)


def _meet(boxes: NDArray[Any], bounds: NDArray[np.int64]) -> NDArray[np.bool_]:
    left, top, right, bottom = bounds.tolist()
    return np.asarray((boxes[:, 0] < right) & (boxes[:, 1] < bottom) & (boxes[:, 2] > left) & (boxes[:, 3] > top))


def _clipped(shape: Any, level: int, x: int, y: int) -> Any:
    box = shapely.box(*_bounds(level, x, y, _MARGIN_PX))
    parts = shapely.get_parts(shape if box.covers(shape.envelope) else shape & box)
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def _cuts(shape: Any, level: int, x: int, y: int) -> Iterator[tuple[tuple[int, int, int, bool], Any]]:
    cut = _clipped(shape, level, x, y)
    if cut.is_empty:
        return
    is_leaf = not level or shapely.get_num_coordinates(cut) <= _MOST_CORNERS
    yield (level, x, y, is_leaf), cut if is_leaf else simplified(np.array([cut]), TOLERANCE_PX * 2**level)[0]
    for child in () if is_leaf else children(level, x, y):
        yield from _cuts(cut, *child)


def append_shapes(folder: Path, grid: Grid, outlines: Shapes, first: int) -> None:
    """`outlines` are in the grid's pixels and in `neighbourly_order`, and `first` is the number of the first."""
    levels = Levels(grid.raster)
    to_level = ~levels.grid.to_image @ grid.to_image
    boxes = shapely.bounds(outlines) * np.tile([to_level.a, to_level.e], 2)
    entries, starts = np.empty(len(outlines), _ENTRY), np.arange(0, len(outlines), _BLOCK)
    entries["box"], entries["is_cut"] = boxes, shapely.get_num_coordinates(outlines) > _MOST_CORNERS
    entries["span"] = tables.append_blobs(folder / "outlines.wkb", shapely.to_wkb(outlines))
    tables.append(folder / "outlines.bin", entries)

    blocks = np.empty(len(starts), _BLOCKS)
    blocks["box"] = np.hstack([np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)])
    blocks["first"], blocks["count"] = first + starts, np.diff(starts, append=len(outlines))
    tables.append(folder / "blocks.bin", blocks)

    for index in np.flatnonzero(entries["is_cut"]):
        for place, cut in _cuts(mended(moved(outlines[[index]], to_level))[0], levels.top, 0, 0):
            (span,) = tables.append_blobs(folder / "cuts.wkb", [cut.wkb])
            tables.append(folder / "cuts.bin", np.array([(first + index, *place, span)], _CUT))


class StoredShapes:
    def __init__(self, folder: Path, grid: Grid) -> None:
        self._folder, self._grid = folder, grid
        self._to_level = ~Levels(grid.raster).grid.to_image @ grid.to_image
        self._entries, self._wkb = (
            tables.mapped(folder / "outlines.bin", _ENTRY),
            tables.mapped(folder / "outlines.wkb"),
        )
        self._cuts, self._cut_wkb = tables.mapped(folder / "cuts.bin", _CUT), tables.mapped(folder / "cuts.wkb")
        self._blocks = tables.mapped(folder / "blocks.bin", _BLOCKS)

    def anew(self) -> "StoredShapes":
        """For a pass over all outlines: what was read stays in the process's memory for as long as it is mapped."""
        return StoredShapes(self._folder, self._grid)

    def corners(self, ids: Ids) -> NDArray[np.int64]:
        """Roughly, from the 16 bytes that each takes."""
        return np.asarray(np.diff(self._entries["span"][ids])[:, 0] // 16)

    def whole(self, ids: Ids) -> Shapes:
        """As they were stored, in the pixels of their grid."""
        return np.asarray(shapely.from_wkb(tables.blobs(self._wkb, self._entries["span"][ids])))

    def may_reach(self, level: int, x: int, y: int) -> bool:
        return bool(_meet(self._blocks["box"], _bounds(level, x, y)).any())

    def in_tile(self, level: int, x: int, y: int) -> tuple[Ids, Shapes]:
        """What reaches into a tile, in the pixels of level 0. An outline that goes far beyond it is clipped."""
        bounds = _bounds(level, x, y)
        blocks = self._blocks[_meet(self._blocks["box"], bounds)]
        ids = (blocks["first"][:, None] + np.arange(_BLOCK))[np.arange(_BLOCK) < blocks["count"][:, None]]
        ids = ids[_meet(self._entries["box"][ids], bounds)]
        is_cut = self._entries["is_cut"][ids]
        cuts = self._cuts_for(ids[is_cut], level, x, y)
        whole = moved(self.whole(ids[~is_cut]), self._to_level)
        shapes = np.concatenate([whole, shapely.from_wkb(tables.blobs(self._cut_wkb, cuts["span"]))])
        ids, boxes, far = (
            np.append(ids[~is_cut], cuts["id"]),
            shapely.bounds(shapes),
            _bounds(level, x, y, TILE_PX // 2),
        )
        for index in np.flatnonzero(((boxes[:, :2] < far[:2]) | (boxes[:, 2:] > far[2:])).any(axis=1)):
            shapes[index] = _clipped(mended(shapes[[index]])[0], level, x, y)
        reaches = shapely.intersects(shapely.box(*bounds), shapes)
        return ids[reaches], shapes[reaches]

    def _cuts_for(self, ids: Ids, level: int, x: int, y: int) -> NDArray[np.void]:
        owners = self._cuts["id"]  # ascending
        own = (self._cuts[bisect_left(owners, id) : bisect_left(owners, id + 1)] for id in ids.tolist())
        cuts = np.concatenate([self._cuts[:0], *own])
        up = cuts["level"] - level
        serves = (up == 0) | ((up > 0) & cuts["is_leaf"])
        return np.asarray(cuts[serves & (cuts["x"] == x >> up.clip(0)) & (cuts["y"] == y >> up.clip(0))])
