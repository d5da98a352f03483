"""One pass over all labels: index them, check them against the imagery, and measure the things they mark."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.ground import Points
from overflight.imagery.raster import Raster
from overflight.labels.area import ground_in, index_area, narrowed, polygons_in, touches
from overflight.labels.indexing import MarkLayer, index_files, index_pixel_shapes, marks_with
from overflight.labels.marks import Meaning
from overflight.labels.masks import MASK_ENDINGS, Mask, draw_mask, index_mask
from overflight.labels.points import read_points
from overflight.labels.sizes import Ruler, Sizes
from overflight.labels.sources import Sources
from overflight.labels.vectors import Layer, covers_none
from overflight.labels.voc import read_boxes


class Form(StrEnum):
    POLYGONS = "polygons"
    BOXES = "boxes"
    POINTS = "points"
    MASKS = "masks"


class Labelled(Data):
    """The labels of one image."""

    layer: Layer | None = None
    mask: Mask | None = None
    area: Layer | None = None
    is_complete: bool = True  # by their form. Bare shapes do not say which ground was looked at


@dataclass(frozen=True)
class Survey:
    form: Form
    sizes: Sizes
    images: dict[int, Labelled]  # by their place in the list; those of which nothing is known are left out
    marks: dict[int, Points]  # where things are, in each image's pixels
    # The images with ground that was called empty, and that in their area too. It teaches, but it makes no fair
    # score, since nothing on it can be missed.
    with_background: dict[int, Labelled] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()  # sentences on what was clipped, mended, dropped or assumed


class Given(NamedTuple):
    """What some label files hold."""

    layer: Layer | None = None
    mask: Mask | None = None
    complete: Layer | None = None  # if they say which ground is labelled
    form: Form | None = None  # None if they are empty and could have any
    name: str | None = None  # of a file that has things in it

    @property
    def marks(self) -> MarkLayer | None:
        return marks_with(self.layer) if self.layer and self.complete else None


@dataclass(frozen=True)
class Gathered:
    form: Form | None  # None if there are no things
    sizes: Sizes | None
    images: dict[int, Given]
    marks: dict[int, Points]


_PIXEL_READERS = {".xml": (read_boxes, Form.BOXES), ".csv": (read_points, Form.POINTS)}


def survey(rasters: list[Raster], sources: Sources, area_file: File | None, is_countable: bool, folder: Path) -> Survey:
    """The labels, as training and scoring need them: with some things, on ground that is known."""
    area = index_area(area_file, rasters, folder)
    found = gather(rasters, sources, area, is_countable, folder)
    if found.images and not any(
        each.complete is None or touches(each.complete, rasters[n]) for n, each in found.images.items()
    ):
        raise _nothing_complete(sources, area)
    if found.form is None or found.sizes is None:
        raise LabelError(
            f"{sources.example} marks nothing, or everything, and so does any other label file of these images."
        )
    images, with_background = {}, {}
    for number, given in found.images.items():
        own, wider = _known(given, area, rasters[number], found.sizes, folder / f"{number}-area.gpkg")
        if own is None or touches(own, rasters[number]):
            is_complete = bool(area or given.mask or given.complete or rasters[number].stem in sources.own)
            images[number] = Labelled(layer=given.layer, mask=given.mask, area=own, is_complete=is_complete)
        if wider and touches(wider, rasters[number]):
            with_background[number] = Labelled(layer=given.layer, mask=given.mask, area=wider)
    if not images:
        raise _nothing_complete(sources, area)
    marks = {number: found.marks[number] for number in images | with_background}
    return Survey(found.form, found.sizes, images, marks, with_background)


def _nothing_complete(sources: Sources, area: Layer | None) -> LabelError:
    within = f" within {area.name}" if area else ""
    return LabelError(
        f"No ground{within} is marked as complete, in {sources.example.name} or any other label file. "
        "Training and scoring need some: label everything in an area, and mark it as complete."
    )


def _known(
    given: Given, area: Layer | None, raster: Raster, sizes: Sizes, copy: Path
) -> tuple[Layer | None, Layer | None]:
    """An image's known ground, or None for all of it. Then, if some was called empty, the two together.

    Ground that is badly outlined or unsure is unknown, but for what a yes or a no says of it.
    """
    if given.complete is None or given.marks is None:
        return area, None
    shapes, meanings = given.marks.on(raster)
    if np.isin(meanings, (Meaning.YES, Meaning.COMPLETE)).all():
        return narrowed(area, given.complete, raster, copy), None
    is_point = shapely.area(shapes) == 0
    shapes[is_point] = shapely.buffer(shapes[is_point], sizes.typical_m / raster.resolution_m / 2)

    def under(among: NDArray[np.bool_] | slice, *wanted: Meaning) -> shapely.Geometry:
        return shapely.disjoint_subset_union_all(shapes[among][np.isin(meanings[among], wanted)])

    every, within = slice(None), ground_in(area, raster)
    unclear, empty = under(every, Meaning.ROUGH, Meaning.UNSURE), under(every, Meaning.NO, Meaning.ERASED)
    shapely.prepare(unclear)
    unclear -= under(shapely.intersects(unclear, shapes), Meaning.YES, Meaning.NO, Meaning.ERASED)
    known = polygons_in((under(every, Meaning.COMPLETE) - unclear) & within)
    own = index_pixel_shapes(known, given.complete.name, copy)
    if empty.is_empty:
        return own, None
    both = polygons_in(shapely.multipolygons(known) | shapely.multipolygons(polygons_in(empty & within)))
    return own, index_pixel_shapes(both, given.complete.name, copy.with_stem(f"{copy.stem}-background"))


def gather(rasters: list[Raster], sources: Sources, area: Layer | None, is_countable: bool, folder: Path) -> Gathered:
    """An image counts as labelled if it has a file of its own, if shared labels reach it, or if the area does."""
    shared = _index_vectors(sources.shared, folder / "shared.gpkg") if sources.shared else None
    ruler, images, marks = Ruler(), {}, {}
    for number, raster in enumerate(rasters):
        own, copy = sources.own.get(raster.stem), folder / f"{number}.gpkg"
        if area and not touches(area, raster):
            continue
        if own and own.path.suffix.lower() in MASK_ENDINGS:
            given, mask_file = Given(form=Form.MASKS, name=own.path.name), own
        elif indexed := _index_own(own, raster, copy) if own else shared:
            given, mask_file = indexed, None
        else:
            continue
        if given.layer and given.form is Form.MASKS and given.name and touches(given.layer, raster):
            mask_file = draw_mask(given.layer, raster, folder / f"{number}-drawn.tif")
        if mask_file:
            mask, facts = index_mask(mask_file, raster, copy.with_suffix(".tif"))
            ruler.add_regions(facts.area_px, facts.perimeter_px, raster)
            images[number], marks[number] = given._replace(mask=mask), facts.marks
            continue
        assert given.layer is not None
        middles = ruler.add_layer(given.layer, raster, given.form is Form.POINTS, is_countable)
        if own and given.name and not len(middles):
            raise covers_none(given.layer, [raster])
        if own or len(middles) or (touches(given.marks, raster) if given.marks else area):
            images[number], marks[number] = given, middles

    form, sizes = (
        _one_form({each.form: each.name for each in images.values() if each.form and each.name}),
        ruler.sizes(),
    )
    if sizes is None and shared and shared.layer and shared.name and not (shared.complete and images):
        raise covers_none(shared.layer, rasters)
    if sizes and sizes.typical_m < min(raster.resolution_m for raster in rasters):
        raise LabelError(
            f"The labels in {sources.example} are less than a pixel in size or apart. Are they in degrees, or another "
            f"unit than {rasters[0].name}?"
        )
    return Gathered(form, sizes, images, marks)


def _one_form(forms: dict[Form, str]) -> Form | None:
    if len(forms) > 1:
        mixed = " and ".join(f"{form} in {name}" for form, name in sorted(forms.items()))
        raise LabelError(f"The labels must all have one form, but there are {mixed}.")
    return next(iter(forms), None)


def _index_own(file: File, raster: Raster, copy: Path) -> Given:
    if file.path.suffix.lower() not in _PIXEL_READERS:
        return _index_vectors([file], copy)
    reader, form = _PIXEL_READERS[file.path.suffix.lower()]
    shapes, name = reader(file.unchanged(), raster), file.path.name
    return Given(index_pixel_shapes(shapes, name, copy), form=form, name=name if len(shapes) else None)


def _index_vectors(files: Sequence[File], copy: Path) -> Given:
    layer, dimensions, complete, stated = index_files([file.unchanged() for file in files], copy)
    if 1 in dimensions:
        raise LabelError(f"{dimensions[1]} holds lines, which enclose no ground. Labels are polygons or points.")
    form = _one_form({Form.POLYGONS if dimension else Form.POINTS: name for dimension, name in dimensions.items()})
    if stated and (stated not in list(Form) or (form and (form is Form.POINTS) != (stated == Form.POINTS))):
        raise LabelError(f"{layer.name} gives its form as {stated!r}, but holds {form or 'nothing of that name'}.")
    return Given(layer, None, complete, Form(stated) if stated else form, next(iter(dimensions.values()), None))
