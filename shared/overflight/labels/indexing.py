"""Copying users' shapes, once, into a layer that is quick to read by window."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes, centres, is_on_earth, mended, moved, reproject
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import whole
from overflight.labels.batches import MARK_COLUMNS, SIGN, Batch
from overflight.labels.cleaning import Repeats, single
from overflight.labels.forms import Form
from overflight.labels.intake import Intake, refuse_without_pixels
from overflight.labels.marks import Meaning
from overflight.labels.placing import Places
from overflight.labels.reading import PIXELS
from overflight.labels.remarks import Event, Remarks, some
from overflight.labels.vectors import Layer, crs_optional

_CHANCE_REPEATS = 1 / 50  # two stems may round to one pixel, but seldom


class MarkLayer(Layer):
    """Marks of every meaning, in the order of their files."""

    def on(self, raster: Raster) -> tuple[Shapes, NDArray[np.str_]]:
        """The shapes that reach an image, whole and in its pixels, and their meanings."""
        grid, frame = raster.grid(), whole(raster.shape)
        shapes, meanings = self._stored(self._bbox(grid, frame), "meaning")
        shapes = shapely.transform(shapes, partial(self.to_grid, grid))
        is_placed = np.isfinite(shapely.bounds(shapes)).all(axis=1)
        shapes, meanings = mended(shapes[is_placed]), meanings[is_placed].astype(str)
        reaches = shapely.intersects(shapes, shapely.box(*frame.bounds))
        return shapes[reaches], meanings[reaches]


@dataclass
class Index:
    """One layer of single, valid shapes of the chosen class, in the CRS of the first, as batches are added to it."""

    path: Path
    intake: Intake
    forms: Counter[Form] = field(default_factory=Counter)  # of its things
    names: dict[Form, str] = field(default_factory=dict)  # of a file that has each
    crowds: Shapes = field(default_factory=lambda: shapely.empty(0))  # in pixels
    _files: dict[str, bool] = field(default_factory=dict)  # and whether each holds marks
    _stated: dict[bool, set[str]] = field(default_factory=lambda: {False: set(), True: set()})  # by things, or not
    _crs: list[str | None] = field(default_factory=list)  # once there are shapes
    _lines: str | None = None  # a file that has some
    _with_rows: str | None = None  # a GIS layer that has some
    _sum_of_y: float = 0
    _repeats: Repeats = field(default_factory=Repeats)

    def __post_init__(self) -> None:
        self._places = Places(self.intake.rasters)

    def add(self, batch: Batch) -> None:
        remarks, is_picked = self.intake.remarks, self.intake.classes.picked(batch)
        self._files[batch.name] = batch.are_marks
        if batch.are_marks:
            self._note_marks(batch)
        remarks.count(Event.OTHER_CLASS, (~is_picked).sum(), batch.name)
        shapes, rows = single(batch.shapes[is_picked], batch.name, remarks, batch.are_marks)
        if is_picked.any() and not (batch.are_marks or batch.may_be_pixels or batch.crs == PIXELS):
            self._with_rows = batch.name  # the others may list an empty image in a row with no shape
        batch = replace(batch.rows(np.flatnonzero(is_picked)[rows]), shapes=shapes)
        if len(shapes):
            batch = self._placed(batch)
            batch = self._things_among_marks(batch) if batch.are_marks else self._things(batch)
            is_point, is_box = shapely.get_dimensions(batch.shapes) == 0, np.asarray(batch.is_box)
            for form, are_it in {
                Form.POINTS: is_point,
                Form.BOXES: ~is_point & is_box,
                Form.POLYGONS: ~is_point & ~is_box,
            }.items():
                if are_it.any():
                    self.forms[form] += int(are_it.sum())
                    self.names.setdefault(form, batch.name)
            self._sum_of_y += float(centres(batch.shapes)[:, 1].sum())
            _append(batch.shapes, self.path)

    def finished(self) -> tuple[Layer, Layer | None]:
        """The things. Then, from files of marks, the ground that they call complete."""
        kinds = {are_marks: name for name, are_marks in self._files.items()}
        if len(kinds) > 1:
            raise LabelError(f"{kinds[True]} says which ground is complete, but {kinds[False]} does not. Keep one.")
        if self._lines and not self.forms:
            raise LabelError(f"{self._lines} holds lines, which enclose no ground. Labels are polygons or points.")
        if self._with_rows and not self.forms:  # which would teach that the image is all background
            raise LabelError(f"{self._with_rows} has rows, but the shape of each is missing, damaged or flat.")
        paths = [self.path, _marks_beside(self.path), self._ground] if True in kinds else [self.path]
        for path in (path for path in paths if not path.exists()):
            _append(shapely.empty(0), path, **({"meaning": np.empty(0, object)} if path in paths[1:2] else {}))
        first, *others = self._files or ["The layer"]
        name = first + (f" (like the {len(others)} beside it)" if others else "")
        crs = next(iter(self._crs), None)
        layer = Layer(path=self.path, name=name, crs=None if crs == PIXELS else crs, in_pixels=crs == PIXELS)
        if True in kinds:
            layer = layer.model_copy(update={"is_from_pixels": True})
            return layer, layer.model_copy(update={"path": self._ground})
        return layer.model_copy(update={"is_below_axis": self._sum_of_y < 0}), None

    def stated_form(self, name: str) -> Form | None:
        """Marks say their form themselves."""
        if len(self._stated[True]) > 1:
            raise LabelError(f"The labels must all have one form, but {name} has {some(sorted(self._stated[True]))}.")
        if (stated := min(self._stated[True] or self._stated[False], default=None)) is None:
            return None
        if stated not in list(Form) or any((form is Form.POINTS) != (stated == Form.POINTS) for form in self.forms):
            raise LabelError(f"{name} gives its form as {stated[:40]!r}, but holds {some(self.forms)}.")
        return Form(stated)

    @property
    def is_unread(self) -> bool:
        """Whether `--layer` passed over all that was offered, which is not the same as its being empty."""
        return bool(self.intake.reading.layers) and not self._files

    @property
    def _ground(self) -> Path:
        return self.path.with_stem(f"{self.path.stem}-complete")

    def _placed(self, batch: Batch) -> Batch:
        crs, shapes = self._places.crs_of(batch, self.intake.reading.crs, self.intake.remarks), batch.shapes
        if crs == PIXELS and not self.intake.is_own:
            raise LabelError(
                f"{batch.name} has no labels for these images: it is in pixels or lies on none, and names none, by its "
                "stem or in a column image_path. If it is in another CRS, give that with --labels-crs."
            )
        self._crs = self._crs or [crs]
        if (ours := self._crs[0]) != crs and PIXELS in (ours, crs):
            raise LabelError(f"{batch.name} and {next(iter(self._files))} must both be in pixels, or both on the map.")
        if crs == PIXELS:
            refuse_without_pixels(raster := self.intake.rasters[0], batch.name)
            shapes = moved(shapes, raster.from_file @ Affine.translation(*[0.5 * batch.are_cells] * 2))
        elif ours and crs and ours != crs and is_on_earth(ours) and is_on_earth(crs):
            shapes = shapely.transform(shapes, partial(reproject, source=crs, destination=ours))
        return replace(batch, shapes=shapes, crs=crs)

    def _things(self, batch: Batch) -> Batch:
        remarks, is_line = self.intake.remarks, shapely.get_dimensions(batch.shapes) == 1
        is_crowd, is_repeat = np.broadcast_to(batch.is_crowd, is_line.shape), self._repeats.among(batch.shapes)
        if batch.are_cells and batch.crs == PIXELS and is_repeat.mean() <= _CHANCE_REPEATS:
            remarks.count(Event.SAME_PIXEL, is_repeat.sum(), batch.name)
            is_repeat[:] = False
        for event, are_it in {Event.LINE: is_line, Event.CROWD: is_crowd, Event.DUPLICATE: is_repeat}.items():
            remarks.count(event, are_it.sum(), batch.name)
        self._lines = batch.name if is_line.any() else self._lines
        self.crowds = np.append(self.crowds, batch.shapes[is_crowd])
        return batch.rows(~(is_line | is_crowd | is_repeat))

    def _note_marks(self, batch: Batch) -> None:
        if absent := set(MARK_COLUMNS) - set(batch.columns):
            raise LabelError(f"{batch.name} has Overflight's column {SIGN}, but has lost its column {min(absent)}.")
        meanings = batch.columns["meaning"]
        if strange := set(meanings.tolist()) - set(Meaning):
            raise LabelError(
                f"{batch.name} has a shape whose meaning is {strange.pop()[:40]!r}, not {' or '.join(Meaning)}."
            )
        dimensions = shapely.get_dimensions(batch.shapes)
        if np.isin(dimensions[meanings == Meaning.COMPLETE.value], (0, 1)).any():
            raise LabelError(
                f"{batch.name} calls a point or a line {Meaning.COMPLETE}, but only a polygon encloses ground."
            )
        self._stated[bool((meanings == Meaning.YES.value).any())] |= set(batch.columns["form"].tolist()) - {""}

    def _things_among_marks(self, batch: Batch) -> Batch:
        meanings = batch.columns["meaning"]
        _append(batch.shapes, _marks_beside(self.path), meaning=meanings)
        _append(batch.shapes[meanings == Meaning.COMPLETE.value], self._ground)
        things = batch.rows(meanings == Meaning.YES.value)
        if (shapely.get_dimensions(things.shapes) == 1).any():
            raise LabelError(f"{batch.name} holds lines, which enclose no ground. Labels are polygons or points.")
        return things


def marks_with(things: Layer) -> MarkLayer:
    """All the marks of the files whose `Index` has this layer and some `complete`."""
    return MarkLayer(**dict(things) | {"path": _marks_beside(things.path)})


def _marks_beside(copy: Path) -> Path:
    return copy.with_stem(f"{copy.stem}-marks")


def index_pixel_shapes(shapes: Shapes, name: str, copy: Path) -> Layer:
    _append(single(shapes, name, Remarks())[0], copy)
    return Layer(path=copy, name=name, in_pixels=True)


def _append(shapes: Shapes, copy: Path, **columns: NDArray[Any]) -> None:
    """The CRS is the `Layer`'s to know."""
    with crs_optional():
        wkb, values = shapely.to_wkb(shapes), list(columns.values())
        pyogrio.raw.write(
            copy, wkb, values, list(columns), driver="GPKG", geometry_type="Unknown", append=copy.exists()
        )
