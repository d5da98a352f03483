"""CSV with a shape in each row: as WKT, as a box in DeepForest's columns, or as a point."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes
from overflight.labels import limits
from overflight.labels.batches import Batch, boxes, texts
from overflight.labels.intake import Intake
from overflight.labels.reading import MAP
from overflight.spreadsheets import Sheet, read_sheet

_WKT = ("wkt", "geometry", "geom", "the_geom", "geometry_wkt", "wkt_geom")
_BOXES = [("xmin", "ymin", "xmax", "ymax"), ("x_min", "y_min", "x_max", "y_max")]
_DEGREES = [(x, y) for x in ("longitude", "lon", "long", "lng") for y in ("latitude", "lat")]
_POINTS = [("x", "y"), ("point_x", "point_y"), ("col", "row"), ("column", "row"), ("easting", "northing")]
_SIDES = [("w", "h"), ("width", "height")]
_SIZED_BOXES = ("filename", "width", "height", *_BOXES[0])  # TensorFlow's columns, with the image's size
_IMAGE = ("image_path", "image", "image_name", "image_id", "filename", "file_name")
_NEEDED = "columns x and y, longitude and latitude, xmin, ymin, xmax and ymax, or wkt"


def read_table(path: Path, intake: Intake) -> Iterator[Batch]:
    # With --labels-crs, x and y are what the user means.
    ways = [*zip(_WKT), *_BOXES, *(_POINTS + _DEGREES if intake.reading.crs else _DEGREES + _POINTS)]

    def way_among(names: Sequence[str], among: Sequence[tuple[str, ...]] = ways) -> tuple[str, ...]:
        return next((way for way in among if set(way) <= set(names)), ())

    def wanted(names: Sequence[str]) -> list[str]:
        if not way_among(names):
            return []
        extra = *way_among(names, _BOXES), *way_among(names, [*zip(_IMAGE)]), *way_among(names, [("crs",)])
        return [*way_among(names), *extra, *way_among(names, [_SIZED_BOXES]), *intake.classes.columns_among(names)]

    sheet = read_sheet(limits.whole_file(path), wanted, _NEEDED, limits.MOST_SHAPES, LabelError)
    names, way = list(sheet.columns), way_among(list(sheet.columns))
    columns = {name: texts(sheet.columns[name]) for name in intake.classes.columns_among(sheet.names)}
    batch = Batch(_shapes(sheet, way), columns, _crs(sheet, way), may_be_pixels=True, are_cells=len(way) == 2)
    if way_among(names, _BOXES):  # DeepForest writes a box as WKT too
        batch = replace(batch, is_box=shapely.equals(batch.shapes, shapely.envelope(batch.shapes)))
    # The column of a table that has a CRS may well name snapshots of each tree.
    if (column := way_among(names, [*zip(_IMAGE)])) and batch.crs in (None, MAP) and any(sheet.columns[column[0]]):
        listed = sheet.columns[column[0]]
        if way == ("x", "y") and (sides := way_among(sheet.names, _SIDES)):
            raise LabelError(
                f"{path} has x, y, {' and '.join(sides)}, which may be points, or boxes from a corner or the middle. "
                f"Give boxes as xmin, ymin, xmax and ymax. For points, rename the column {sides[0]}."
            )
        if "" in listed:
            raise LabelError(f"{sheet.where(listed.index(''))}: the row names no image.")
        images = intake.images_among(listed, path)
        if way_among(names, [_SIZED_BOXES]):
            _refuse_resized(sheet, images, intake)
        yield from batch.by_image(listed, images)
    else:
        yield batch


def _refuse_resized(sheet: Sheet, images: dict[str, int], intake: Intake) -> None:
    """Where `width` and `height` hold every box, and are not a box's own, they are the image's."""
    size, (low, high) = sheet.numbers(("width", "height")), np.split(sheet.numbers(_BOXES[0]), 2, axis=1)
    if not (high > size + 1).any() and (np.abs(high - low - size) > 1).any():
        for name, (cols, rows) in dict(zip(sheet.columns["filename"], np.nan_to_num(size), strict=True)).items():
            if name in images:
                intake.refuse_other_size(images[name], rows, cols, sheet.path)


def _shapes(sheet: Sheet, way: tuple[str, ...]) -> Shapes:
    if len(way) > 1:
        numbers = sheet.numbers(way)
        is_there = ~np.isnan(numbers).any(axis=1)
        shapes = shapely.empty(len(numbers))
        shapes[is_there] = shapely.points(numbers[is_there]) if len(way) == 2 else boxes(numbers[is_there])
        return np.asarray(shapes)
    cells = np.array([re.sub(r"(?i)^SRID=\d+;", "", cell) or None for cell in sheet.columns[way[0]]], object)
    for row, cell in enumerate(cells):
        if cell and cell.upper().count("COLLECTION") > 1:  # GEOS reads these by recursion
            raise LabelError(f"{sheet.where(row)}: collections within collections are not read.")
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            shapes = shapely.from_wkt(cells, on_invalid="fix")
    except NotImplementedError as cause:
        raise LabelError(f"{sheet.path} holds arcs, which are read from a GeoPackage but not from text.") from cause
    if (is_bad := shapely.is_missing(shapes) & cells.astype(bool)).any():
        raise LabelError(f"{sheet.where(int(is_bad.argmax()))}: {cells[is_bad.argmax()][:40]!r} is not a shape in WKT.")
    return np.asarray(shapes)


def _crs(sheet: Sheet, way: tuple[str, ...]) -> str | None:
    if way in _DEGREES:
        return "EPSG:4326"
    stated = {cell or MAP for cell in sheet.columns.get("crs", ())}
    stated = stated or {
        f"EPSG:{found[1]}" for cell in sheet.columns[way[0]] if (found := re.match(r"(?i)SRID=([1-9]\d*);", cell))
    }
    if len(stated) > 1:
        raise LabelError(f"{sheet.path} has rows in more than one CRS. Save each in a file of its own.")
    return stated.pop() if stated else MAP if "easting" in way else None
