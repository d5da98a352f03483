"""All of a study's candidates, as columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overflight.files import Data
from overflight.imagery.raster import Raster
from overflight.plans.plan import Json, Results
from overflight.roofs.plane import Floats, Indexes, Mask

STAGE = "table"


class Image(Data):
    raster: Raster
    split: str = ""
    buildings: int = 0  # that are labelled
    found: int = 0  # of those, with a candidate at IoU 0.5
    candidates: int = 0
    roofs: int = 0  # of those, with a building at IoU 0.5

    @property
    def name(self) -> str:
        return f"{self.split}/{self.raster.stem}" if self.split else self.raster.stem


@dataclass(frozen=True)
class Table:
    images: list[Image]
    folder: Path

    def column(self, name: str) -> NDArray[Any]:
        """Mapped, so that a unit reads only the rows that it uses."""
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    @property
    def features(self) -> Floats:
        return self.column("features")

    @property
    def is_roof(self) -> Mask:
        return self.column("is_roof")

    @property
    def corners(self) -> Floats:
        """In the pixels of each image at the grouping's resolution."""
        return self.column("corners")

    @property
    def image(self) -> Indexes:
        return self.column("image")

    def rows_of(self, images: Iterable[int]) -> Indexes:
        return np.flatnonzero(np.isin(self.image, list(images)))

    def rows_in(self, split: str) -> Indexes:
        return self.rows_of(number for number, image in enumerate(self.images) if image.split == split)


def join_columns(folder: Path, parts: Sequence[Path], images: list[Image], **more: NDArray[Any]) -> Json:
    """The work of the stage `table`: each part is a file of columns."""
    loaded = []
    for part in parts:
        with np.load(part) as columns:
            loaded.append(dict(columns))
    for name, column in ({name: np.concatenate([each[name] for each in loaded]) for name in loaded[0]} | more).items():
        np.save(folder / f"{name}.npy", column)
    return {"images": [image.model_dump(mode="json") for image in images]}


def table_of(results: Results) -> Table:
    return Table([Image.model_validate(image) for image in results.value(STAGE)["images"]], results.folder(STAGE))
