"""`--class`: which of the shapes mark the target."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.labels.batches import MARK_COLUMNS, SIGN, Batch, folded
from overflight.labels.reading import ALL
from overflight.labels.remarks import Remarks, some

# Several values in one of these are several classes, of which the user must choose.
_CLASS_COLUMNS = ("class", "class_name", "classname", "label", "category", "class_id", "category_id")
_ALSO_SEARCHED = ("supercategory", "name", "type", "kind", "species")
_MOST_VALUES = 10_000


def asked_for(classes: Sequence[str]) -> list[tuple[str, str]]:
    """Each column, if one is named, and value."""
    parted = (each.partition("=")[::2] if "=" in each else ("", each) for each in classes)
    return [
        (folded(column), folded(value)) for column, values in parted for value in values.split(",") if value.strip()
    ]


class Classes:
    """The choice is one for all the files of a run, so it is checked when all have been read."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._asked = asked_for(classes)
        self._takes_all = ("", ALL) in self._asked
        self._wanted = set() if self._takes_all else {column for column, _ in self._asked if column}
        if not self._takes_all and not all(column for column, _ in self._asked):
            self._wanted |= {*_CLASS_COLUMNS, *_ALSO_SEARCHED}
        if not self._asked:
            self._wanted = set(_CLASS_COLUMNS)
        self._seen: dict[str, Counter[str]] = defaultdict(Counter)
        self._met: set[tuple[str, str]] = set()
        self._last_columns: list[str] = []

    def columns_among(self, names: Iterable[str]) -> dict[str, str]:
        """Those of a file's columns that a reader must hand on: their names in a batch, and in the file."""
        own = {folded(name): name for name in reversed(list(names))}
        self._last_columns = sorted(own.values())
        wanted = {SIGN, *MARK_COLUMNS} if SIGN in own else self._wanted
        return {plain: name for plain, name in own.items() if plain in wanted}

    def picked(self, batch: Batch) -> NDArray[np.bool_]:
        takes_all = self._takes_all or not self._asked
        is_picked = np.full(len(batch.shapes), takes_all or batch.are_marks)
        if batch.are_marks or self._takes_all or not len(is_picked):
            return is_picked
        columns = {name: values for name, values in batch.columns.items() if name in self._wanted}
        if self._asked and not columns:
            raise LabelError(
                f"{batch.name} has no column for --class to look in. Its columns are: "
                f"{some(batch.columns or self._last_columns)}. Name one, as in --class COLUMN=VALUE."
            )
        for name, values in columns.items():
            plain = np.array([*map(cache(folded), values)], object)
            if len(self._seen[name]) < _MOST_VALUES:
                self._seen[name].update(plain[plain != ""].tolist())
            for column, value in self._asked:
                if column in ("", name) and (is_it := plain != "" if value == ALL else plain == value).any():
                    is_picked |= is_it
                    self._met.add((column, value))
        return is_picked

    def check(self, name: object, remarks: Remarks) -> None:
        """`name` is of the files."""
        if self._asked and self._seen:
            unmet = some(value for column, value in self._asked if (column, value) not in self._met)
            if not self._met:
                there = "; ".join(f"{column} holds {self._listed(column)}" for column in sorted(self._seen)[:3])
                raise LabelError(f"No shape in {name} is of the class {unmet}: {there}.")
            if len(self._met) < len(set(self._asked)):
                remarks.add(f"No shape is of the class {unmet}.")
        elif column := next((each for each in _CLASS_COLUMNS if _are_several(self._seen.get(each))), None):
            raise LabelError(
                f"The labels in {name} are of several classes: {self._listed(column)}. "
                f"Choose with --class NAME, or take them together with --class {ALL}."
            )
        elif column := next((each for each in _CLASS_COLUMNS if len(self._seen.get(each, ())) > 1), None):
            remarks.add(f"Took {self._listed(column)} as spellings of one class. --class NAME picks one.")

    def _listed(self, column: str) -> str:
        return some(f"{value[:25]} ({count:,})" for value, count in self._seen[column].most_common())


def _are_several(values: Counter[str] | None) -> bool:
    """`tre` and `trees` among `tree` are slips of the hand."""
    if not values:
        return False
    usual = values.most_common(1)[0][0]
    pairs = (sorted((usual, other), key=len) for other in values if other != usual)
    return not all(long[:-1] == short and len(short) > 2 and long.isalpha() for short, long in pairs)
