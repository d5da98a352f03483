"""What the readers of one run's files share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

from overflight.errors import LabelError
from overflight.imagery.raster import Raster
from overflight.labels.batches import folded
from overflight.labels.classes import Classes
from overflight.labels.reading import ALL, LabelReading
from overflight.labels.remarks import Event, Remarks, some


@dataclass
class Totals:
    shapes: int = 0
    vertices: int = 0
    layers: set[str] = field(default_factory=set)  # all that were seen


@dataclass
class Intake:
    """`replace(intake, rasters=[raster], is_own=True)` reads one image's own file."""

    rasters: Sequence[Raster]
    reading: LabelReading
    scratch: Path
    classes: Classes
    class_names: Mapping[str, str] = field(default_factory=dict)  # by id, for YOLO
    is_own: bool = False
    layer_flag: str = "--layer"
    remarks: Remarks = field(default_factory=Remarks)
    totals: Totals = field(default_factory=Totals)

    def images_among(self, names: Iterable[str], path: Path) -> dict[str, int]:
        """The images that a file lists and that were given, each with its place in `rasters`.

        Files name images by the paths of another machine, and often with the ending that they had there.
        """
        listed = list(dict.fromkeys(names))
        if self.is_own and len(listed) == 1 and folded(path.name).startswith(f"{folded(self.rasters[0].stem)}."):
            return {listed[0]: 0}
        claims: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for name in listed:
            parts = PureWindowsPath(folded(name)).parts or ("",)  # takes both kinds of slash
            keys = parts[-1], re.sub(r"\.[a-z]\w{1,3}$", "", parts[-1])
            numbers = next((self._by_name[key] for key in keys if key in self._by_name), ())
            if fits := [(_fit(parts, self.rasters[number]), number) for number in numbers]:
                fit, number = _best(fits, f"{path} lists {name[:80]!r}, which could be either of two images.")
                claims[number].append((fit, name))
        found = {}
        for number, own in claims.items():
            rivals = some(name for _, name in own)
            found[_best(own, f"{path} lists {rivals}, and each could be {self.rasters[number].name}.")[1]] = number
        if listed and not found and self.is_own:
            raise LabelError(f"{path} does not list {self.rasters[0].name}. It lists {some(listed)}.")
        self.remarks.count(Event.UNMATCHED, len(listed) - len(found), path.name)
        return found

    def refuse_other_size(self, image: int, rows: float, cols: float, path: Path) -> None:
        raster = self.rasters[image]
        refuse_without_pixels(raster, path)
        if rows and cols and (rows, cols) != raster.file_shape:  # some tools write zeros
            turned = " Was it drawn before the photo's rotation?" if (cols, rows) == raster.file_shape else ""
            raise LabelError(
                f"{path} was drawn on an image of {cols:g} x {rows:g} pixels, "
                f"but {raster.name} has {raster.file_shape[1]} x {raster.file_shape[0]}.{turned}"
            )

    def refuse_absent_layers(self, name: object) -> None:
        """When all files have been read, since each Shapefile is a layer."""
        seen = {ALL, *map(folded, self.totals.layers)}
        if absent := [layer for layer in self.reading.layers if folded(layer) not in seen]:
            raise LabelError(
                f"{name} has no layer {absent[0]!r} for {self.layer_flag}. It has: {some(sorted(self.totals.layers))}."
            )

    def only_image(self, path: Path) -> Raster:
        """For a format that holds one image's pixels, and does not say whose."""
        if not self.is_own:
            raise LabelError(f"{path} has no labels for these images: it lacks the stem of {self.rasters[0].name}.")
        return self.rasters[0]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, raster in enumerate(self.rasters):
            for name in set(map(folded, (raster.stem, raster.file.path.name, raster.file.path.stem))):
                numbers[name].append(number)
        return dict(numbers)


def refuse_without_pixels(raster: Raster, name: object) -> None:
    if not raster.has_own_pixels:
        raise LabelError(
            f"{name} counts a file's pixels, but {raster.name} is a mosaic or is warped by control points. "
            "Give labels in map coordinates, or leave out --mosaic."
        )


def _fit(parts: Sequence[str], raster: Raster) -> int:
    """How many folders, and whether the ending, a listed path shares with an image's."""
    name, *folders = (folded(part) for part in reversed(raster.file.path.parts))
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(folders, reversed(parts[:-1]), strict=False))
    return 2 * len(list(shared)) + (name == parts[-1])


def _best(fits: list[tuple[int, Any]], refusal: str) -> tuple[int, Any]:
    first, *others = sorted(fits, reverse=True)
    if others and others[0][0] == first[0]:
        raise LabelError(f"{refusal} Give the images different names.")
    return first
