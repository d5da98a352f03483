"""Label files of any kind as marks. This trusts its files: `importing.read_marks` runs it where that is safe."""

from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes, mended, moved
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tiling, whole
from overflight.labels.area import find_area, ground_in, index_area, polygons_in
from overflight.labels.forms import Form
from overflight.labels.gathering import Given, gather
from overflight.labels.indexing import MarkLayer
from overflight.labels.marks import Marks, Meaning
from overflight.labels.masks import Mask
from overflight.labels.reading import AS_THEY_ARE, LabelReading
from overflight.labels.sources import find_labels
from overflight.labels.truth import regions
from overflight.labels.vectors import PIXEL_DECIMALS, Layer
from overflight.targets import Target


def marks_of(
    labels: Path,
    rasters: list[Raster],
    target: Target,
    area: Path | None,
    scratch: Path,
    reading: LabelReading = AS_THEY_ARE,
) -> tuple[dict[int, Marks], tuple[str, ...]]:
    """By each image's place in `rasters`. Then the remarks."""
    placed = [raster for raster in rasters if not raster.to_map.is_identity] or rasters
    within = index_area(None if area is None else find_area(area, placed), placed, scratch, reading)
    found = gather(rasters, find_labels(labels, rasters, reading), within, target.is_countable, scratch)
    if found.form:
        target.refuse_unless_taught_by(found.form)
    marks = {}
    for number, given in found.images.items():
        if given.marks:
            shapes, meanings = _as_marked(given.marks, within, rasters[number])
        else:
            things, ground = _shapes(given, within, rasters[number], target.is_countable)
            parts = {Meaning.YES.value: things, Meaning.ROUGH.value: given.crowds, Meaning.COMPLETE.value: ground}
            shapes, meanings = np.concatenate([*parts.values()]), np.repeat([*parts], [*map(len, parts.values())])
        form = found.form or (given.form if given.form in target.forms else None) or Form.POLYGONS
        shapes = shapely.transform(shapes, lambda xy: xy.round(PIXEL_DECIMALS))
        if len(shapes):
            marks[number] = Marks(mended(shapes), meanings, form)
    return marks, found.remarks


def _as_marked(marks: MarkLayer, area: Layer | None, raster: Raster) -> tuple[Shapes, NDArray[np.str_]]:
    """Overflight's own marks, in their order. Only the ground that they make known is cut to the area."""
    shapes, meanings = marks.on(raster)
    if area:
        within, is_known = ground_in(area, raster), np.isin(meanings, (Meaning.COMPLETE, Meaning.NO, Meaning.ERASED))
        for row in np.flatnonzero(is_known & (shapely.area(shapes) > 0)):
            shapes[row] = shapely.union_all(polygons_in(shapes[row] & within))
    return shapes[~shapely.is_empty(shapes)], meanings[~shapely.is_empty(shapes)]


def _shapes(given: Given, area: Layer | None, raster: Raster, is_countable: bool) -> tuple[Shapes, Shapes]:
    """The things, and the complete ground."""
    grid, frame = raster.grid(), whole(raster.shape)

    def reaching(layer: Layer) -> Shapes:
        shapes = layer.uncut(grid, frame)
        return np.asarray(shapes[shapely.intersects(shapes, shapely.box(*frame.bounds))])

    if given.layer is None:
        assert given.mask is not None
        things, ground = _traced(given.mask, raster)
    else:  # a thing keeps its size where it leaves the image, but cover may go on for a whole country
        things = reaching(given.layer) if is_countable else given.layer.read(grid, frame)
        ground = np.array([ground_in(None, raster)])
    return things, polygons_in(shapely.intersection(ground, ground_in(area, raster))) if area else ground


def _traced(mask: Mask, raster: Raster) -> tuple[Shapes, Shapes]:
    """The regions that are yes, and those that are known. A window's are joined to its neighbours' at the end."""
    inner: list[list[Shapes]] = [[], []]
    at_seams: list[list[Shapes]] = [[], []]
    for core, _ in Tiling(raster.shape, 2048):
        for kind, pixels in enumerate(mask.read(raster.grid(), core)):
            box = shapely.box(*core.bounds)
            shapes = (
                np.array([box]) if pixels.all() else moved(regions(pixels)[0], Affine.translation(*core.bounds[:2]))
            )
            is_at_seam = (shapely.bounds(shapes) == core.bounds).any(axis=1)
            inner[kind].append(shapes[~is_at_seam])
            at_seams[kind].append(shapes[is_at_seam])
    yes, known = (
        np.concatenate([*own, polygons_in(shapely.simplify(shapely.union_all(np.concatenate(pieces)), 0))])
        for own, pieces in zip(inner, at_seams, strict=True)
    )
    return yes, known
