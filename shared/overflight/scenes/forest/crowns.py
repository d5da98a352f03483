"""Outlines of what can be seen of each tree."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from overflight.scenes.world.foliage import NOBODY
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.trees import Tree

# Gaps between leaves and branches are smoothed over, as a person who draws a crown would.
_SMOOTHING_M = 0.38
_LEAST_COVER = 0.38
_LEAST_VISIBLE_SHARE = 0.25
_LEAST_AREA_M2 = 1.0
# The share of a tree's height at which its crown is about widest.
_WAIST = 0.7


def without_trunks(
    owners: NDArray[np.int32], heights_m: NDArray[np.float32], undersides_m: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Disown the cells that show a tree below its crown's underside."""
    return np.where(heights_m < np.append(0, undersides_m)[owners - NOBODY], NOBODY, owners)


def visible_crowns(
    owners: NDArray[np.int32], grid: Grid, trees: Sequence[Tree], lean: complex = 0j
) -> dict[int, shapely.Polygon]:
    """Outlines by tree number, in world coordinates, from the number of the tree seen in each cell of a grid."""
    smoothing_px = _SMOOTHING_M / grid.resolution_m
    pad_px = math.ceil(2 * smoothing_px)
    windows = {
        number: tuple(slice(max(span.start - pad_px, 0), span.stop + pad_px) for span in spans)
        for number, spans in enumerate(ndimage.find_objects(owners + 1))
        if spans
    }
    best_cover = np.full(owners.shape, _LEAST_COVER, np.float32)
    winners = np.full_like(owners, -1)
    for number, window in windows.items():
        cover = cv2.GaussianBlur((owners[window] == number).astype(np.float32), (2 * pad_px + 1,) * 2, smoothing_px)
        np.copyto(winners[window], number, where=cover > best_cover[window])
        np.maximum(best_cover[window], cover, out=best_cover[window])

    image = grid.square()
    crowns = {}
    for number, (rows, cols) in windows.items():
        mask = (winners[rows, cols] == number).astype(np.uint8)
        rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(cols.start, rows.start))
        ring = max(rings, key=cv2.contourArea, default=None)
        if ring is None or cv2.contourArea(ring) * grid.resolution_m**2 < _LEAST_AREA_M2:
            continue
        smooth = ndimage.uniform_filter1d(ring[:, 0].astype(float), 5, axis=0, mode="wrap")
        crown = _largest(shapely.polygons(grid.to_world(smooth)).simplify(grid.resolution_m / 3).buffer(0))
        tree = trees[number]
        middle = tree.position + lean * _WAIST * tree.height_m
        whole = shapely.Point(middle.real, middle.imag).buffer(tree.radius_m, 4).intersection(image)
        if crown.area >= _LEAST_VISIBLE_SHARE * whole.area:
            crowns[number] = crown
    return _parted(crowns)


def _parted(crowns: dict[int, shapely.Polygon]) -> dict[int, shapely.Polygon]:
    """Where smoothing or a filled hole has made two crowns overlap, the smaller keeps the ground."""
    numbers = sorted(crowns, key=lambda number: crowns[number].area)
    outlines = np.array([crowns[number] for number in numbers], object)
    for small, large in shapely.STRtree(outlines).query(outlines, predicate="intersects").T:
        if small < large:
            # A centimetre's gap outlasts the rounding of map coordinates.
            outlines[large] = _largest(outlines[large].difference(outlines[small].buffer(0.01, join_style="bevel")))
    return dict(sorted(zip(numbers, outlines, strict=True)))


def _largest(area: shapely.Geometry) -> shapely.Polygon:
    return max(shapely.get_parts(area), key=shapely.area)
