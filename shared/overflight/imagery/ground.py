"""Where pixels lie on the ground, and how large they are there."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS, Geod, Transformer

Shapes = NDArray[Any]  # of shapely geometries
Points = NDArray[np.float64]  # (n, 2), x before y


def apply(transform: Affine, xy: Points) -> Points:
    a, b, c, d, e, f = tuple(transform)[:6]
    x, y = xy.T
    return np.stack([a * x + b * y + c, d * x + e * y + f], axis=1)


def moved(shapes: Shapes, transform: Affine) -> Shapes:
    return np.asarray(shapely.transform(shapes, lambda xy: apply(transform, xy)))


def mended(shapes: Shapes) -> Shapes:
    """Valid shapes as they are, and the others with the ground that their rings enclose."""
    shapes, broken = shapes.copy(), ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def centres(shapes: Shapes) -> Points:
    """The middle of each bounding box, which decides the tile that owns a shape."""
    bounds = np.asarray(shapely.bounds(shapes), np.float64)
    return (bounds[:, :2] + bounds[:, 2:]) / 2


@lru_cache(maxsize=32)
def transformer(source: str, destination: str) -> Transformer:
    return Transformer.from_crs(source, destination, always_xy=True)


def reproject(xy: Points, source: str, destination: str) -> Points:
    """Points that have no place in `destination` come back infinite."""
    return np.stack(transformer(source, destination).transform(xy[:, 0].tolist(), xy[:, 1].tolist()), axis=1)


@lru_cache(maxsize=32)
def is_on_earth(crs: str) -> bool:
    """False for a site's own grid, which has units but no place."""
    return CRS(crs).geodetic_crs is not None


def _bearings_and_lengths_m(start: Points, end: Points, crs: str) -> tuple[Points, Points]:
    (lon0, lat0), (lon1, lat1) = (reproject(xy, crs, "EPSG:4326").T.tolist() for xy in (start, end))
    bearing, _, length_m = Geod(ellps="WGS84").inv(lon0, lat0, lon1, lat1)
    return np.radians(bearing), np.asarray(length_m)


def distance_m(start: Points, end: Points, crs: str) -> Points:
    return _bearings_and_lengths_m(start, end, crs)[1]


def pixel_sides_m(transform: Affine, crs: str, xy: Points) -> NDArray[np.float64]:
    """The ground vectors of one step in x and of one step in y, at each pixel position: shape (n, 2, 2).

    They are measured on the ellipsoid, so they are metres for degrees, feet and Web Mercator alike.
    """
    if not is_on_earth(crs):
        unit_m = CRS(crs).axis_info[0].unit_conversion_factor
        return np.broadcast_to(np.array(transform.column_vectors[:2]) * unit_m, (len(xy), 2, 2))
    sides = []
    for step in np.eye(2) / 2:
        bearing, length_m = _bearings_and_lengths_m(apply(transform, xy - step), apply(transform, xy + step), crs)
        sides.append(np.stack([length_m * np.sin(bearing), length_m * np.cos(bearing)], axis=1))
    return np.stack(sides, axis=1)
