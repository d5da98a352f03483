"""Objects as GIS files. The GeoPackage is written first, in batches, and every other file is made from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from numpy.typing import NDArray
from pydantic import Field

from overflight.files import Data
from overflight.imagery.datasets import TILED, gdal
from overflight.imagery.ground import is_on_earth, mended, moved
from overflight.imagery.pixels import read_valid
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling
from overflight.labels.area import tiles_in
from overflight.labels.survey import Form
from overflight.labels.vectors import Layer, crs_optional
from overflight.learning.model import Model
from overflight.objects import solids
from overflight.objects.layer import HEIGHTS, Objects

UNKNOWN = 255  # in the mask; 0 is no, and 1 is yes


class Columns(Data):
    """What is said of each object, beside its outline."""

    with_diameter: bool
    with_heights: bool
    with_source: bool = Field(default=False, exclude=True)  # chosen for each export, so it is never stored

    @classmethod
    def for_model(cls, model: Model) -> Self:
        with_diameter = model.target.is_round and model.about.form is not Form.POINTS
        return cls(with_diameter=with_diameter, with_heights=model.target.has_heights)

    def of(self, objects: Objects, areas_m2: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {"score": objects.scores.round(4), "area_m2": areas_m2.round(4)}
        if self.with_diameter:
            columns["diameter_m"] = (2 * np.sqrt(areas_m2 / np.pi)).round(3)
        if self.with_heights:  # NaN is written as NULL
            columns |= dict(zip(HEIGHTS, objects.heights_or_nan_m.T.round(2).copy(), strict=True))
        if self.with_source:
            by_person = np.zeros(len(objects), bool) if objects.by_person is None else objects.by_person
            columns["source"] = np.where(by_person, "person", "model").astype(object)
        return columns


@dataclass
class GeoPackage:
    path: Path
    name: str  # of its one layer
    grid: Grid
    columns: Columns
    count: int = 0
    area_m2: float = 0
    heights: int = 0

    @property
    def layer(self) -> Layer:
        return Layer(path=self.path, name=self.name, crs=self.grid.raster.crs)

    def add(self, objects: Objects) -> None:
        """The first call makes the file, even with no objects."""
        if self.path.exists() and not len(objects):
            return
        areas_m2 = self.grid.areas_m2(objects.outlines)
        columns = self.columns.of(objects, areas_m2)
        # Rounding to map coordinates can make rings that touched cross.
        outlines = shapely.orient_polygons(mended(moved(objects.outlines, self.grid.to_map)))
        with crs_optional():
            pyogrio.raw.write(
                self.path,
                shapely.to_wkb(outlines),
                list(columns.values()),
                list(columns),
                layer=self.name,
                driver="GPKG",
                geometry_type="MultiPolygon",
                promote_to_multi=True,
                crs=self.grid.raster.crs,
                append=self.path.exists(),
                dataset_options={"VERSION": "1.2"},  # later versions make the GDAL in long-term QGIS releases warn
            )
        self.count += len(objects)
        self.heights += int(np.isfinite(objects.heights_or_nan_m[:, 0]).sum())
        self.area_m2 += float(areas_m2.sum())


def write_geojson(source: Layer, grid: Grid, path: Path) -> None:
    """In longitude and latitude, as RFC 7946 asks, where the image has a place on Earth."""
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "12"} if source.crs and is_on_earth(source.crs) else {}
    with crs_optional(), pyogrio.raw.open_arrow(source.path) as (about, stream):
        pyogrio.raw.write_arrow(
            stream,
            path,
            layer=source.name,
            driver="GeoJSON",
            geometry_name=about["geometry_name"],
            geometry_type="MultiPolygon",
            crs=source.crs,
            layer_options=options,
        )


class Format(NamedTuple):
    title: str  # for people
    ending: str
    convert: Callable[[Layer, Grid, Path], None] | None  # the GeoPackage needs no converting
    only_roofs: bool = False


FORMATS = {
    "gpkg": Format("GeoPackage", "gpkg", None),
    "geojson": Format("GeoJSON", "geojson", write_geojson),
    "cityjson": Format("3D buildings (CityJSON)", "city.json", solids.write_cityjson, only_roofs=True),
    "gltf": Format("3D buildings (glTF)", "glb", solids.write_gltf, only_roofs=True),
    "wireframe": Format("Wire-frame picture (PNG)", "wireframe.png", solids.write_wireframe, only_roofs=True),
}


def write_mask(source: Layer, raster: Raster, area: Layer | None, overhang_m: float, path: Path) -> None:
    """The outlines on the image's own pixels. They reach at most `overhang_m` out of the area."""
    grid, (rows, cols) = raster.grid(), raster.shape
    place = {} if raster.to_map.is_identity else {"crs": raster.crs, "transform": raster.to_map}
    profile = {"width": cols, "height": rows, "count": 1, "dtype": "uint8", "nodata": UNKNOWN, **place, **TILED}
    tiling = Tiling(raster.shape, 2048, align_px=512)
    with gdal(), rasterio.open(path, "w", compress="deflate", zlevel=1, sparse_ok=bool(area), **profile) as mask:
        for index in tiles_in(area, grid, tiling, math.ceil(overhang_m / min(raster.pixel_m))):
            core = tiling[index].core
            values = source.covered(grid, core).view(np.uint8)
            values[~read_valid(grid, core)] = UNKNOWN
            if area:
                values[(values == 0) & ~area.covered(grid, core)] = UNKNOWN
            mask.write(values, 1, window=((core.top, core.bottom), (core.left, core.right)))
