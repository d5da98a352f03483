"""GeoParquet 1.1: https://geoparquet.org/releases/v1.1.0/"""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import shapely
from pyproj import CRS

from overflight.writers.table import Rows, Table

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def write_geoparquet(table: Table, path: Path) -> None:
    """Each batch is a row group, which a reader can skip by its column of bounding boxes."""
    from pyarrow.parquet import ParquetWriter

    geometry = {
        "encoding": "WKB",
        "geometry_types": [] if table.geometry_type == "Unknown" else [table.geometry_type],
        "crs": CRS(table.raster.crs).to_json_dict() if table.raster.crs else None,  # left out, it would mean degrees
        "orientation": "counterclockwise",
        "covering": {"bbox": {side: ["bbox", side] for side in _SIDES}},
    }
    about = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": geometry}}
    batches = map(_with_boxes, table)
    first = next(batches)
    with ParquetWriter(path, first.schema.with_metadata({"geo": json.dumps(about)}), compression="zstd") as file:
        for batch in chain([first], batches):
            if batch.num_rows:
                file.write_batch(batch)


def _with_boxes(rows: Rows) -> Any:
    import pyarrow as pa

    sides, is_missing = list(shapely.bounds(rows.shapes).T), pa.array(shapely.is_missing(rows.shapes))
    return rows.as_arrow().append_column("bbox", pa.StructArray.from_arrays(sides, _SIDES, mask=is_missing))
