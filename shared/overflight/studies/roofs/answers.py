"""A file of labelers' answers: polygons with the columns `labeler`, `answer`, and perhaps `sitting` and `image`."""

import warnings
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes, centres
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import whole
from overflight.labels.batches import texts
from overflight.labels.formats import GDAL_ENDINGS
from overflight.labels.vectors import Layer
from overflight.roofs.plane import Floats, Indexes
from overflight.studies.roofs.tiles import grid_of

UNANSWERED = -1
_SPELLINGS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "roof", "rooftop", "positive", "accept"), 1),
    **dict.fromkeys(("no", "n", "false", "f", "0", "nonroof", "notroof", "notaroof", "negative", "reject"), 0),
}


class Sitting(NamedTuple):
    labeler: str
    name: str  # empty if the file gives none

    def __str__(self) -> str:
        return f"{self.labeler} (sitting {self.name})" if self.name else self.labeler


@dataclass(frozen=True)
class Answers:
    image: Indexes  # of each candidate
    corners: Floats  # of its least rectangle, in the image's pixels at the grouping's resolution
    sittings: list[Sitting]
    answers: NDArray[np.int8]  # candidates, sittings: 1, 0 or UNANSWERED
    unsure: Counter[str]  # by spelling
    replaced: int  # by a later answer in the same sitting


def read_answers(path: Path, rasters: list[Raster]) -> Answers:
    """Rows with the same outline in the same image are one candidate."""
    layer, outlines, columns = _read(path)
    images, corners = _placed(layer, outlines, columns.get("image", [""] * len(outlines)), rasters)
    keys = zip(images.tolist(), shapely.to_wkb(shapely.normalize(outlines), output_dimension=2), strict=True)
    sittings = map(Sitting, columns["labeler"], columns.get("sitting", [""] * len(outlines)))
    first_rows: dict[tuple[int, bytes], int] = {}
    given: dict[tuple[int, Sitting], int] = {}
    unsure: Counter[str] = Counter()
    for row, (key, sitting, spelling) in enumerate(zip(keys, sittings, columns["answer"], strict=True)):
        answer = _SPELLINGS.get(spelling.lower().translate(dict.fromkeys(b" _-")) if spelling != "-1" else "")
        if answer is None:
            unsure[spelling] += 1
        else:
            given[first_rows.setdefault(key, row), sitting] = answer
    if not given:
        raise LabelError(f"No answer in {path} is yes or no. The commonest is {unsure.most_common(1)[0][0]!r}.")
    rows = list(first_rows.values())
    row_of = {row: number for number, row in enumerate(rows)}
    column_of = {sitting: number for number, sitting in enumerate(sorted({sitting for _, sitting in given}))}
    answers = np.full((len(rows), len(column_of)), UNANSWERED, np.int8)
    for (row, sitting), answer in given.items():
        answers[row_of[row], column_of[sitting]] = answer
    replaced = len(outlines) - unsure.total() - len(given)
    return Answers(images[rows], corners[rows], list(column_of), answers, unsure, replaced)


def _read(path: Path) -> tuple[Layer, Shapes, dict[str, list[str]]]:
    if path.suffix.lower() not in GDAL_ENDINGS:
        raise LabelError(f"{path} is not a kind of answers file: those end in {', '.join(GDAL_ENDINGS)}.")
    try:
        with warnings.catch_warnings(action="ignore"):  # GDAL's remarks on columns of mixed types
            layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
            if len(layers) != 1:
                raise LabelError(f"{path} must have one layer of polygons, but has {len(layers)}. Export one.")
            # Or GDAL would take a name such as 2024/05/01 for a date, and write it anew.
            options = {"DATE_AS_STRING": "YES"} if path.suffix.lower().endswith("json") else {}
            about, _, wkb, values = pyogrio.raw.read(path, layer=layers[0], datetime_as_string=True, **options)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError) as cause:
        raise LabelError(f"{path} cannot be read as a layer of answers: {str(cause).split(';')[0]}") from cause
    if not len(wkb):
        raise LabelError(f"{path} holds no answers.")
    columns = {name.strip().lower(): texts(own).tolist() for name, own in zip(about["fields"], values, strict=True)}
    for name in ("labeler", "answer"):
        if name not in columns:
            raise LabelError(f"{path} has no column {name!r}. Its columns are: {', '.join(columns) or 'none'}.")
    if "" in columns["labeler"]:
        raise LabelError(f"Row {columns['labeler'].index('') + 1} of {path} names no labeler.")
    outlines = shapely.from_wkb(wkb, on_invalid="fix")
    outlines = np.where(shapely.get_num_geometries(outlines) == 1, shapely.get_geometry(outlines, 0), outlines)
    is_sound = (shapely.get_dimensions(outlines) == 2) & np.isfinite(shapely.bounds(outlines)).all(axis=1)
    is_sound[is_sound] = shapely.area(shapely.convex_hull(outlines[is_sound])) > 0
    if not is_sound.all():
        raise LabelError(f"Row {is_sound.argmin() + 1} of {path} has no polygon. Each answer needs its outline.")
    is_below_axis = bool(centres(outlines)[:, 1].mean() < 0)
    return Layer(path=path, name=path.name, crs=about["crs"], is_below_axis=is_below_axis), outlines, columns


def _placed(layer: Layer, outlines: Shapes, names: list[str], rasters: list[Raster]) -> tuple[Indexes, Floats]:
    """An outline that names no image belongs to the first that holds its middle."""
    numbers = {name: n for n, raster in enumerate(rasters) for name in (raster.stem, raster.name)} | {"": -1}
    names = [PureWindowsPath(name).name for name in names]  # takes both kinds of slash
    if unknown := sorted(set(names) - numbers.keys()):
        raise LabelError(f"{layer.name} names the image {unknown[0]!r}, which is not among the --images.")
    wanted = np.array([numbers[name] for name in names])
    if len(rasters) > 1 and (wanted < 0).any() and (unplaced := [each for each in rasters if each.to_map.is_identity]):
        raise LabelError(f"{unplaced[0].name} has no georeferencing, so each row of {layer.name} needs an `image`.")
    images, corners = np.full(len(outlines), -1), np.zeros((len(outlines), 4, 2))
    for number, raster in enumerate(rasters):
        grid, rows = grid_of(raster), np.flatnonzero((images < 0) & np.isin(wanted, (number, -1)))
        shapes = shapely.transform(outlines[rows], partial(layer.to_grid, grid))
        with np.errstate(invalid="ignore"):
            is_here = whole(grid.shape).holds(centres(shapes))
        images[rows[is_here]] = number
        corners[rows[is_here]] = shapely.get_coordinates(shapely.oriented_envelope(shapes[is_here])).reshape(-1, 5, 2)[
            :, :4
        ]
    if (images < 0).any():
        raise LabelError(
            f"{(images < 0).sum()} of the {len(images)} outlines in {layer.name} lie outside their images, first that "
            f"of row {images.argmin() + 1}. Are these the images that were labelled, and is the file's CRS right?"
        )
    return images, corners
