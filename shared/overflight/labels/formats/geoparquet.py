"""GeoParquet, for which pyogrio's GDAL has no driver."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyproj import CRS
from pyproj.exceptions import CRSError

from overflight.errors import LabelError
from overflight.labels import limits
from overflight.labels.batches import BATCH_ROWS, Batch
from overflight.labels.formats.layers import columns_of, is_chosen, shapes_of
from overflight.labels.intake import Intake


def read_geoparquet(path: Path, intake: Intake) -> Iterator[Batch]:
    import pyarrow.parquet  # which most jobs are spared

    if not is_chosen({path.stem}, intake):
        return
    try:
        about = pyarrow.parquet.read_metadata(path)
        geometry, crs = _geometry_column(about, path)
        limits.refuse_past(limits.MOST_SHAPES, about.num_rows, "shapes", path)
        wanted = intake.classes.columns_among(about.schema.to_arrow_schema().names)
        names = list({geometry, *wanted.values()})
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [each for group in groups for each in map(group.column, range(group.num_columns))]
        chunks = [each for each in chunks if each.path_in_schema in names]
        _refuse_large(max((each.total_uncompressed_size for each in chunks), default=0), path)
        # A value that many rows repeat is stored once, so it is weighed before it is copied for each.
        coded = [each.path_in_schema for each in chunks if each.has_dictionary_page]
        with pyarrow.parquet.ParquetFile(path, read_dictionary=coded) as file:
            for rows in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                _refuse_large(sum(map(_decoded_bytes, rows.columns)), path)
                yield Batch(shapes_of(rows[geometry], intake), columns_of(rows, wanted), crs)
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, TypeError, CRSError) as cause:
        raise LabelError(f"{path} cannot be read as GeoParquet: {' '.join(str(cause).split())[:200]}") from cause


def _geometry_column(about: Any, path: Path) -> tuple[str, str | None]:
    """Its name and CRS."""
    if b"geo" not in (about.metadata or {}):
        raise LabelError(f"{path} is Parquet, but not GeoParquet: it does not say which column holds the shapes.")
    geo = json.loads(about.metadata[b"geo"])
    column = dict(geo["columns"][geo["primary_column"]])
    if str(column["encoding"]).upper() != "WKB":
        raise LabelError(f"{path} holds its shapes as GeoArrow. Save it with the encoding WKB, which is the usual one.")
    crs = column.get("crs", "OGC:CRS84")
    return geo["primary_column"], None if crs is None else CRS.from_user_input(crs).to_wkt()


def _refuse_large(size: int, path: Path) -> None:
    limits.refuse_past(limits.MOST_BYTES_AT_ONCE, size, "bytes in one group of rows", path)


def _decoded_bytes(column: Any) -> int:
    import pyarrow.compute

    if not pyarrow.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = pyarrow.compute.binary_length(column.dictionary).take(column.indices)
    return int(pyarrow.compute.sum(lengths, min_count=0).as_py())
