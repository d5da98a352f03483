"""CSV files that are safe to open in a spreadsheet, whatever people typed into the names in them."""

import csv
import math
import re
from collections.abc import Iterable
from typing import TextIO

# Where a cell could start, and a formula with it. In many languages a spreadsheet parts cells at semicolons.
_BEFORE_FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r\n])")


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
