"""A labelled set on disk: `set.json`, and `train/` and `test/`, each with `images/` and `labels/`."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from overflight.errors import InputError
from overflight.imagery.raster import Raster


class _Facts(BaseModel):
    target: str
    resolution_m: float | None = None  # for images with no georeferencing


class LabelledSet(NamedTuple):
    folder: Path
    target: str
    resolution_m: float | None
    images: dict[str, list[Raster]] | None = None  # by split, if they lie elsewhere than in the folder

    def part(self, split: str) -> tuple[Path | list[Raster], Path]:
        """The images and the labels."""
        return self.images[split] if self.images else self.folder / split / "images", self.folder / split / "labels"


GivenSet = str | PathLike[str] | LabelledSet


def open_set(given: GivenSet) -> LabelledSet:
    if isinstance(given, LabelledSet):
        return given
    folder = Path(given)
    for name in ("set.json", "train/images", "train/labels", "test/images", "test/labels"):
        if not (folder / name).exists():
            raise InputError(
                f"{folder} has no {name}. A set has set.json, and images/ and labels/ in train/ and test/."
            )
    try:
        facts = _Facts.model_validate_json((folder / "set.json").read_text("utf-8-sig"))
    except (OSError, UnicodeError, ValidationError) as cause:
        example = '{"target": "roofs", "resolution_m": 0.3}'
        raise InputError(f"{folder / 'set.json'} cannot be read. It is UTF-8 JSON such as {example}.") from cause
    return LabelledSet(folder.absolute(), facts.target, facts.resolution_m)
