"""Label files of any kind as marks. This trusts its files: `importing.read_marks` runs it where that is safe."""

from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import File, files_in
from overflight.imagery.datasets import opened
from overflight.imagery.ground import Shapes, mended, moved
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tiling, whole
from overflight.labels.area import find_area, ground_in, index_area, polygons_in
from overflight.labels.indexing import VECTOR_ENDINGS, MarkLayer
from overflight.labels.marks import Marks, Meaning
from overflight.labels.masks import MASK_ENDINGS, Mask, lies_on
from overflight.labels.sources import LABEL_ENDINGS, Sources, find_labels
from overflight.labels.survey import Form, Given, gather
from overflight.labels.truth import regions
from overflight.labels.vectors import PIXEL_DECIMALS, Layer
from overflight.targets import Target


def marks_of(labels: Path, rasters: list[Raster], target: Target, area: Path | None, scratch: Path) -> dict[int, Marks]:
    sources, numbers = _sources(labels, rasters)
    rasters = [rasters[number] for number in numbers]
    within = index_area(None if area is None else find_area(area, rasters), rasters, scratch)
    found = gather(rasters, sources, within, target.is_countable, scratch)
    if found.form:
        target.refuse_unless_taught_by(found.form)
    marks = {}
    for place, given in found.images.items():
        if given.marks:
            shapes, meanings = _as_marked(given.marks, within, rasters[place])
        else:
            things, ground = _shapes(given, within, rasters[place], target.is_countable)
            shapes = np.concatenate([things, ground])
            meanings = np.repeat([Meaning.YES.value, Meaning.COMPLETE.value], [len(things), len(ground)])
        form = found.form or (given.form if given.form in target.forms else None) or Form.POLYGONS
        shapes = shapely.transform(shapes, lambda xy: xy.round(PIXEL_DECIMALS))
        if len(shapes):
            marks[numbers[place]] = Marks(mended(shapes), meanings, form)
    return marks


def _sources(labels: Path, rasters: list[Raster]) -> tuple[Sources, list[int]]:
    """The files, and the images that they could be of. Files not named after an image go by where they lie."""
    files = files_in(labels, LABEL_ENDINGS) if labels.is_dir() else [labels]
    everything = list(range(len(rasters)))
    if len(rasters) == len(files) == 1:
        return find_labels(files[0], rasters), everything
    placed = [number for number in everything if not rasters[number].to_map.is_identity]
    if placed and {file.stem for file in files}.isdisjoint(raster.stem for raster in rasters):
        if shared := tuple(File.at(file, LabelError) for file in files if file.suffix.lower() in VECTOR_ENDINGS):
            return Sources(own={}, shared=shared), placed
        if own := _masks_by_place([file for file in files if file.suffix.lower() in MASK_ENDINGS], rasters):
            return Sources(own=own), everything
    return find_labels(labels, rasters), everything


def _masks_by_place(files: list[Path], rasters: list[Raster]) -> dict[str, File]:
    own: dict[str, File] = {}
    for file in files:
        with opened(file, LabelError) as dataset:
            for raster in (raster for raster in rasters if lies_on(dataset, raster)):
                if (first := own.setdefault(raster.stem, File.at(file, LabelError)).path).name != file.name:
                    raise LabelError(f"Both {first} and {file} could be the labels of {raster.name}. Keep one.")
    return own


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
