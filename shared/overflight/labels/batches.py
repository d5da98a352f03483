"""What the reader of any format hands on: some of a file's shapes, and what the file says of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import shapely
import shapely.affinity
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes

BATCH_ROWS = 50_000

# A file with this column holds marks. The name is short enough to survive being saved as a Shapefile.
SIGN = "ovf_marks"
MARK_COLUMNS = ("meaning", "form")


@dataclass(frozen=True)
class Batch:
    shapes: Shapes  # None where a row has none
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # of text, by names in lower case
    crs: str | None = None  # or PIXELS or MAP. None if the file does not say
    image: int | None = None  # its place in the list, if the file names it
    is_box: NDArray[np.bool_] | bool = False
    is_crowd: NDArray[np.bool_] | bool = False  # many things under one outline
    may_be_pixels: bool = False  # with no CRS
    are_cells: bool = False  # if they are pixels, they are a column and a row, and stand for that pixel's middle
    name: str = ""  # of the file

    @property
    def are_marks(self) -> bool:
        return SIGN in self.columns

    def rows(self, chosen: NDArray[Any]) -> Self:
        def of(values: Any) -> Any:
            return values[chosen] if isinstance(values, np.ndarray) else values

        columns = {name: of(values) for name, values in self.columns.items()}
        return replace(
            self, shapes=of(self.shapes), columns=columns, is_box=of(self.is_box), is_crowd=of(self.is_crowd)
        )

    def by_image(self, names: list[str], numbers: Mapping[str, int]) -> Iterator[Self]:
        """`names` has each row's image, and `numbers` those that are wanted."""
        rows: dict[str, list[int]] = {name: [] for name in numbers}
        for row, name in enumerate(names):
            if name in rows:
                rows[name].append(row)
        for name, own in rows.items():
            yield replace(self.rows(np.array(own, np.intp)), image=numbers[name])


def folded(name: str) -> str:
    """For comparing names. Windows ignores letter case, and macOS stores an accent apart from its letter."""
    return normalize("NFC", " ".join(name.split())).casefold()


def printable(text: str) -> str:
    return (text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)).strip()


def texts(values: Any) -> NDArray[Any]:
    """A column of whole numbers or of booleans comes as floats when any is missing."""

    def text(value: Any) -> str:
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        return "" if value is None else printable(str(value))

    return np.array([text(value) for value in values], object)


def boxes(corners: Any) -> Shapes:
    """From left, top, right and bottom."""
    return np.asarray(shapely.box(*np.reshape(corners, (-1, 4)).T))


def turned(box: shapely.Geometry, clockwise_deg: float) -> shapely.Geometry:
    """CVAT saves a rotated box as it was before, with the angle among its attributes."""
    return shapely.affinity.rotate(box, clockwise_deg) if clockwise_deg else box
