"""Which ground is labelled. One stage reads the labels, and once the images are prepared the next one narrows them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pyogrio.raw
import shapely

from overflight.files import Data, File
from overflight.imagery.ground import is_on_earth, mended, moved, reproject
from overflight.imagery.raster import Raster, common_stretch
from overflight.labels.area import ground_in, polygons_in
from overflight.labels.forms import Form
from overflight.labels.indexing import index_pixel_shapes
from overflight.labels.sizes import Sizes
from overflight.labels.survey import Labelled, Survey
from overflight.labels.vectors import crs_optional
from overflight.learning import blocks, districts
from overflight.learning.scouting import scout_ground
from overflight.plans import inputs
from overflight.plans.plan import Json, Results, Unit
from overflight.targets import Target

LABELS = "labels"  # the name of the stage that calls `read_labels`
_AREA_FILE = "labelled.gpkg"
_COVER_PX = 24  # cover is known by its texture, so the scout takes a patch this wide for an object


class LabelledGround(Data):
    """What was taken as labelled."""

    area_m2: float
    share: float  # of all the imagery
    is_stated: bool  # by masks, an area, the files or the user, so that nothing was inferred
    partly: list[str] = []  # noqa: RUF012 (pydantic copies it) the images found to be only partly labelled
    empty_m2: float = 0  # beyond their labelled ground, and still background for training
    file: Path | None = None  # of these polygons, if there are such images


class _Read(Data):
    """A survey without its marks."""

    form: Form
    sizes: Sizes
    images: dict[int, Labelled]
    with_background: dict[int, Labelled]
    remarks: tuple[str, ...]


def read_labels(unit: Unit, area: File | None, target: Target) -> Json:
    found = inputs.survey_labels(unit, area, target)
    kept = _Read(**{name: getattr(found, name) for name in _Read.model_fields})
    (unit.out / "survey.json").write_text(kept.model_dump_json(), "utf-8")
    np.savez(unit.out / "marks.npz", *(found.marks[number] for number in found.images | found.with_background))
    return {}


def _as_read(results: Results) -> Survey:
    kept = _Read.model_validate_json((results.folder(LABELS) / "survey.json").read_bytes())
    with np.load(results.folder(LABELS) / "marks.npz") as stored:
        marks = dict(zip(kept.images | kept.with_background, stored.values(), strict=True))
    return Survey(**dict(kept), marks=marks)


def find_ground(unit: Unit, target: Target, with_empty: bool) -> tuple[Survey, LabelledGround]:
    """The work of the stage `inputs.SURVEY`. `with_empty` adds the empty ground beyond the districts, as background."""
    found, rasters = _as_read(unit.earlier), inputs.given_images(unit.spec)
    unstated = [] if unit.spec.get("complete") else _bare(found)
    known, empty = _scouted(unit, found, unstated, target, with_empty) if unstated else ({}, {})
    images, with_background = dict(found.images), dict(found.with_background)

    def narrowed(number: int, ground: shapely.Geometry, name: str) -> Labelled:
        area = index_pixel_shapes(polygons_in(ground), "the labelled ground", unit.out / f"{number}-{name}.gpkg")
        return found.images[number].model_copy(update={"area": area})

    for number, ground in known.items():
        del images[number]
        if not ground.is_empty:
            images[number] = narrowed(number, ground, "district")
        if not empty[number].is_empty:
            with_background[number] = narrowed(number, ground | empty[number], "background")
    narrow = replace(found, images=dict(sorted(images.items())), with_background=with_background)
    inputs.keep_labelled(unit, narrow)
    if known and (len(rasters) == 1 or not any(raster.to_map.is_identity for raster in rasters)):
        whole = {number: ground_in(labels.area, rasters[number]) for number, labels in images.items()}
        _write_area({"labelled": whole, "empty": empty}, rasters, unit.out / _AREA_FILE)
    area_m2 = blocks.labelled_m2(narrow, rasters)
    return narrow, LabelledGround(
        area_m2=round(area_m2),
        share=round(min(area_m2 / sum(np.prod(each.shape) * each.resolution_m**2 for each in rasters), 1), 6),
        is_stated=not unstated,
        partly=[rasters[number].name for number in known],
        empty_m2=round(sum(ground.area * rasters[number].resolution_m ** 2 for number, ground in empty.items())),
    )


def _bare(found: Survey) -> list[int]:
    """The images whose labels say nothing of their ground. Labels made image by image are complete.

    One GIS layer is the usual way to label a district, whatever it is called and however many images it covers.
    """
    layers = {labels.layer for labels in found.images.values()}
    if len(layers) > 1 or any(layer is None or layer.in_pixels for layer in layers):
        return []
    return [number for number, labels in found.images.items() if not (labels.mask or labels.area or labels.is_stated)]


def _scouted(
    unit: Unit, found: Survey, numbers: list[int], target: Target, with_empty: bool
) -> tuple[dict[int, shapely.Geometry], dict[int, shapely.Geometry]]:
    """The district and the empty ground of each image that is only partly labelled, in its pixels."""
    rasters = {number: inputs.image(unit, number) for number in numbers}
    stretch, native_m = common_stretch(rasters.values()), median(each.resolution_m for each in rasters.values())
    rasters = {number: raster.stretched_like(stretch) for number, raster in rasters.items()}
    ground_m2 = blocks.labelled_m2(found, inputs.given_images(unit.spec))
    working_m = blocks.working_resolution_m(native_m, found.sizes.typical_m, ground_m2, not target.is_countable)
    most_m = working_m * (blocks.LARGEST_PX if target.is_countable else _COVER_PX)
    size_m = float(np.clip(found.sizes.typical_m, 8 * native_m, most_m))
    sightings, known, empty = scout_ground(found, rasters, target, size_m), {}, {}
    for number in districts.partly_labelled(sightings, size_m):
        layer, frame = found.images[number].layer, ground_in(None, rasters[number])
        assert layer is not None
        ground = districts.district(rasters[number], layer, sightings[number], size_m, target.is_countable) & frame
        if ground.area < 0.999 * frame.area:
            known[number] = ground
            empty[number] = (districts.empty_ground(sightings[number] if with_empty else []) & frame) - ground
    return known, empty


def _write_area(kinds: Mapping[str, Mapping[int, shapely.Geometry]], rasters: list[Raster], path: Path) -> None:
    crs, rows = rasters[0].crs, []
    for kind, grounds in kinds.items():
        for number, ground in grounds.items():
            raster = rasters[number]
            parts = moved(polygons_in(ground), raster.to_map)
            if crs and raster.crs and crs != raster.crs and is_on_earth(crs) and is_on_earth(raster.crs):
                parts = shapely.transform(parts, partial(reproject, source=raster.crs, destination=crs))
            rows += [(part, kind) for part in polygons_in(mended(parts))]
    shapes, names = np.array(rows, object).T
    with crs_optional():
        options = {"layer": "area", "geometry_type": "Polygon", "crs": crs, "dataset_options": {"VERSION": "1.2"}}
        pyogrio.raw.write(path, shapely.to_wkb(shapes), [names.copy()], ["ground"], **options)


def area_file(results: Results) -> Path | None:
    """Images with no place cannot share a file, and wholly labelled ones need none."""
    path = results.folder(inputs.SURVEY) / _AREA_FILE
    return path if path.exists() else None
