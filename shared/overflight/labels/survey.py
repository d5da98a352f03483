"""One pass over all labels: index them, check them against the imagery, and measure the things they mark."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.ground import Points
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import whole
from overflight.labels.area import ground_in, index_area, narrowed, polygons_in, touches
from overflight.labels.forms import Form
from overflight.labels.gathering import Given, gather
from overflight.labels.indexing import index_pixel_shapes
from overflight.labels.marks import Meaning
from overflight.labels.masks import Mask
from overflight.labels.sizes import Sizes
from overflight.labels.sources import Sources
from overflight.labels.vectors import Layer


class Labelled(Data):
    """The labels of one image."""

    layer: Layer | None = None
    mask: Mask | None = None
    area: Layer | None = None
    is_stated: bool = False  # the files say themselves which ground is complete, which may be all of it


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


def survey(rasters: list[Raster], sources: Sources, area_file: File | None, is_countable: bool, folder: Path) -> Survey:
    """The labels, as training and scoring need them: with some things, on ground that is known."""
    area = index_area(area_file, rasters, folder, sources.reading)
    found = gather(rasters, sources, area, is_countable, folder)
    if found.images and not any(
        each.complete is None or touches(each.complete, rasters[n]) for n, each in found.images.items()
    ):
        raise _nothing_complete(sources, area)
    if found.form is None or found.sizes is None:
        raise LabelError(
            f"{sources.example} marks nothing, or everything, and so does any other label file of these images. "
            f"{' '.join(found.remarks)}".rstrip()
        )
    images, with_background = {}, {}
    for number, given in found.images.items():
        own, wider = _known(given, area, rasters[number], found.sizes, folder / f"{number}-area.gpkg")
        if own is None or touches(own, rasters[number]):
            images[number] = Labelled(layer=given.layer, mask=given.mask, area=own, is_stated=bool(given.complete))
        if wider and touches(wider, rasters[number]):
            with_background[number] = Labelled(layer=given.layer, mask=given.mask, area=wider, is_stated=True)
    if not images:
        raise _nothing_complete(sources, area)
    marks = {number: found.marks[number] for number in images | with_background}
    return Survey(found.form, found.sizes, images, marks, with_background, found.remarks)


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
    if len(given.crowds):
        assert given.layer is not None
        things = shapely.union_all(given.layer.read(raster.grid(), whole(raster.shape)))
        known = polygons_in(ground_in(area, raster) - (shapely.union_all(given.crowds) - things))
        return index_pixel_shapes(known, given.layer.name, copy), None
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
