"""Indexed layers of shapes, read by window in a grid's pixels."""

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS

from overflight.errors import LabelError
from overflight.files import Data, reached
from overflight.imagery.ground import Points, Shapes, apply, distance_m, is_on_earth, mended, reproject
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Window, whole
from overflight.labels.drawing import burn

PIXEL_DECIMALS = 6  # what map coordinates can hold of a pixel a centimetre wide
_OVERHANG_PX = 0.5  # less comes of rounding


def read_rows(path: Path, **options: Any) -> Any:
    """`pyogrio.raw.read`. That leaves its rows in a reference cycle, and large shapes pile up before Python looks."""
    rows = pyogrio.raw.read(path, **options)
    gc.collect(1)
    return rows


class Layer(Data):
    """A GeoPackage with a spatial index."""

    path: Path
    name: str  # of the user's file
    crs: str | None = None
    in_pixels: bool = False  # of the image, whatever its georeferencing
    is_below_axis: bool = False  # where a GIS with y up draws an image that has no georeferencing
    is_from_pixels: bool = False  # so the rounding errors of the way to the map and back are taken out

    def uncut(self, grid: Grid, window: Window) -> Shapes:
        """The shapes in and near a window, also where they leave the image, in the grid's pixels."""
        return mended(self._in_grid(grid, self._stored(self._bbox(grid, window))[0]))

    def read(self, grid: Grid, window: Window) -> Shapes:
        """The shapes that reach into a window, whole as far as the image goes, in the grid's pixels."""
        return self._within(grid, window, self.uncut(grid, window))[0]

    def read_scored(self, grid: Grid, window: Window) -> tuple[Shapes, NDArray[np.float64]]:
        """As `read`, for the objects of a detection, with their scores."""
        shapes, scores = self._stored(self._bbox(grid, window), "score")
        shapes, is_in = self._within(grid, window, mended(shapely.transform(shapes, partial(self.to_grid, grid))))
        return shapes, scores[is_in]

    @staticmethod
    def _within(grid: Grid, window: Window, shapes: Shapes) -> tuple[Shapes, NDArray[np.bool_]]:
        frame = shapely.box(*grid.frame)
        is_area = shapely.get_dimensions(shapes) == 2
        cut = is_area & ~shapely.covered_by(shapes, frame)
        shapes[cut] = shapely.buffer(shapely.intersection(shapes[cut], frame), 0)
        is_in = shapely.intersects(shapes, shapely.box(*window.bounds))
        return shapes[is_in], is_in

    def covered(self, grid: Grid, window: Window) -> NDArray[np.bool_]:
        """The pixels within any polygon. Clipping first spares each window the vertices of a whole coastline."""
        bbox = self._bbox(grid, window)
        return burn(self._in_grid(grid, shapely.clip_by_rect(self._stored(bbox)[0], *bbox)), window) > 0

    def _stored(self, bbox: tuple[float, ...], *columns: str) -> list[NDArray[Any]]:
        """The shapes, then each column."""
        _, fids, wkb, values = read_rows(reached(self.path), columns=list(columns), bbox=bbox, return_fids=True)
        return [each[np.argsort(fids)] for each in (shapely.from_wkb(wkb), *values)]

    def _in_grid(self, grid: Grid, shapes: Shapes) -> Shapes:
        shapes = shapely.transform(shapes, partial(self.to_grid, grid))
        return np.asarray(shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)])

    def bounds(self, grid: Grid) -> NDArray[np.float64]:
        """The middle, width and height of every shape that reaches into the image, shape (n, 4), in grid pixels."""
        _, (x0, y0, x1, y1) = pyogrio.read_bounds(reached(self.path), bbox=self._bbox(grid, whole(grid.shape)))
        corners = np.stack([self.to_grid(grid, np.stack([x, y], axis=1)) for x in (x0, x1) for y in (y0, y1)])
        corners = corners[:, np.isfinite(corners).all(axis=(0, 2))]
        middle = corners.mean(axis=0)
        sides = np.linalg.norm(corners[[2, 1]] - corners[0], axis=2).T
        reaches = ((corners.max(axis=0) >= 0) & (corners.min(axis=0) <= grid.shape[::-1])).all(axis=1)
        return np.asarray(np.hstack([middle, sides])[reaches])

    def census(self, grid: Grid) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The numbers of the shapes that reach an image, and of those among them that leave it too."""
        fids, (x0, y0, x1, y1) = pyogrio.read_bounds(reached(self.path), bbox=self._bbox(grid, whole(grid.shape)))
        corners = np.stack([self.to_grid(grid, np.stack([x, y], axis=1)) for x in (x0, x1) for y in (y0, y1)])
        is_inside = ((corners >= 0) & (corners <= grid.shape[::-1])).all(axis=(0, 2))
        if is_inside.all():
            return fids, fids[:0]
        others, frame = fids[~is_inside], shapely.box(*grid.frame)
        shapes = shapely.from_wkb(read_rows(reached(self.path), columns=[], fids=others)[2])
        shapes = shapely.transform(shapes, partial(self.to_grid, grid))
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
        reaches = shapely.intersects(shapes, frame)
        leaves = ~shapely.covered_by(shapely.envelope(shapes), frame.buffer(_OVERHANG_PX, join_style="mitre"))
        return np.append(fids[is_inside], others[reaches]), others[reaches & leaves]

    def _route(self, grid: Grid) -> tuple[Affine, tuple[str, str] | None]:
        """From the grid's pixels to this layer: a transform, then perhaps a change of CRS."""
        if self.is_below_axis and (self.in_pixels or grid.raster.to_map.is_identity):
            return Affine.scale(1, -1) @ grid.to_image, None
        if self.in_pixels:
            return grid.to_image, None
        ours, theirs = grid.raster.crs, self.crs
        if ours and theirs and ours != theirs and is_on_earth(ours) and is_on_earth(theirs):
            return grid.to_map, (ours, theirs)
        return grid.to_map, None

    def to_grid(self, grid: Grid, xy: Points) -> Points:
        transform, change = self._route(grid)
        with np.errstate(invalid="ignore"):
            xy = apply(~transform, reproject(xy, change[1], change[0]) if change else xy)
            return apply(~grid.to_image, apply(grid.to_image, xy).round(PIXEL_DECIMALS)) if self.is_from_pixels else xy

    def _bbox(self, grid: Grid, window: Window) -> tuple[float, ...]:
        transform, change = self._route(grid)
        rim = shapely.box(*window.grown(1).bounds)
        xy = apply(transform, shapely.get_coordinates(shapely.segmentize(rim, rim.length / 64)))
        xy = reproject(xy, *change) if change else xy
        return (*xy.min(axis=0).tolist(), *xy.max(axis=0).tolist())


