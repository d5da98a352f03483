"""One pass over all labels: index them, check them against the imagery, and measure the things they mark."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.ground import Points
from overflight.imagery.raster import Raster
from overflight.labels.area import index_area, touches
from overflight.labels.masks import MASK_ENDINGS, Mask, index_mask
from overflight.labels.points import read_points
from overflight.labels.sources import Sources
from overflight.labels.vectors import Layer, covers_none, index_file, index_pixel_shapes
from overflight.labels.voc import read_boxes

POINT_REACH_M = 6.0  # how far a found tree may lie from its point (Ventura et al. 2024)


class Form(StrEnum):
    POLYGONS = "polygons"
    BOXES = "boxes"
    POINTS = "points"
    MASKS = "masks"


class Labelled(Data):
    """The labels of one image."""

    layers: tuple[Layer, ...] = ()
    mask: Mask | None = None
    area: Layer | None = None


class Sizes(Data):
    """Of the labelled things. For points, whose extent is unknown, it is the room that each one has."""

    typical_m: float
    large_m: float  # the longer side of all but the largest hundredth


@dataclass(frozen=True)
class Survey:
    form: Form
    sizes: Sizes
    area: Layer | None
    images: dict[int, Labelled]  # by their place in the list; those of which nothing is known are left out
    marks: dict[int, Points]  # where things are, in each image's pixels


_PIXEL_READERS = {".xml": (read_boxes, Form.BOXES), ".csv": (read_points, Form.POINTS)}


@dataclass
class _Indexer:
    folder: Path
    forms: dict[Form, str] = field(default_factory=dict)  # each with a file that has it
    layers: dict[File, tuple[Layer, bool]] = field(default_factory=dict)
    extents_m: list[NDArray[np.float64]] = field(default_factory=list)
    mask_area_m2: float = 0
    mask_perimeter_m: float = 0

    def mask(self, file: File, raster: Raster) -> tuple[Mask, Points]:
        mask, facts = index_mask(file, raster, self.folder / f"{raster.stem}.tif")
        self.forms[Form.MASKS] = file.path.name
        self.mask_area_m2 += facts.area_px * raster.resolution_m**2
        self.mask_perimeter_m += facts.perimeter_px * raster.resolution_m
        return mask, facts.marks

    def layer(self, file: File, raster: Raster) -> tuple[Layer, bool]:
        """The indexed file, and whether it has any shapes."""
        if file not in self.layers:
            path, copy = file.unchanged(), self.folder / f"{len(self.layers)}.gpkg"
            if path.suffix.lower() in _PIXEL_READERS:
                reader, form = _PIXEL_READERS[path.suffix.lower()]
                shapes = reader(path, raster)
                layer, forms = index_pixel_shapes(shapes, path.name, copy), [form] if len(shapes) else []
            else:
                layer, dimensions = index_file(path, copy)
                if 1 in dimensions:
                    raise LabelError(f"{path} holds lines, which enclose no ground. Labels are polygons or points.")
                forms = [Form.POLYGONS if dimension else Form.POINTS for dimension in dimensions]
            self.forms.update(dict.fromkeys(forms, path.name))
            self.layers[file] = layer, bool(forms)
        return self.layers[file]

    def marks(self, layers: list[Layer], raster: Raster) -> Points:
        from scipy.spatial import KDTree  # the command line imports this module, and never gets here

        bounds = np.concatenate([layer.bounds(raster.grid()) for layer in layers])
        middles, extents_m = bounds[:, :2], bounds[:, 2:] * raster.resolution_m
        if Form.POINTS in self.forms and len(middles):
            apart = np.unique(middles, axis=0)
            room_m = KDTree(apart).query(apart, k=[2, 2])[0] * raster.resolution_m
            extents_m = np.minimum(room_m, POINT_REACH_M)
        self.extents_m.append(extents_m)
        return middles

    def sizes(self) -> Sizes | None:
        if self.mask_area_m2 and self.mask_perimeter_m:
            width_m = 4 * self.mask_area_m2 / self.mask_perimeter_m  # exact for squares, and needs no whole regions
            return Sizes(typical_m=width_m, large_m=3 * width_m)
        extents_m = np.concatenate([np.empty((0, 2)), *self.extents_m])
        if not len(extents_m):
            return None
        return Sizes(
            typical_m=float(np.median(np.sqrt(extents_m.prod(axis=1)))),
            large_m=float(np.percentile(extents_m.max(axis=1), 99)),
        )


def survey(rasters: list[Raster], sources: Sources, shared: bool, area_file: File | None, folder: Path) -> Survey:
    """An image counts as labelled if it has a file of its own, if shared labels reach it, or if the area does."""
    area, indexer = index_area(area_file, rasters, folder), _Indexer(folder)
    images, all_marks = {}, {}
    for number, raster in enumerate(rasters):
        files = sources.get(raster.stem, [])
        if not files or (area and not touches(area, raster)):
            continue
        if files[0].path.suffix.lower() in MASK_ENDINGS:
            mask, marks = indexer.mask(files[0], raster)
            image = Labelled(mask=mask, area=area)
        else:
            layers, has_shapes = zip(*(indexer.layer(file, raster) for file in files), strict=True)
            marks = indexer.marks(list(layers), raster)
            image = Labelled(layers=layers, area=area)
            if not len(marks) and not shared and has_shapes[0]:
                raise covers_none(layers[0], [raster])
            if not len(marks) and shared and not area:
                continue
        images[number], all_marks[number] = image, marks
    form, sizes = _conclude(indexer, rasters, next(iter(sources.values()))[0].path)
    return Survey(form, sizes, area, images, all_marks)


def _conclude(indexer: _Indexer, rasters: list[Raster], example: Path) -> tuple[Form, Sizes]:
    if len(indexer.forms) > 1:
        mixed = " and ".join(f"{form} in {name}" for form, name in sorted(indexer.forms.items()))
        raise LabelError(f"The labels must all have one form, but there are {mixed}.")
    if (sizes := indexer.sizes()) is None:
        for layer, has_shapes in indexer.layers.values():
            if has_shapes:
                raise covers_none(layer, rasters)
        raise LabelError(f"{example} marks nothing, or everything, and so does any other label file of these images.")
    if sizes.typical_m < min(raster.resolution_m for raster in rasters):
        raise LabelError(
            f"The labels in {example} are less than a pixel in size or apart. Are they in degrees, or another "
            f"unit than {rasters[0].name}?"
        )
    return next(iter(indexer.forms)), sizes
