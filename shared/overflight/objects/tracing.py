"""The exact outline of a mask, along the edges of its pixels."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

from overflight.imagery.ground import Shapes
from overflight.imagery.tiles import Window

# OpenCV walks through pixel centres. Cut into cells, a pixel has each cell nearest to one of its corners, so a walk
# through the cells rounds to a walk along its edges. Four across leave a corner marked when one cell is taken out.
_CELLS_ACROSS, _CELLS_DOWN = 4, 2
_CELLS = np.array([_CELLS_ACROSS, _CELLS_DOWN])


def trace(mask: NDArray[np.bool_], row: int = 0, col: int = 0) -> Polygon | MultiPolygon:
    """Outline a (rows, cols) mask whose top-left pixel is at (row, col); x is the column and y the row.

    The result is valid and its area is the count of pixels. Pixels that meet only at a corner are separate parts.
    A mask with no pixels gives an empty polygon.
    """
    if not mask.any():
        return Polygon()
    pixels = np.ascontiguousarray(mask, dtype=bool).view(np.uint8)
    count, parts = cv2.connectedComponents(pixels, connectivity=4)
    cells = cv2.resize(pixels, None, fx=_CELLS_ACROSS, fy=_CELLS_DOWN, interpolation=cv2.INTER_NEAREST)
    if count > 2:
        _cut_corner_contacts(cells, np.asarray(parts, dtype=np.int32))
    # OpenCV's own hierarchy takes quadratic time in the number of holes; the parts' labels give the same answer.
    contours, _ = cv2.findContours(cells, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)

    walk = np.concatenate(contours).reshape(-1, 2)
    corners = (walk + _CELLS // 2) // _CELLS + (col, row)
    keep = np.ones(len(corners), dtype=bool)
    keep[1:] = (corners[1:, 0] != corners[:-1, 0]) | (corners[1:, 1] != corners[:-1, 1])
    if len(contours) == 1:
        return shapely.polygons(corners[keep])

    lengths = np.array([len(contour) for contour in contours])
    starts = np.cumsum(lengths) - lengths
    keep[starts] = True
    rings = shapely.linearrings(corners[keep], indices=np.repeat(np.arange(len(contours)), lengths)[keep])
    part = parts[walk[starts, 1] // _CELLS_DOWN, walk[starts, 0] // _CELLS_ACROSS] - 1
    shell_first = np.lexsort((shapely.is_ccw(rings), part))
    polygons = shapely.polygons(rings[shell_first], indices=part[shell_first])
    return polygons[0] if len(polygons) == 1 else shapely.multipolygons(polygons)


def untraced(outlines: Shapes, window: Window) -> NDArray[np.bool_]:
    """The pixels of a window that lie in any of the outlines that `trace` gave."""
    mask = np.zeros(window.shape, bool)
    for outline, (left, top, right, bottom) in zip(
        outlines, shapely.bounds(outlines).astype(int).tolist(), strict=True
    ):
        box = Window(top, left, bottom, right).clipped(window)
        rows, cols = box.shape
        xy, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(outline)), return_index=True)
        upright = np.flatnonzero((ring[1:] == ring[:-1]) & (xy[1:, 0] == xy[:-1, 0]))
        x, y = (xy[np.append(upright, upright + 1)] - (box.left, box.top)).clip(0, (cols, rows)).astype(np.intp).T
        # A pixel is inside if an odd number of these edges' ends lie above it and to its left.
        ends = np.zeros((rows + 1, cols + 1), bool)
        np.logical_xor.at(ends, (y, x), True)
        mask[box.within(window).slices] |= np.logical_xor.accumulate(np.logical_xor.accumulate(ends), 1)[:-1, :-1]
    return mask


def _cut_corner_contacts(cells: NDArray[np.generic], parts: NDArray[np.int32]) -> None:
    """Clear one cell wherever two parts meet at a corner, since OpenCV would walk from one into the other."""
    upper, lower = parts[:-1], parts[1:]
    last_row = cells[_CELLS_DOWN - 1 : -1 : _CELLS_DOWN]
    down_right = (lower[:, 1:] > 0) & (lower[:, 1:] != upper[:, :-1])
    down_left = (lower[:, :-1] > 0) & (lower[:, :-1] != upper[:, 1:])
    last_row[:, _CELLS_ACROSS - 1 : -1 : _CELLS_ACROSS][down_right] = 0
    last_row[:, _CELLS_ACROSS::_CELLS_ACROSS][down_left] = 0
