"""One pass over all labels: index them, check them against the imagery, and measure the things they mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.ground import Points
from overflight.imagery.raster import Raster
from overflight.labels.area import index_area, narrowed, touches
from overflight.labels.indexing import index_files, index_pixel_shapes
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


@dataclass(frozen=True)
class Survey:
    form: Form
    sizes: Sizes
    images: dict[int, Labelled]  # by their place in the list; those of which nothing is known are left out
    marks: dict[int, Points]  # where things are, in each image's pixels


class Given(NamedTuple):
    """What some label files hold."""

    layer: Layer | None = None
    mask: Mask | None = None
    complete: Layer | None = None  # if they say which ground is labelled
    form: Form | None = None  # None if they are empty and could have any
    name: str | None = None  # of a file that has things in it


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
    if found.form is None or found.sizes is None:
        raise LabelError(
            f"{sources.example} marks nothing, or everything, and so does any other label file of these images."
        )
    images = {}
    for number, (layer, mask, complete, *_) in found.images.items():
        own = narrowed(area, complete, rasters[number], folder / f"{number}-area.gpkg") if complete else area
        if own is None or touches(own, rasters[number]):
            images[number] = Labelled(layer=layer, mask=mask, area=own)
    if not images:
        within = f" within {area.name}" if area else ""
        raise LabelError(f"No ground{within} is marked as complete, in {sources.example} or any other label file.")
    return Survey(found.form, found.sizes, images, {number: found.marks[number] for number in images})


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
        if own or len(middles) or (touches(given.complete, raster) if given.complete else area):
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
