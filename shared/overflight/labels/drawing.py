"""Shapes as numbered pixels."""

import numpy as np
import rasterio.features
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.imagery.datasets import gdal
from overflight.imagery.ground import Shapes
from overflight.imagery.tiles import Window

Ids = NDArray[np.int32]  # 0 is background


def burn(shapes: Shapes, window: Window) -> Ids:
    """Shape i gets the number i + 1. Where two overlap, the smaller stays visible."""
    if not len(shapes):
        return np.zeros(window.shape, np.int32)
    order = np.argsort(-shapely.area(shapes), kind="stable")
    corner = Affine.translation(window.left, window.top)
    with gdal():
        numbered = zip(shapes[order], order + 1, strict=True)
        return np.asarray(rasterio.features.rasterize(numbered, window.shape, transform=corner, dtype="int32"))


def ellipses(boxes: Shapes) -> Shapes:
    bounds = shapely.bounds(boxes)[:, None]
    turn = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = (np.stack([np.cos(turn), np.sin(turn)], axis=1) + 1) / 2
    return np.asarray(shapely.polygons(bounds[..., :2] + circle * (bounds[..., 2:] - bounds[..., :2])))


def discs(points: Shapes, radius_px: float, window: Window) -> Ids:
    """A disc around each point. Where two meet, a pixel goes to the nearer point."""
    from scipy.spatial import KDTree  # detection never gets here, and is spared the import

    if not len(points):
        return np.zeros(window.shape, np.int32)
    rows, cols = np.mgrid[window.slices] + 0.5
    tree = KDTree(shapely.get_coordinates(points))
    distance, nearest = tree.query(np.dstack([cols, rows]), distance_upper_bound=radius_px)
    return np.where(np.isfinite(distance), nearest + 1, 0).astype(np.int32)
