"""How much of the sun and of the sky reaches each thing that the camera sees."""

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.sun import Sun
from overflight.scenes.optics.depth import LEAF_OFFSETS, DepthBuffer, look
from overflight.scenes.optics.view import View
from overflight.scenes.world.foliage import Clumps
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.mesh import Facets

_PENUMBRA_M = 0.1
# Sunlight fades over this depth of leaves, where behind a wall it stops at once.
_LEAF_FADE_M = 1.7
_SOLID_FADE_M = 0.2
_STRIP_ROWS = 32


def sunlight(
    grid: Grid, seen: DepthBuffer, lean: complex, facets: Facets, clumps: Clumps, sun: Sun
) -> NDArray[np.float32]:
    """Direct light on each cell of a rectified view: 1 on a surface that faces the sun, 0 in shadow."""
    view = View.covering(grid, float(seen.nearness_m.max(initial=0)), sun.direction, lean)
    blockers_m = look(view, facets, clumps).nearness_m
    towards = np.array(sun.direction, np.float32)

    # Leaves point every way and let light through, so their shading wraps round to the crown's far side.
    solid_cosines = np.append(towards[2], facets.normals @ towards)
    cosines = np.concatenate([solid_cosines, 0.3 + 0.68 * clumps.normals @ towards], dtype=np.float32)
    leaf_cosines = 0.22 * LEAF_OFFSETS @ towards
    # A slanting surface would shade itself within one cell of the sun's buffer.
    tangents = np.sqrt(1 - np.minimum(solid_cosines**2, 1)) / np.maximum(solid_cosines, 0.1)
    slack_m = np.concatenate([0.03 + view.cell_m * tangents, np.full(len(clumps.radii_m), 0.2)], dtype=np.float32)
    fade_m = np.repeat(np.array([_SOLID_FADE_M, _LEAF_FADE_M], np.float32), [len(tangents), len(clumps.radii_m)])

    x = ((np.arange(grid.size_px) + 0.5) * grid.resolution_m - grid.half_m).astype(np.float32)
    upright = view.matrix @ [[1, 0, -lean.real], [0, 1, -lean.imag], [0, 0, 1]]
    projection = np.column_stack([upright, view.offset - (0.5, 0.5, 0)]).astype(np.float32)
    lit, shading = np.empty_like(seen.nearness_m), np.empty_like(seen.nearness_m)
    for first in range(0, grid.size_px, _STRIP_ROWS):
        strip = slice(first, first + _STRIP_ROWS)
        y, z, parts = -x[strip, None], np.maximum(seen.nearness_m[strip], 0), seen.parts[strip].astype(np.intp)
        col, row, near_m = (a * x + (b * y + d) + c * z for a, b, c, d in projection)
        behind_m = cv2.remap(blockers_m, col, row, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) - near_m
        lit[strip] = (1 - (behind_m - slack_m[parts]) / fade_m[parts]).clip(0, 1)
        shading[strip] = np.maximum(cosines[parts] + leaf_cosines.take(seen.leaves[strip]), 0)
    shading *= cv2.GaussianBlur(lit, (0, 0), _PENUMBRA_M / grid.resolution_m)
    return shading


def skylight(
    grid: Grid, heights_m: NDArray[np.float32], lean: complex, canopy_m: NDArray[np.float32], corner: tuple[int, int]
) -> NDArray[np.float32]:
    """The share of the sky that each pixel sees, judged by how far it lies below its surroundings.

    `heights_m` are those of a rectified view. `canopy_m` are those seen from straight above, in a map that has the
    grid's first pixel at the row and column `corner`.
    """
    steps = np.arange(grid.size_px, dtype=np.float32)
    row = corner[0] + steps[:, None] + heights_m * (lean.imag / grid.resolution_m)
    col = corner[1] + steps - heights_m * (lean.real / grid.resolution_m)
    hidden = np.zeros_like(heights_m)
    for reach_m, weight in ((0.8, 0.3), (3.0, 0.3)):
        window = (2 * round(reach_m / grid.resolution_m) + 1,) * 2
        around_m = cv2.blur(cv2.blur(canopy_m, window), window)
        around_m = cv2.remap(around_m, col, row, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        below_m = np.maximum(around_m - heights_m, 0)
        hidden += weight * below_m / (below_m + 0.7 * reach_m)
    return 1 - hidden
