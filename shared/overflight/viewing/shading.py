"""Objects from too far away for outlines: the more of a map pixel they cover, the stronger its colour.

A tile is stored as one plane for each strength, which holds the highest step of the score slider at which a pixel
has that strength. So a picture for any score takes the same time, however many objects lie under it.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes, centres
from overflight.objects.rings import places
from overflight.viewing import tables
from overflight.viewing.levels import TILE_PX
from overflight.viewing.shapes import StoredShapes, children

_COVERED = (0, 0.04, 0.1, 0.2, 0.35, 0.6)  # a pixel has one strength for each of these shares that is passed
_PALETTE = np.array([(0x20, 0xB0, 0xFF, alpha) for alpha in (0, 80, 105, 130, 160, 190, 220)], np.uint8)  # BGRA
_TILE = np.dtype([("place", "<i4", (3,)), tables.SPAN])
_STEPS = 128


class _Cover(NamedTuple):
    """The share of a pixel that the objects of one step cover. Keys are in order: by pixel, then from the top step."""

    keys: NDArray[np.int64]
    shares: NDArray[np.float64]

    @classmethod
    def of(
        cls, rows: NDArray[np.int64], cols: NDArray[np.int64], lows: NDArray[np.int64], shares: NDArray[np.float64]
    ) -> "_Cover":
        keys, group = np.unique((rows * TILE_PX + cols) * _STEPS + lows, return_inverse=True)
        return cls(keys, np.bincount(group, shares).astype(np.float64))

    def planes(self) -> NDArray[np.uint8]:
        pixels, lows = np.divmod(self.keys, _STEPS)
        starts = np.flatnonzero(np.diff(pixels, prepend=-1))
        total = np.cumsum(self.shares)
        total -= np.repeat(total[starts] - self.shares[starts], np.diff(starts, append=len(total)))
        planes = np.zeros((len(_COVERED), TILE_PX**2), np.uint8)
        for plane, share in zip(planes, _COVERED, strict=True):
            passed = np.flatnonzero(total >= share) if share else starts
            first = passed[np.diff(pixels[passed], prepend=-1) > 0]
            plane[pixels[first]] = _STEPS - lows[first]
        return planes


def write_shading(folder: Path, shapes: StoredShapes, steps: NDArray[np.uint8], finest: int, top: int) -> None:
    """For the levels from `finest` up. `steps` has the number of the slider's steps at which each object shows."""

    def cover(level: int, x: int, y: int) -> _Cover:
        if not shapes.may_reach(level, x, y):
            return _Cover(np.empty(0, np.int64), np.empty(0))
        if level == finest:
            ids, outlines = shapes.anew().in_tile(level, x, y)
            corner = np.array([x, y]) * TILE_PX
            owner, rows, cols, shares = _pixels(shapely.transform(outlines, lambda xy: xy / 2**level - corner))
            found = _Cover.of(rows, cols, _STEPS - steps[ids][owner].astype(np.int64), shares)
        else:
            found = _halved([cover(*child) for child in children(level, x, y)])
        if len(found.keys):
            (span,) = tables.append_blobs(folder / "shading.zlib", [zlib.compress(found.planes().tobytes(), 1)])
            tables.append(folder / "shading.bin", np.array([((level, x, y), span)], _TILE))
        return found

    if finest <= top:
        cover(top, 0, 0)


def _halved(quarters: list[_Cover]) -> _Cover:
    quarter = np.repeat(np.arange(4), [len(each.keys) for each in quarters])
    pixels, lows = np.divmod(np.concatenate([each.keys for each in quarters]), _STEPS)
    rows, cols = np.divmod(pixels, TILE_PX)
    shares = np.concatenate([each.shares for each in quarters]) / 4
    return _Cover.of((rows + quarter // 2 * TILE_PX) // 2, (cols + quarter % 2 * TILE_PX) // 2, lows, shares)


def _pixels(shapes: Shapes) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """The shape, row, column and share of each pixel of the tile that a shape covers, also where shapes overlap.

    A shape has the pixels whose centres it holds. One that holds none, or is smaller than a pixel, has its middle's.
    """
    areas = shapely.area(shapes)
    large = np.flatnonzero(areas >= 1)
    parts, owner = shapely.get_parts(shapes[large], return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    below = np.ceil(xy[:, 1] - 0.5).clip(0, TILE_PX).astype(np.int64)
    counts = np.abs(below[edge + 1] - below[edge])
    rows, edge = np.repeat(np.minimum(below[edge], below[edge + 1]), counts) + places(counts), np.repeat(edge, counts)
    (x0, y0), (x1, y1), owner = xy[edge].T, xy[edge + 1].T, large[owner[part[ring[edge]]]]
    cols = np.ceil(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5).clip(0, TILE_PX).astype(np.int64)
    order = np.argsort((owner * TILE_PX + rows) * (TILE_PX + 1) + cols)
    enters, leaves = order[::2], order[1::2]
    counts = cols[leaves] - cols[enters]
    owner, rows, cols = (np.repeat(column[enters], counts) for column in (owner, rows, cols))

    missed = np.flatnonzero(np.bincount(owner, minlength=len(shapes)) == 0)
    middles = np.floor(centres(shapes[missed])).astype(np.int64)
    is_here = ((middles >= 0) & (middles < TILE_PX)).all(axis=1)
    missed, middles = missed[is_here], middles[is_here]
    return (
        np.append(owner, missed),
        np.append(rows, middles[:, 1]),
        np.append(cols + places(counts), middles[:, 0]),
        np.append(np.ones(len(owner)), areas[missed].clip(max=1)),
    )


class StoredShading:
    def __init__(self, folder: Path) -> None:
        self._tiles, self._planes = tables.mapped(folder / "shading.bin", _TILE), tables.mapped(folder / "shading.zlib")

    def png(self, level: int, x: int, y: int, steps: int) -> bytes:
        """Of the objects that show at this many of the slider's steps, or more."""
        strength = np.zeros(TILE_PX**2, np.uint8)
        for packed in tables.blobs(
            self._planes, self._tiles["span"][(self._tiles["place"] == (level, x, y)).all(axis=1)]
        ):
            planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(len(_COVERED), -1)
            strength = (planes >= steps).sum(axis=0, dtype=np.uint8)
        return cv2.imencode(".png", _PALETTE.take(strength, axis=0).reshape(TILE_PX, TILE_PX, 4))[1].tobytes()
