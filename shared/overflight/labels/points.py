"""CSV of points: columns `x` and `y` hold a pixel's column and row."""

import csv
import math
import re
from pathlib import Path

import numpy as np
import shapely

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes
from overflight.imagery.raster import Raster


def read_points(path: Path, raster: Raster) -> Shapes:
    # Only digits and the two headings matter, so a name in another encoding may be garbled.
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines(keepends=True)
    if not any(line.strip() for line in lines):
        raise LabelError(f"{path} is empty. For an image with no trees, keep the header line x,y.")
    start, delimiter, columns = _header(lines, path)
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    points = []
    try:
        for row in rows:
            if any(cell.strip() for cell in row):
                where = f"{path}, line {start + 1 + rows.line_num}"
                points.append([_number(row[column] if column < len(row) else "", where) for column in columns])
    except csv.Error as cause:
        raise LabelError(f"{path} is not a table: {cause}.") from cause
    return np.asarray(shapely.points(np.reshape(points, (-1, 2)) + 0.5))


def _header(lines: list[str], path: Path) -> tuple[int, str, list[int]]:
    """The first line that names both columns, for spreadsheets put titles above it."""
    for number, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            names = [
                name.strip().lower()
                for name in next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if names.count("x") == names.count("y") == 1:
                return number, delimiter, [names.index("x"), names.index("y")]
    raise LabelError(
        f"{path} needs one column x and one column y, in UTF-8, but starts with {lines[0].strip()[:60]!r}."
    )


def _number(text: str, where: str) -> float:
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise LabelError(f"{where}: the comma in {text!r} may mark thousands or decimals. Save plain numbers.")
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise LabelError(f"{where}: {text!r} is not a pixel's column or row.")
