"""Shapes in files: copied once into an indexed layer, then read by window in a grid's pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import Data
from overflight.imagery.ground import Points, Shapes, apply, distance_m, is_on_earth, reproject
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Window, whole

VECTOR_ENDINGS = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml")


class Layer(Data):
    """A GeoPackage with a spatial index."""

    path: Path
    name: str  # of the user's file
    crs: str | None = None
    in_pixels: bool = False  # of the image, whatever its georeferencing

    def read(self, grid: Grid, window: Window) -> Shapes:
        """The shapes that reach into a window, valid and clipped to the image, in the grid's pixels."""
        _, fids, wkb, _ = pyogrio.raw.read(self.path, columns=[], bbox=self._bbox(grid, window), return_fids=True)
        shapes = shapely.from_wkb(wkb[np.argsort(fids)], on_invalid="fix")
        shapes = shapely.transform(shapes, lambda xy: self._to_grid(grid, xy))
        shapes = shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)]
        is_area = shapely.get_dimensions(shapes) == 2
        areas = shapely.make_valid(shapes[is_area], method="structure", keep_collapsed=False)
        cut = ~shapely.covered_by(areas, shapely.box(*grid.frame))
        areas[cut] = shapely.buffer(shapely.intersection(areas[cut], shapely.box(*grid.frame)), 0)
        points = shapely.get_parts(shapes[shapely.get_dimensions(shapes) == 0])
        kept = np.concatenate([areas[shapely.area(areas) > 0], points])
        return np.asarray(kept[shapely.intersects(kept, shapely.box(*window.bounds))])

    def bounds(self, grid: Grid) -> NDArray[np.float64]:
        """The middle, width and height of every shape that reaches into the image, shape (n, 4), in grid pixels."""
        _, (x0, y0, x1, y1) = pyogrio.read_bounds(self.path, bbox=self._bbox(grid, whole(grid.shape)))
        corners = np.stack([self._to_grid(grid, np.stack([x, y], axis=1)) for x in (x0, x1) for y in (y0, y1)])
        corners = corners[:, np.isfinite(corners).all(axis=(0, 2))]
        middle = corners.mean(axis=0)
        sides = np.linalg.norm(corners[[2, 1]] - corners[0], axis=2).T
        reaches = ((corners.max(axis=0) >= 0) & (corners.min(axis=0) <= grid.shape[::-1])).all(axis=1)
        return np.asarray(np.hstack([middle, sides])[reaches])

    def _route(self, grid: Grid) -> tuple[Affine, tuple[str, str] | None]:
        """From the grid's pixels to this layer: a transform, then perhaps a change of CRS."""
        if self.in_pixels:
            return grid.to_image, None
        ours, theirs = grid.raster.crs, self.crs
        if ours and theirs and ours != theirs and is_on_earth(ours) and is_on_earth(theirs):
            return grid.to_map, (ours, theirs)
        return grid.to_map, None

    def _to_grid(self, grid: Grid, xy: Points) -> Points:
        transform, change = self._route(grid)
        with np.errstate(invalid="ignore"):
            return apply(~transform, reproject(xy, change[1], change[0]) if change else xy)

    def _bbox(self, grid: Grid, window: Window) -> tuple[float, ...]:
        transform, change = self._route(grid)
        rim = shapely.box(*window.grown(1).bounds)
        xy = apply(transform, shapely.get_coordinates(shapely.segmentize(rim, rim.length / 64)))
        xy = reproject(xy, *change) if change else xy
        return (*xy.min(axis=0).tolist(), *xy.max(axis=0).tolist())


def index_file(path: Path, copy: Path) -> tuple[Layer, set[int]]:
    """Stream any vector file into an indexed layer. Also returns its shapes' dimensions: 0 points, 2 polygons."""
    with _reading(path):
        layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        if len(layers) != 1:
            raise LabelError(f"{path} must have one layer of shapes, but has {len(layers)}: {', '.join(layers)}.")
        with pyogrio.raw.open_arrow(path, layer=layers[0], columns=[]) as (about, stream):
            pyogrio.raw.write_arrow(
                stream,
                copy,
                layer="shapes",
                driver="GPKG",
                geometry_name=about["geometry_name"] or "wkb_geometry",
                geometry_type="Unknown",
                crs=about["crs"],
                layer_options={"GEOMETRY_NAME": "geom"},
            )
        query = "SELECT DISTINCT ST_GeometryType(geom) AS kind FROM shapes WHERE NOT ST_IsEmpty(geom)"
        kinds = pyogrio.raw.read(copy, sql=query, read_geometry=False)[3][0]
    dimensions = {0 if "POINT" in kind else 1 if "LINE" in kind else 2 for kind in kinds}
    return Layer(path=copy, name=path.name, crs=about["crs"]), dimensions


def index_pixel_shapes(shapes: Shapes, name: str, copy: Path) -> Layer:
    with crs_optional():
        pyogrio.raw.write(copy, shapely.to_wkb(shapes), [], [], driver="GPKG", geometry_type="Unknown")
    return Layer(path=copy, name=name, in_pixels=True)


def covers_none(layer: Layer, rasters: list[Raster]) -> LabelError:
    """The error for shapes that miss the imagery, with the likeliest reason."""
    first = rasters[0]
    images = first.name + (f" or the {len(rasters) - 1} other image(s)" if len(rasters) > 1 else "")
    left, top, right, bottom = pyogrio.read_info(layer.path, force_total_bounds=True)["total_bounds"]
    middle = np.array([[left + right, top + bottom]]) / 2
    reason = f"its shapes lie around x = {middle[0, 0]:.7g}, y = {middle[0, 1]:.7g}."
    if layer.in_pixels or first.to_map.is_identity:
        reason += f" Are those pixels of an image of {first.shape[1]} x {first.shape[0]}?"
    elif layer.crs and first.crs and is_on_earth(layer.crs) and is_on_earth(first.crs):
        ours = reproject(apply(first.to_map, np.array([first.shape[::-1]]) / 2), first.crs, "EPSG:4326")
        away_km = distance_m(ours, reproject(middle, layer.crs, "EPSG:4326"), "EPSG:4326")[0] / 1000
        reason = f"its shapes lie {away_km:,.1f} km away." if np.isfinite(away_km) else reason
        reason += f" Is its CRS really {layer.crs[:60]}?"
    else:
        reason += " One of the two has no CRS, so they must share their coordinates."
    return LabelError(f"{layer.name} covers none of {images}: {reason}")


@contextmanager
def crs_optional() -> Iterator[None]:
    """Pixel coordinates have no CRS, which pyogrio would warn of."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        yield


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with crs_optional():
        warnings.simplefilter("ignore", RuntimeWarning)  # GDAL's remarks on shapes that `read` mends
        try:
            yield
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as cause:
            reason = str(cause).split(";")[0].replace(f"'{path}' ", "")
            raise LabelError(f"{path} cannot be read as a layer of shapes: {reason}") from cause