def middle_of(path: Path) -> Points:
    """Of all the shapes in a layer."""
    left, top, right, bottom = pyogrio.read_info(path, force_total_bounds=True)["total_bounds"]
    return np.array([[(left + right) / 2, (top + bottom) / 2]])


def covers_none(layer: Layer, rasters: list[Raster], advice: str = "") -> LabelError:
    """The error for shapes that miss the imagery, with the likeliest reason."""
    first = rasters[0]
    images = first.name + (f" or the {len(rasters) - 1} other image(s)" if len(rasters) > 1 else "")
    middle = middle_of(reached(layer.path))
    reason = f"its shapes lie around x = {middle[0, 0]:.7g}, y = {middle[0, 1]:.7g}."
    if layer.in_pixels or first.to_map.is_identity:
        reason += f" Are those pixels of an image of {first.shape[1]} x {first.shape[0]}?"
    elif layer.crs and first.crs and is_on_earth(layer.crs) and is_on_earth(first.crs):
        ours = reproject(apply(first.to_map, np.array([first.shape[::-1]]) / 2), first.crs, "EPSG:4326")
        away_km = distance_m(ours, reproject(middle, layer.crs, "EPSG:4326"), "EPSG:4326")[0] / 1000
        reason = f"its shapes lie {away_km:,.1f} km away." if np.isfinite(away_km) else reason
        reason += f" Is its CRS really {':'.join(CRS(layer.crs).to_authority() or [CRS(layer.crs).name[:60]])}?"
    else:
        reason += " One of the two has no CRS, so they must share their coordinates."
        reason += " --crs gives the image's." * (not (first.crs and is_on_earth(first.crs)))
    return LabelError(f"{layer.name} covers none of {images}: {reason} {advice}".rstrip())


@contextmanager
def crs_optional() -> Iterator[None]:
    """Pixel coordinates have no CRS, which pyogrio would warn of."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        yield
