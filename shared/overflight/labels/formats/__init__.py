"""The formats that hold shapes. A reader is a function that yields a file's `Batch`es, and a line in `READERS`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely

from overflight.errors import LabelError
from overflight.files import File, files_in
from overflight.labels import limits
from overflight.labels.batches import Batch
from overflight.labels.formats.coco import is_coco, read_coco
from overflight.labels.formats.geoparquet import read_geoparquet
from overflight.labels.formats.layers import read_layers
from overflight.labels.formats.tables import read_table
from overflight.labels.formats.voc import read_voc
from overflight.labels.formats.yolo import read_yolo
from overflight.labels.intake import Intake
from overflight.labels.unpacking import ARCHIVES, named_within, unpack

Reader = Callable[[Path, Intake], Iterator[Batch]]

GDAL_ENDINGS = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml")
GIS_ENDINGS = (*GDAL_ENDINGS, ".parquet", ".geoparquet")


def _read_json(path: Path, intake: Intake) -> Iterator[Batch]:
    return (read_coco if is_coco(path) else read_layers)(path, intake)


def _read_archive(path: Path, intake: Intake) -> Iterator[Batch]:
    with TemporaryDirectory(dir=intake.scratch) as scratch, named_within(folder := Path(scratch, "files"), path):
        unpack(path, folder, GIS_ENDINGS)
        for file in files_in(folder, GIS_ENDINGS):
            yield from READERS[file.suffix.lower()](file, intake)


READERS: dict[str, Reader] = {
    **dict.fromkeys(GDAL_ENDINGS, read_layers),
    ".json": _read_json,
    ".parquet": read_geoparquet,
    ".geoparquet": read_geoparquet,
    ".csv": read_table,
    ".tsv": read_table,
    ".xml": read_voc,
    ".txt": read_yolo,
    **dict.fromkeys(ARCHIVES, _read_archive),
}


def batches_of(file: File, intake: Intake) -> Iterator[Batch]:
    path, totals = file.unchanged(), intake.totals
    try:
        for batch in READERS[file.path.suffix.lower()](path, intake):
            totals.shapes += len(batch.shapes)
            totals.vertices += int(shapely.get_num_coordinates(batch.shapes).sum())
            limits.refuse_past(limits.MOST_SHAPES, totals.shapes, "shapes", path)
            limits.refuse_past(limits.MOST_VERTICES, totals.vertices, "vertices", path)
            yield replace(batch, name=file.path.name)
    except LabelError as cause:  # a worker reads a copy, whose place means nothing to the user
        raise LabelError(str(cause).replace(str(path), str(file.path))) from cause
    except OSError as cause:
        raise LabelError(f"{file.path} cannot be read: {cause.strerror}.") from cause
