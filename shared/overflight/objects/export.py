"""The formats in which objects leave, and what is said of each object."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.raster import Grid, Raster
from overflight.labels.forms import Form
from overflight.learning.model import Model
from overflight.objects import solids
from overflight.objects.layer import HEIGHTS, Objects
from overflight.writers import WRITERS, Table, Writer

MASK, PROBABILITY = "mask", "probability"


class Columns(Data):
    """What is said of each object, beside its outline."""

    with_diameter: bool
    with_heights: bool
    with_region: bool = False
    with_source: bool = Field(default=False, exclude=True)  # chosen for each export, so it is never stored

    @classmethod
    def for_model(cls, model: Model) -> Self:
        target = model.target
        with_diameter = target.is_round and model.about.form is not Form.POINTS
        return cls(with_diameter=with_diameter, with_heights=target.has_heights, with_region=not target.is_countable)

    def of(self, objects: Objects, areas_m2: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """Those that follow from the object alone."""
        columns: dict[str, NDArray[Any]] = {"score": objects.scores.round(4), "area_m2": areas_m2.round(4)}
        if self.with_diameter:
            columns["diameter_m"] = (2 * np.sqrt(areas_m2 / np.pi)).round(3)
        if self.with_heights:  # NaN is written as NULL
            columns |= dict(zip(HEIGHTS, objects.heights_or_nan_m.T.round(2).copy(), strict=True))
        if self.with_source:
            by_person = np.zeros(len(objects), bool) if objects.by_person is None else objects.by_person
            columns["source"] = np.where(by_person, "person", "model").astype(object)
        return columns


class Format(NamedTuple):
    title: str  # for people
    endings: Callable[[Raster], tuple[str, ...]]  # of its files for an image, the main one first
    convert: Callable[[Table, Grid, Path], None] | None = None  # None for the GeoPackage itself, and for planes
    only_roofs: bool = False
    reads_image: bool = False

    def main_file(self, raster: Raster, folder: Path) -> Path:
        return folder / f"objects.{self.endings(raster)[0]}"


def _one_file(ending: str) -> Callable[[Raster], tuple[str, ...]]:
    return lambda raster: (ending,)


def _layer(writer: Writer) -> Format:
    return Format(writer.title, writer.endings, lambda table, grid, path: writer.write(table, path))


FORMATS = {
    **{name: _layer(writer) for name, writer in WRITERS.items()},
    "gpkg": _layer(WRITERS["gpkg"])._replace(convert=None),
    "cityjson": Format("3D buildings (CityJSON)", _one_file("city.json"), solids.write_cityjson, only_roofs=True),
    "gltf": Format("3D buildings (glTF)", _one_file("glb"), solids.write_gltf, only_roofs=True),
    "wireframe": Format(
        "Wire-frame picture (PNG)",
        _one_file("wireframe.png"),
        solids.write_wireframe,
        only_roofs=True,
        reads_image=True,
    ),
    MASK: Format("Mask (GeoTIFF)", _one_file("mask.tif"), reads_image=True),
    PROBABILITY: Format("Probabilities (GeoTIFF)", _one_file("probability.tif"), reads_image=True),
}
_OTHER_NAMES = {
    "geopackage": "gpkg",
    "shapefile": "shp",
    "geoparquet": "parquet",
    "flatgeobuf": "fgb",
    "probabilities": PROBABILITY,
}


def formats_named(typed: str | Iterable[str]) -> tuple[str, ...]:
    """From names as they were typed, each once."""
    words = " ".join([typed] if isinstance(typed, str) else typed).lower().replace(",", " ").split()
    names = tuple(dict.fromkeys(_OTHER_NAMES.get(word, word) for word in words))
    if unknown := [name for name in names or ["nothing"] if name not in FORMATS]:
        raise InputError(f"--format is one of {', '.join(FORMATS)}, not {', '.join(unknown)}.")
    return names
