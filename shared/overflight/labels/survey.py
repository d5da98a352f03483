"""One pass over all labels: index them, check them against the imagery, and measure the things they mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.ground import Points
from overflight.imagery.raster import Raster
from overflight.labels.area import index_area, touches
from overflight.labels.indexing import index_files, index_pixel_shapes
from overflight.labels.masks import MASK_ENDINGS, Mask, index_mask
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
    area: Layer | None
    images: dict[int, Labelled]  # by their place in the list; those of which nothing is known are left out
    marks: dict[int, Points]  # where things are, in each image's pixels


_PIXEL_READERS = {".xml": (read_boxes, Form.BOXES), ".csv": (read_points, Form.POINTS)}


def survey(rasters: list[Raster], sources: Sources, area_file: File | None, is_countable: bool, folder: Path) -> Survey:
    """An image counts as labelled if it has a file of its own, if shared labels reach it, or if the area does."""
    area, ruler = index_area(area_file, rasters, folder), Ruler()
    shared, forms = _index_vectors(sources.shared, folder / "shared.gpkg") if sources.shared else (None, {})
    images, marks = {}, {}
    for number, raster in enumerate(rasters):
        own = sources.own.get(raster.stem)
        if area and not touches(area, raster):
            continue
        if own and own.path.suffix.lower() in MASK_ENDINGS:
            mask, facts = index_mask(own, raster, folder / f"{number}.tif")
            ruler.add_regions(facts.area_px, facts.perimeter_px, raster)
            images[number], marks[number] = Labelled(mask=mask, area=area), facts.marks
            forms[Form.MASKS] = own.path.name
            continue
        layer, its_forms = _index_own(own, raster, folder / f"{number}.gpkg") if own else (shared, forms)
        if layer is None:
            continue
        middles = ruler.add_layer(layer, raster, Form.POINTS in its_forms, is_countable)
        if own and its_forms and not len(middles):
            raise covers_none(layer, [raster])
        if own or area or len(middles):
            images[number], marks[number] = Labelled(layer=layer, area=area), middles
            forms |= its_forms

    if len(forms) > 1:
        mixed = " and ".join(f"{form} in {name}" for form, name in sorted(forms.items()))
        raise LabelError(f"The labels must all have one form, but there are {mixed}.")
    sizes, example = ruler.sizes(), [*sources.own.values(), *sources.shared][0].path
    if sizes is None and shared and forms:
        raise covers_none(shared, rasters)
    if sizes is None:
        raise LabelError(f"{example} marks nothing, or everything, and so does any other label file of these images.")
    if sizes.typical_m < min(raster.resolution_m for raster in rasters):
        raise LabelError(
            f"The labels in {example} are less than a pixel in size or apart. Are they in degrees, or another "
            f"unit than {rasters[0].name}?"
        )
    return Survey(next(iter(forms)), sizes, area, images, marks)


def _index_own(file: File, raster: Raster, copy: Path) -> tuple[Layer, dict[Form, str]]:
    if file.path.suffix.lower() not in _PIXEL_READERS:
        return _index_vectors([file], copy)
    reader, form = _PIXEL_READERS[file.path.suffix.lower()]
    shapes = reader(file.unchanged(), raster)
    return index_pixel_shapes(shapes, file.path.name, copy), {form: file.path.name} if len(shapes) else {}


def _index_vectors(files: Sequence[File], copy: Path) -> tuple[Layer, dict[Form, str]]:
    """The layer, and the forms in it, each with a file that has it."""
    layer, dimensions = index_files([file.unchanged() for file in files], copy)
    if 1 in dimensions:
        raise LabelError(f"{dimensions[1]} holds lines, which enclose no ground. Labels are polygons or points.")
    return layer, {Form.POLYGONS if dimension else Form.POINTS: name for dimension, name in dimensions.items()}
