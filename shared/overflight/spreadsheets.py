"""CSV files: read as spreadsheets save them, and written so that they are safe to open in one."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TextIO

import numpy as np
from numpy.typing import NDArray

from overflight.errors import InputError

# Where a cell could start, and a formula with it. In many languages a spreadsheet parts cells at semicolons.
_BEFORE_FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r\n])")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_PLAINER = str.maketrans("\u2212", "-", " '\u00a0\u2009\u202f\u2019\u00b0")  # a minus; marks for thousands; degrees
_BLANK = ("", "na", "n/a", "nan", "null", "none")


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Text that looks like a formula gets an apostrophe before it. Numbers stay numbers, and None or NaN is empty.

    Open `file` with `newline=""`.
    """
    writer = csv.writer(file)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else value
    return value if value is None or isinstance(value, int) else _BEFORE_FORMULA.sub("'", str(value))


@dataclass(frozen=True)
class Sheet:
    """Some columns of a table, by their headings in lower case."""

    path: Path
    names: list[str]  # of all its columns
    columns: dict[str, list[str]]
    lines: list[int]  # of each row in the file
    delimiter: str
    error: type[InputError]

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def numbers(self, names: Sequence[str]) -> NDArray[np.float64]:
        """Shape (rows, names). A row that has none of them is NaN."""
        cells = [
            cell.translate(_PLAINER)
            for row in zip(*(self.columns[name] for name in names), strict=True)
            for cell in row
        ]
        decimal = self._decimal_mark(cells, len(names))
        thousands = "." if decimal == "," else ","
        grouped = re.compile(rf"[-+]?\d{{1,3}}(?:\{thousands}\d{{3}})+(?:\{decimal}\d*)?")
        values = np.full(len(cells), np.nan)
        for place, cell in enumerate(cells):
            with suppress(ValueError):
                values[place] = float(
                    (cell.replace(thousands, "") if grouped.fullmatch(cell) else cell).replace(",", ".")
                )
        table, is_blank = values.reshape(-1, len(names)), np.array([cell.lower() in _BLANK for cell in cells], bool)
        for row, column in np.argwhere(~np.isfinite(table) & ~is_blank.reshape(table.shape).all(axis=1, keepdims=True)):
            raise self.error(
                f"{self.where(row)}: {self.columns[names[column]][row][:40]!r} is not a number, for {names[column]}."
            )
        return table

    def _decimal_mark(self, cells: list[str], width: int) -> str:
        """One for the whole table, since 1,200 alone may be either."""
        doubtful = []
        for place, cell in enumerate(cells):
            if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
                doubtful.append(place)
            elif marks := re.findall("[.,]", cell):
                return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
        # A program that writes three decimals writes them everywhere.
        has_whole = len(doubtful) < sum(map(bool, cells))
        for place in doubtful:
            if "," in cells[place] or (has_whole and self.delimiter == ";"):
                raise self.error(
                    f"{self.where(place // width)}: the mark in {cells[place]!r} may be for thousands or decimals. "
                    "Save the numbers with no mark for thousands, and with more or fewer than three decimals."
                )
        return "."


def read_sheet(
    path: Path, wanted: Callable[[Sequence[str]], list[str]], needs: str, most_rows: int, error: type[InputError]
) -> Sheet:
    """A table as spreadsheets save it. Its header is the first line of which `wanted` picks some columns."""
    csv.field_size_limit(2**31 - 1)  # an outline is one cell
    # Headings and numbers are ASCII, so in another encoding only names are garbled.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        start, delimiter, names, chosen = _header(file, wanted) or _refuse_headless(file, path, needs, error)
        if twice := [name for name in chosen if names.count(name) > 1]:
            raise error(f"{path} has two columns called {twice[0]}. Keep one.")
        sheet = Sheet(path, names, {name: [] for name in chosen}, [], delimiter, error)
        places, rows = {name: names.index(name) for name in chosen}, _rows(file, delimiter)
        try:
            for row in rows:
                cells, line = [cell.strip() for cell in row], start + rows.line_num
                if not any(cells) or _is_aside(cells, names):
                    continue
                if any(cells[len(names) :]):
                    raise error(
                        f"{path}, line {line}: there are more cells than headings. Are commas its decimals too?"
                    )
                if len(sheet.lines) == most_rows:
                    raise error(f"{path} has more than {most_rows:,} rows, which is the limit.")
                sheet.lines.append(line)
                for name, place in places.items():
                    sheet.columns[name].append(_typed(cells[place]) if place < len(cells) else "")
        except csv.Error as cause:
            raise error(f"{path}, line {start + rows.line_num}: this is not a table: {cause}.") from cause
    return sheet


def _rows(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _heading(cell: str) -> str:
    """Without a unit in brackets."""
    return "_".join(re.sub(r"[(\[].*", "", cell).casefold().replace("-", " ").lstrip("# ").split())


def _header(file: TextIO, wanted: Callable[[Sequence[str]], list[str]]) -> tuple[int, str, list[str], list[str]] | None:
    """Its line, the delimiter, all headings and those that are wanted. Spreadsheets put titles above it."""
    for number in range(1, 51):
        line = file.readline(2**16)
        parted = {each: list(map(_heading, next(_rows([line], each), []))) for each in ",;\t|"}
        for delimiter, names in sorted(parted.items(), key=lambda pair: -len(pair[1])):
            if chosen := wanted(names):
                return number, delimiter, names, chosen
    return None


def _refuse_headless(file: TextIO, path: Path, needs: str, error: type[InputError]) -> NoReturn:
    file.seek(0)
    if not (start := file.read(2**16).strip()):
        raise error(f"{path} is empty. With no rows, it still needs a header with {needs}.")
    raise error(f"{path} needs {needs}, in UTF-8, but starts with {start.splitlines()[0][:60]!r}.")


def _is_aside(cells: list[str], names: list[str]) -> bool:
    """A comment, or the header again where files were joined."""
    if cells[0].startswith("#") and not any(cells[1:]):
        return True
    return _heading(cells[-1]) == names[-1] and [_heading(cell.lstrip("\ufeff")) for cell in cells] == names


def _typed(cell: str) -> str:
    """Without the apostrophe that keeps text from being a formula."""
    return cell[1:] if cell.startswith(("'-", "'=", "'+", "'@")) else cell
