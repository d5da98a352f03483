"""Detection: candidates are generated and judged tile by tile, then stitched and written for each image."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.files import Data
from overflight.imagery.angles import Angles
from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import Patch, read
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tile, Window, whole
from overflight.labels.area import index_area, inside
from overflight.labels.reading import LabelReading
from overflight.learning.model import Model
from overflight.objects.export import FORMATS, PROBABILITY
from overflight.objects.finding import Found, decided, outlined
from overflight.objects.layer import Objects
from overflight.outputs import publish
from overflight.plans import inputs, writing
from overflight.plans.heights import with_heights
from overflight.plans.joining import JOINING, Stitching
from overflight.plans.layout import (
    Options,
    area_of,
    generated,
    image_for_model,
    lay_tiles,
    listed,
    options_of,
    surveyed_images,
    tiling_of,
)
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.writers.cog import save_plane

# The plans that build on detection reach all of it through this module.
__all__ = [
    "JOINING",
    "Options",
    "Stitching",
    "generated",
    "image_for_model",
    "lay_tiles",
    "options_of",
    "surveyed_images",
]

Finder = Callable[[Model, Patch, Tile, Window, NDArray[np.bool_]], tuple[Objects, ...]]


class Mapped(Data):
    image: Path
    objects: int
    area_m2: float
    heights: int  # how many of the objects have one
    angles: Angles  # as they were given, tagged or estimated
    in_area: bool  # False if the area leaves the whole image out
    files: list[Path]


class Detected(Data):
    target: str
    is_handcrafted: bool  # there was no model
    images: list[Mapped]
    replaced: list[Path]  # outputs of an earlier run


def output_names(raster: Raster, formats: Iterable[str]) -> dict[str, tuple[str, str]]:
    """What a user gets for an image, each with its format and its name in the folder of the unit that wrote it."""
    names = writing.with_mask(formats)
    return {f"{raster.stem}.{end}": (name, f"objects.{end}") for name in names for end in FORMATS[name].endings(raster)}


def _survey(unit: Unit) -> Json:
    options, rasters = options_of(unit.spec), inputs.given_images(unit.spec)
    area = index_area(options.area, rasters, unit.out, LabelReading(area_layer=options.area_layer))
    return lay_tiles(unit, dict.fromkeys(range(len(rasters)), area))


def generate(unit: Unit, finder: Finder | None = None) -> Json:
    """Keep what `finder` gives, under the names of `Found`."""
    options, (number, index) = options_of(unit.spec), listed(unit.earlier)[unit.index]
    model, grid, tiling = tiling_of(image_for_model(unit, number), options)

    def find(model: Model, patch: Patch, tile: Tile, frame: Window, area: NDArray[np.bool_]) -> tuple[Objects, ...]:
        decision = decided(model, patch, tile, frame)
        if PROBABILITY in options.formats:
            save_plane(decision.inside[tile.core.within(tile.window).slices], unit.out / writing.BELIEF_FILE)
        return tuple(each.without_origins for each in outlined(decision, model, tile, frame, area)[:2])

    tile = tiling[index]
    patch, found = read(grid, tile.window), (Objects.pooled([]),) * len(Found._fields)
    if not patch.is_blank:
        area = inside(area_of(unit.earlier, number), grid, tile.window)
        found = (finder or find)(model, patch, tile, whole(grid.shape), area)
    for name, objects in zip(Found._fields, found, strict=False):
        objects.save(unit.out / f"{name}.npz")
    return {}


def _count_measured(spec: Json, results: Results) -> int:
    """Objects that are only scored need no heights."""
    options, rasters = options_of(spec), inputs.given_images(spec)
    could_tell = any(raster.angles.tell_heights or raster.angles.sun_elevation_deg for raster in rasters)
    is_shown = options.formats or options.floor is not None
    return len(listed(results)) if is_shown and options.loaded.target.has_heights and could_tell else 0


def _measure(unit: Unit) -> Json:
    tiles = listed(unit.earlier)
    number, _ = tiles[unit.index]
    model, grid, tiling = tiling_of(image_for_model(unit, number), options_of(unit.spec))

    def neighbours_in(window: Window) -> Shapes:
        corners = np.reshape(window.grown(model.about.whole_px).bounds, (2, 2))
        near = tiles.units(number, tiling.between(corners))
        outlines = Objects.pooled(
            [generated(unit.earlier, index, name) for index in near for name in ("finished", "pieces")]
        ).outlines
        return np.asarray(outlines[shapely.STRtree(outlines).query(shapely.box(*window.bounds))])

    for name in ("finished",) if options_of(unit.spec).floor is None else ("finished", "doubtful"):
        with_heights(generated(unit.earlier, unit.index, name), grid, neighbours_in).save(unit.out / f"{name}.npz")
    return {}


def _stitch(unit: Unit) -> Json:
    image, is_measured = Stitching(unit), unit.earlier.count("heights") > 0
    package = image.package_at(unit.out / "objects.gpkg")
    for batch in chain(image.batches("finished", is_measured), image.joined_beside(package, is_measured)):
        package.add(batch)
    unit.report(0.5)
    writing.write_if_small(unit, image.number)
    return {
        "objects": package.count,
        "area_m2": round(package.area_m2, 2),
        "in_area": bool(image.units),
        "heights": package.heights,
        "angles": image.grid.raster.angles.model_dump(),
    }


def cores(spec: Json, results: Results, number: int) -> tuple[Grid, dict[int, Window]]:
    """The grid that an image is mapped on, and the part of it that each generating unit answers for."""
    _, grid, tiling = tiling_of(inputs.given_image(spec, number), options_of(spec))
    return grid, {unit: tiling[tile].core for unit, tile in listed(results).of_image(number).items()}


def grid_of_unit(spec: Json, results: Results, index: int) -> Grid:
    return tiling_of(inputs.given_image(spec, listed(results)[index][0]), options_of(spec))[1]


def deliver(spec: Json, results: Results) -> Detected:
    options, rasters = options_of(spec), inputs.given_images(spec)
    assert options.out is not None
    names = [output_names(raster, options.formats) for raster in rasters]
    files = {
        name: writing.folder_with(format, spec, results, number) / made
        for number, own in enumerate(names)
        for name, (format, made) in own.items()
    }
    replaced = [options.out / name for name in files if (options.out / name).exists()]
    publish(options.out, files)
    images = [
        Mapped(image=raster.shown_path, files=[options.out / name for name in own], **results.value("stitch", number))
        for number, (raster, own) in enumerate(zip(rasters, names, strict=True))
    ]
    target, is_handcrafted = results.value(inputs.SURVEY)["target"], isinstance(options.model, str)
    return Detected(target=target, is_handcrafted=is_handcrafted, images=images, replaced=replaced)


def _name_tile(spec: Json, results: Results, index: int) -> str:
    number, tile = listed(results)[index]
    raster = inputs.given_image(spec, number)
    return f"{raster.name}, {tiling_of(raster, options_of(spec))[2][tile]}"


def name_image(spec: Json, results: Results, index: int) -> str:
    return inputs.given_image(spec, int(surveyed_images(results)[index])).name


def count_images(spec: Json, results: Results) -> int:
    return len(surveyed_images(results))


LAY_OUT = Stage(inputs.SURVEY, "Laying out tiles", Work.PREPARE, _survey)
GENERATE = Stage("generate", "Finding objects", Work.GENERATE, generate, lambda _, done: len(listed(done)), _name_tile)
MEASURE = Stage("heights", "Measuring heights", Work.GENERATE, _measure, _count_measured, _name_tile)
STITCH = Stage("stitch", "Stitching", Work.STITCH, _stitch, count_images, name_image, deadline_s=24 * 3600)
PLAN = (LAY_OUT, inputs.PREPARE, GENERATE, MEASURE, *JOINING, STITCH, writing.DRAW, writing.WRITE)
