"""The vector formats that GDAL writes. Each file is opened once, and batches stream into it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely

from overflight.errors import OutputError
from overflight.imagery.ground import is_on_earth
from overflight.labels.vectors import crs_optional
from overflight.writers.table import Rows, Table

GEOPACKAGE_OPTIONS = {"VERSION": "1.2"}  # later versions make the GDAL in long-term QGIS releases warn
MOST_SHAPEFILE_BYTES = 2_000_000_000  # of the .shp and of the .dbf. GDAL would go on, but other programs stop reading
_SHAPEFILE_LETTERS = 10
_DEGREE_DECIMALS = 12  # with fewer, rounding closes the gap between neighbours, and they overlap


def write_geopackage(table: Table, path: Path) -> None:
    _stream(table, path, "GPKG", dataset_options=GEOPACKAGE_OPTIONS)


def write_geojson(table: Table, path: Path) -> None:
    """In longitude and latitude and cut at the antimeridian, as RFC 7946 asks, where the image has a place on Earth."""
    crs = table.raster.crs
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": str(_DEGREE_DECIMALS)} if crs and is_on_earth(crs) else {}
    _stream(table, path, "GeoJSON", layer_options=options)


def write_flatgeobuf(table: Table, path: Path) -> None:
    _stream(table, path, "FlatGeobuf", layer_options={"SPATIAL_INDEX": "YES" if table.may_reorder else "NO"})


def write_shapefile(table: Table, path: Path) -> None:
    def refuse_if_full() -> None:
        files = path, path.with_suffix(".dbf")
        if any(file.exists() and file.stat().st_size > MOST_SHAPEFILE_BYTES for file in files):
            raise OutputError(
                f"The shapes of {table.raster.name} pass the 2 GB that a Shapefile holds. Choose gpkg, fgb or parquet."
            )

    def batches() -> Iterator[Rows]:
        dimensions: set[int] = set()
        for shapes, columns in table.batches:
            dimensions.update(np.unique(shapely.get_dimensions(shapes)).tolist())
            if len(dimensions - {-1}) > 1:
                raise OutputError(
                    f"{table.raster.name} has both points and polygons, which one Shapefile cannot hold. Choose gpkg."
                )
            yield Rows(shapes, {_shortened(name): values for name, values in columns.items()})
            refuse_if_full()

    _stream(replace(table, batches=batches()), path, "ESRI Shapefile", layer_options={"ENCODING": "UTF-8"})
    refuse_if_full()


def _shortened(name: str) -> str:
    return name[:_SHAPEFILE_LETTERS].rstrip("_")


def _stream(table: Table, path: Path, driver: str, **options: Any) -> None:
    import pyarrow as pa

    failures: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            yield from (rows.as_arrow() for rows in table)
        except (Exception, KeyboardInterrupt, SystemExit) as failure:  # GDAL would pass on only its text
            failures.append(failure)

    stream = batches()
    if (first := next(stream, None)) is not None:
        with crs_optional():
            pyogrio.raw.write_arrow(
                pa.RecordBatchReader.from_batches(first.schema, chain([first], stream)),
                path,
                layer=table.name,
                driver=driver,
                geometry_name="geometry",
                geometry_type=table.geometry_type,
                crs=table.raster.crs,
                **options,
            )
    if failures:
        raise failures[0]
