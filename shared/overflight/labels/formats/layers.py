"""The GIS formats that GDAL reads: GeoPackage, GeoJSON, Shapefile, FlatGeobuf and KML."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes
from overflight.labels import limits
from overflight.labels.batches import BATCH_ROWS, Batch, folded, texts
from overflight.labels.intake import Intake
from overflight.labels.reading import ALL
from overflight.labels.remarks import some
from overflight.labels.vectors import crs_optional

_FAULTS = pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, pyarrow.ArrowException, OSError, ValueError


def read_layers(path: Path, intake: Intake) -> Iterator[Batch]:
    if path.suffix.lower() == ".shp":
        _refuse_partial(path)
    if path.suffix.lower() == ".kml":
        limits.whole_file(path)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of shapes that are mended later
            for layer in _chosen(path, intake):
                yield from _read(path, layer, intake)
    except _FAULTS as cause:
        reason = " ".join(str(cause).split(";")[0].replace(f"'{path}' ", "").split())
        raise LabelError(f"{path} cannot be read as a layer of shapes: {reason}") from cause


def _refuse_partial(shapefile: Path) -> None:
    if not any(shapefile.with_suffix(ending).exists() for ending in (".shx", ".SHX")):
        raise LabelError(
            f"{shapefile} is only one part of a Shapefile. Its .shx, .dbf and .prj files must come with it."
        )
    with shapefile.open("rb") as file:  # GDAL would give the rows past the cut no shape, and go on
        if 2 * int.from_bytes(file.read(28)[24:]) > shapefile.stat().st_size:
            raise LabelError(f"{shapefile} is truncated or damaged: it is shorter than its header says.")


def is_chosen(names: set[str], intake: Intake) -> bool:
    """`names` are one layer's."""
    intake.totals.layers |= names
    return not intake.reading.layers or not {ALL, *map(folded, names)}.isdisjoint(map(folded, intake.reading.layers))


def _chosen(path: Path, intake: Intake) -> list[str]:
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if not layers and path.suffix.lower() != ".kml":
        raise LabelError(f"{path} has no layer of shapes.")
    if intake.reading.layers or len(layers) < 2:
        return [layer for layer in layers if is_chosen({layer, path.stem if len(layers) == 1 else layer}, intake)]
    filled = list(islice((layer for layer in layers if pyogrio.read_info(path, layer=layer)["features"]), 2))
    if len(filled) > 1:
        flag = intake.layer_flag
        raise LabelError(f"{path} has {len(layers)} layers: {some(layers)}. Choose with {flag} NAME, or {flag} {ALL}.")
    return filled


def _read(path: Path, layer: str, intake: Intake) -> Iterator[Batch]:
    if path.suffix.lower() in (".gpkg", ".shp", ".fgb"):  # these know their length without being read
        limits.refuse_past(limits.MOST_SHAPES, pyogrio.read_info(path, layer=layer)["features"], "shapes", path)
    with pyogrio.raw.open_arrow(path, layer=layer, batch_size=BATCH_ROWS, use_pyarrow=True) as (about, stream):
        wanted = intake.classes.columns_among(about["fields"])
        yield Batch(shapely.empty(0), {name: texts([]) for name in wanted}, about["crs"])  # even if there is no row
        for rows in stream:
            wkb = rows[about["geometry_name"] or "wkb_geometry"]
            yield Batch(shapes_of(wkb, intake), columns_of(rows, wanted), about["crs"])


def columns_of(rows: Any, wanted: Mapping[str, str]) -> dict[str, NDArray[Any]]:
    """Text is taken as bytes, since GDAL passes on that of an old Shapefile in whatever encoding it has."""
    columns = {name: rows[own] for name, own in wanted.items()}
    return {
        name: texts((column.view(pyarrow.binary()) if column.type == pyarrow.string() else column).to_pylist())
        for name, column in columns.items()
    }


def shapes_of(column: Any, intake: Intake) -> Shapes:
    """From Arrow's WKB."""
    wkb = np.array(column.to_pylist(), object)
    try:
        with np.errstate(invalid="ignore"):
            return np.asarray(shapely.from_wkb(wkb, on_invalid="fix"))
    except NotImplementedError:  # arcs, as cadastres have them, which GDAL turns into short lines as it reads them
        copy = intake.scratch / "arcs.gpkg"
        table = pyarrow.table({"geometry": pyarrow.array(wkb, pyarrow.binary())})
        with crs_optional():
            pyogrio.raw.write_arrow(table, copy, geometry_name="geometry", geometry_type="Unknown")
        straight = pyogrio.raw.read(copy)[2]
        copy.unlink()
        return np.asarray(shapely.from_wkb(straight, on_invalid="fix"))
