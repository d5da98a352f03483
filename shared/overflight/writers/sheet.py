"""Shapes as the rows of a spreadsheet."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from overflight.imagery.ground import is_on_earth, reproject
from overflight.spreadsheets import write_csv
from overflight.writers.table import Rows, Table


def write_sheet(table: Table, path: Path) -> None:
    """A shape's place is a point within it: x and y in the image's CRS, and degrees if that is on Earth."""
    crs = table.raster.crs
    code = CRS(crs).to_authority(min_confidence=100) if crs else None

    def columns_of(rows: Rows) -> dict[str, NDArray[Any]]:
        xy, count = shapely.bounds(shapely.point_on_surface(rows.shapes))[:, :2], len(rows.shapes)
        place = {"image": np.full(count, table.raster.name, object), "x": xy[:, 0].round(8), "y": xy[:, 1].round(8)}
        if crs and is_on_earth(crs):
            place["longitude"], place["latitude"] = reproject(xy, crs, "EPSG:4326").round(8).T
        outline = {
            "crs": np.full(count, ":".join(code) if code else crs, object),
            "WKT": shapely.to_wkt(rows.shapes, rounding_precision=20),  # the fewest digits that give the same number
        }
        return place | rows.columns | outline

    def lines(columns: dict[str, NDArray[Any]]) -> Iterator[tuple[object, ...]]:
        return zip(*(column.tolist() for column in columns.values()), strict=True)

    batches = map(columns_of, table)
    first = next(batches)
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel garbles names
        write_csv(file, first, chain.from_iterable(map(lines, chain([first], batches))))
