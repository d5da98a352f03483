"""Overflight's own labels: shapes in one image's pixels, each with a meaning, and the GIS file that holds them."""

import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio.errors
import pyogrio.raw
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from overflight.errors import LabelError, OutputError
from overflight.imagery.ground import Shapes, mended, moved
from overflight.imagery.raster import Raster
from overflight.labels.batches import MARK_COLUMNS, SIGN
from overflight.labels.forms import Form
from overflight.labels.vectors import PIXEL_DECIMALS, crs_optional
from overflight.writers import WRITERS, Rows, Table

MARK_FORMATS = ("gpkg", "geojson", "fgb", "parquet", "shp", "csv")  # those with columns, for the meanings
_AS_DRAWN = {"gpkg": "GPKG", "geojson": "GeoJSON"}


class Meaning(StrEnum):
    YES = "yes"  # a thing
    COMPLETE = "complete"  # ground on which everything is labelled
    NO = "no"  # nothing here: the one answer that makes ground background
    ROUGH = "rough"  # a thing is there, but this outline is wrong
    UNSURE = "unsure"  # teaches nothing
    ERASED = "erased"  # a person deleted this object, which says what `NO` does


@dataclass(frozen=True)
class Marks:
    shapes: Shapes  # in the image's own pixels
    meanings: NDArray[np.str_]
    form: Form  # of the things


def load_marks(path: Path, raster: Raster) -> Marks:
    """A file as `write_marks` wrote it for this image. A user's file goes through `importing.read_marks` instead."""
    try:
        about, _, wkb, columns = pyogrio.raw.read(path, columns=MARK_COLUMNS)
        meanings, forms = (columns[about["fields"].tolist().index(name)] for name in MARK_COLUMNS)
        shapes, form = moved(shapely.from_wkb(wkb), ~raster.to_map), Form(forms[0])
        meanings = np.array([Meaning(meaning) for meaning in meanings], str)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError, IndexError) as cause:
        raise LabelError(f"{path} is not a file of Overflight's marks.") from cause
    shapes = shapely.transform(shapes, lambda xy: xy.round(PIXEL_DECIMALS))
    is_there = shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)
    return Marks(mended(shapes[is_there]), meanings[is_there], form)


def write_marks(marks: Marks, raster: Raster, path: Path) -> None:
    """A file of the format that its ending names, in the image's CRS. A folder of them serves as `--labels`."""
    if (ending := path.suffix.lower().removeprefix(".")) not in MARK_FORMATS:
        raise OutputError(f"Labels are written as {', '.join(MARK_FORMATS)}, not as {path.name}.")
    shapes, meanings = moved(marks.shapes, raster.to_map), [str(meaning) for meaning in marks.meanings]
    if not meanings:  # with no row GeoJSON has no columns, and a foreign file with no shapes says "all background"
        shapes, meanings = np.array([None]), [Meaning.YES.value]
    values = np.array(meanings, object), np.full(len(shapes), marks.form.value, object), np.ones(len(shapes), "i4")
    rows = Rows(shapes, dict(zip((*MARK_COLUMNS, SIGN), values, strict=True)))
    with TemporaryDirectory(prefix=".overflight-", dir=path.parent) as drafts:
        if ending in _AS_DRAWN:
            _write_as_drawn(rows, raster, _AS_DRAWN[ending], Path(drafts, path.name))
        else:
            WRITERS[ending].write(Table("labels", raster, [rows], "Unknown"), Path(drafts, path.name))
        for draft in list(Path(drafts).iterdir()):
            draft.replace(path.with_name(draft.name))


def _write_as_drawn(rows: Rows, raster: Raster, driver: str, path: Path) -> None:
    """`WRITERS` would turn rings round, and round GeoJSON to degrees."""
    options = {"SIGNIFICANT_FIGURES": "17"} if driver == "GeoJSON" else {}
    if driver == "GeoJSON" and raster.crs:  # GDAL would leave out a CRS that has no code, and so claim degrees
        crs = CRS(raster.crs)
        code = crs.to_authority(min_confidence=100)
        name = f"urn:ogc:def:crs:{code[0]}::{code[1]}" if code else raster.crs
        options["FOREIGN_MEMBERS_COLLECTION"] = json.dumps({"crs": {"type": "name", "properties": {"name": name}}})
    with crs_optional():
        pyogrio.raw.write(
            path,
            shapely.to_wkb(rows.shapes),
            list(rows.columns.values()),
            list(rows.columns),
            layer="labels",
            driver=driver,
            geometry_type="Unknown",
            crs=raster.crs if driver == "GPKG" else None,
            promote_to_multi=False,
            layer_options=options,
        )
