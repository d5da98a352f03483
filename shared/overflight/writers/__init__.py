"""Shapes and planes as the files that other programs read. Nothing here knows where they came from."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from overflight.imagery.raster import Raster
from overflight.writers import layers
from overflight.writers.coco import write_coco
from overflight.writers.geoparquet import write_geoparquet
from overflight.writers.sheet import write_sheet
from overflight.writers.table import Rows, Table

__all__ = ["WRITERS", "Rows", "Table", "Writer"]


class Writer(NamedTuple):
    title: str  # for people
    ending: str
    write: Callable[[Table, Path], None]
    sidecars: tuple[str, ...] = ()

    def endings(self, raster: Raster) -> tuple[str, ...]:
        """Of every file that it writes for this image."""
        return self.ending, *(ending for ending in self.sidecars if raster.crs or ending != "prj")


WRITERS = {
    "gpkg": Writer("GeoPackage", "gpkg", layers.write_geopackage),
    "geojson": Writer("GeoJSON", "geojson", layers.write_geojson),
    "shp": Writer("Shapefile", "shp", layers.write_shapefile, ("shx", "dbf", "cpg", "prj")),
    "parquet": Writer("GeoParquet", "parquet", write_geoparquet),
    "fgb": Writer("FlatGeobuf", "fgb", layers.write_flatgeobuf),
    "coco": Writer("COCO annotations", "coco.json", write_coco),
    "csv": Writer("Table (CSV)", "csv", write_sheet),
}
