"""Measuring roofs once their outlines are final, with as much of the image around them as their shadows need."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import shapely
from affine import Affine

from overflight.imagery.ground import Shapes, centres, moved
from overflight.imagery.pixels import read
from overflight.imagery.raster import Grid
from overflight.imagery.tiles import Window, whole
from overflight.objects.layer import Objects
from overflight.roofs.buildings.heights import estimate_heights
from overflight.roofs.buildings.sight import reach_m

_USUAL_PX = 4096**2  # roofs that need more of the image than this are measured in halves
_MOST_PX = 9000**2  # a roof that needs more by itself is given no height


def with_heights(roofs: Objects, grid: Grid, neighbours_in: Callable[[Window], Shapes]) -> Objects:
    """`neighbours_in` gives the roofs that reach into a window of the grid; they hide the ground."""
    angles = grid.raster.angles
    if not len(roofs) or not angles.tell_heights:
        return roofs
    left, top, right, bottom = shapely.total_bounds(roofs.outlines).astype(int).tolist()
    reach_px = math.ceil(reach_m(angles, grid.resolution_m) / grid.resolution_m) + 1
    window = Window(top, left, bottom, right).grown(reach_px).clipped(whole(grid.shape))
    if math.prod(window.shape) > _USUAL_PX and len(roofs) > 1:
        order, heights_m = (
            np.argsort(centres(roofs.outlines)[:, int(right - left < bottom - top)]),
            roofs.heights_or_nan_m.copy(),
        )
        for half in np.array_split(order, 2):
            heights_m[half] = with_heights(roofs[half], grid, neighbours_in).heights_or_nan_m
        return replace(roofs, heights_m=heights_m)
    if math.prod(window.shape) > _MOST_PX:
        return roofs
    patch, inwards = read(grid, window), Affine.translation(-window.left, -window.top)
    outlines = moved(roofs.outlines, inwards)
    neighbours = np.concatenate([outlines, moved(neighbours_in(window), inwards)])
    found = estimate_heights(patch.pixels, patch.valid, grid.resolution_m, outlines, neighbours, angles)
    return replace(roofs, heights_m=np.column_stack([found.height_m, found.height_sd_m, found.eaves_m]))
