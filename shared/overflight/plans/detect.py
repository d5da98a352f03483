"""Detection: candidates are generated and judged tile by tile, then stitched and written for each image."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import shapely

from overflight.files import Data, File
from overflight.imagery.angles import Angles
from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import read
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling, Window, whole
from overflight.labels.area import index_area, inside, tiles_in
from overflight.labels.survey import Form
from overflight.labels.vectors import Layer
from overflight.learning.handcrafted import handcrafted
from overflight.learning.model import Model, load_unchanged
from overflight.objects.export import FORMATS, GeoPackage, write_mask
from overflight.objects.finding import find, halo_px
from overflight.objects.layer import Objects
from overflight.objects.outlines import fit_for_a_map, without_crumbs
from overflight.objects.overlaps import CRUMB_AREA_PX2, part
from overflight.outputs import publish
from overflight.plans import inputs
from overflight.plans.heights import with_heights
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.tile_list import TileList

_WINDOW_PX = 2048  # by default, a tile and its halo: this sets a worker's memory
_LEAST_TILE_PX = 768  # by default, however wide the halo
_BATCH = 20_000  # objects held for one write


class Options(Data):
    model: File | str  # or the name of a target, for its handcrafted model
    area: File | None
    tile_px: int | None
    formats: tuple[str, ...]  # none, for objects that are only scored
    out: Path | None
    threshold: float | None = None  # in place of the model's own

    @property
    def loaded(self) -> Model:
        model = handcrafted(self.model) if isinstance(self.model, str) else load_unchanged(self.model)
        return model if self.threshold is None else model.with_threshold(self.threshold)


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


def options_of(spec: Json) -> Options:
    return Options.model_validate(spec["options"])


def output_names(raster: Raster, formats: Iterable[str]) -> dict[str, str]:
    """What a user gets for an image, each with its name in the stitching unit's folder."""
    endings = (*(FORMATS[name].ending for name in formats), "mask.tif")
    return {f"{raster.stem}.{ending}": f"objects.{ending}" for ending in endings}


def _tiling(raster: Raster, options: Options) -> tuple[Model, Grid, Tiling]:
    model = options.loaded
    grid, halo = raster.grid(model.about.resolution_m), halo_px(model)
    return model, grid, Tiling(grid.shape, options.tile_px or max(_WINDOW_PX - 2 * halo, _LEAST_TILE_PX), halo)


def image_for_model(unit: Unit, number: int) -> Raster:
    return inputs.image(unit, number).stretched_like(options_of(unit.spec).loaded.about.stretch)


def lay_tiles(unit: Unit, areas: Mapping[int, Layer | None]) -> Json:
    """The work of the survey stage that the stages below rely on, for these images, each within its area."""
    options, chosen = options_of(unit.spec), {}
    for number, area in areas.items():
        model, grid, tiling = _tiling(inputs.given_image(unit.spec, number), options)
        # Cover that the area cuts still belongs to the tile that holds its middle, which may lie outside.
        chosen[number] = tiles_in(area, grid, tiling, 0 if model.target.is_countable else model.about.whole_px // 2 + 1)
    TileList(unit.out / "tiles.npy").save(chosen)
    np.save(unit.out / "images.npy", list(chosen))
    dumped = {str(number): area.model_dump(mode="json") for number, area in areas.items() if area}
    return {"areas": dumped, "target": options.loaded.about.target}


def surveyed_images(results: Results) -> np.ndarray:
    return np.asarray(np.load(results.folder(inputs.SURVEY) / "images.npy", mmap_mode="r"))


def _tiles(results: Results) -> TileList:
    return TileList(results.folder(inputs.SURVEY) / "tiles.npy")


def _area(results: Results, number: int) -> Layer | None:
    area = results.value(inputs.SURVEY)["areas"].get(str(number))
    return Layer.model_validate(area) if area else None


def _survey(unit: Unit) -> Json:
    rasters = inputs.given_images(unit.spec)
    area = index_area(options_of(unit.spec).area, rasters, unit.out)
    return lay_tiles(unit, dict.fromkeys(range(len(rasters)), area))


def _generate(unit: Unit) -> Json:
    number, index = _tiles(unit.earlier)[unit.index]
    model, grid, tiling = _tiling(image_for_model(unit, number), options_of(unit.spec))
    tile = tiling[index]
    patch, finished, pieces = read(grid, tile.window), Objects.pooled([]), Objects.pooled([])
    if not patch.is_blank:
        area = inside(_area(unit.earlier, number), grid, tile.window)
        finished, pieces = find(model, patch, tile, whole(grid.shape), area)
    finished.save(unit.out / "finished.npz")
    pieces.save(unit.out / "pieces.npz")
    return {}


def _count_measured(spec: Json, results: Results) -> int:
    """Objects that are only scored need no heights."""
    options, rasters = options_of(spec), inputs.given_images(spec)
    could_tell = any(raster.angles.tell_heights or raster.angles.sun_elevation_deg for raster in rasters)
    return len(_tiles(results)) if options.formats and options.loaded.target.has_heights and could_tell else 0


def _measure(unit: Unit) -> Json:
    tiles = _tiles(unit.earlier)
    number, _ = tiles[unit.index]
    model, grid, tiling = _tiling(image_for_model(unit, number), options_of(unit.spec))

    def load(index: int, name: str) -> Objects:
        return Objects.load(unit.earlier.folder("generate", index) / name)

    def neighbours_in(window: Window) -> Shapes:
        corners = np.reshape(window.grown(model.about.whole_px).bounds, (2, 2))
        near = tiles.units(number, tiling.between(corners))
        outlines = Objects.pooled(
            [load(index, name) for index in near for name in ("finished.npz", "pieces.npz")]
        ).outlines
        return np.asarray(outlines[shapely.STRtree(outlines).query(shapely.box(*window.bounds))])

    with_heights(load(unit.index, "finished.npz"), grid, neighbours_in).save(unit.out / "finished.npz")
    return {}


def _stitch(unit: Unit) -> Json:
    from overflight.objects.stitching import joined  # spares the other units SciPy's import

    options, number = options_of(unit.spec), int(surveyed_images(unit.earlier)[unit.index])
    model, grid, tiling = _tiling(image_for_model(unit, number), options)
    units = _tiles(unit.earlier).of_image(number)
    with_diameter = model.target.is_round and model.about.form is not Form.POINTS
    package = GeoPackage(unit.out / "objects.gpkg", model.about.target, grid, with_diameter, model.target.has_heights)

    def load(name: str, generated: Iterable[int], stage: str = "generate") -> Iterator[Objects]:
        return (Objects.load(unit.earlier.folder(stage, each) / name) for each in generated)

    is_measured = unit.earlier.count("heights") > 0
    for batch in _batches(load("finished.npz", units, "heights" if is_measured else "generate")):
        package.add(batch)
    rows = groupby(units, lambda each: tiling[units[each]].core.bottom)
    for large in joined((bottom, Objects.pooled(list(load("pieces.npz", row)))) for bottom, row in rows):
        redrawn = fit_for_a_map(large, model, whole(grid.shape))
        if model.target.is_countable:  # regions never touch
            redrawn = _clear_of(package, redrawn)
        if is_measured:
            written = partial(package.layer.read, grid)
            redrawn = Objects.pooled([with_heights(redrawn[[n]], grid, written) for n in range(len(redrawn))])
        package.add(redrawn)
    unit.report(0.5)
    for ending, convert, _ in (FORMATS[name] for name in options.formats):
        if convert:
            convert(package.layer, grid, unit.out / f"objects.{ending}")
    if options.formats:
        overhang_m = model.about.whole_px * model.about.resolution_m
        write_mask(package.layer, grid.raster, _area(unit.earlier, number), overhang_m, unit.out / "objects.mask.tif")
    return {
        "objects": package.count,
        "area_m2": round(package.area_m2, 2),
        "in_area": bool(units),
        "heights": package.heights,
        "angles": grid.raster.angles.model_dump(),
    }


def _batches(parts: Iterable[Objects]) -> Iterator[Objects]:
    waiting: list[Objects] = []
    count = 0
    for each in parts:
        waiting.append(each)
        if (count := count + len(each)) >= _BATCH:
            yield Objects.pooled(waiting)
            waiting, count = [], 0
    yield Objects.pooled(waiting)


def _clear_of(package: GeoPackage, large: Objects) -> Objects:
    """Joined objects give way to the neighbours that their redrawn outlines would overlap."""
    outlines = large.outlines.copy()
    for index, (left, top, right, bottom) in enumerate(shapely.bounds(outlines).astype(int).tolist()):
        written = package.layer.read(package.grid, Window(top, left, bottom + 1, right + 1))
        rivals = written[shapely.STRtree(written).query(outlines[index], "intersects")]
        outlines[index] = part(np.append(rivals, outlines[[index]]), np.append(np.ones(len(rivals)), 0))[-1]
    return Objects(without_crumbs(outlines, CRUMB_AREA_PX2), large.scores)


def deliver(spec: Json, results: Results) -> Detected:
    options, rasters = options_of(spec), inputs.given_images(spec)
    assert options.out is not None
    names = [output_names(raster, options.formats) for raster in rasters]
    files = {name: results.folder("stitch", n) / made for n, own in enumerate(names) for name, made in own.items()}
    replaced = [options.out / name for name in files if (options.out / name).exists()]
    publish(options.out, files)
    images = [
        Mapped(image=raster.file.path, files=[options.out / name for name in own], **results.value("stitch", number))
        for number, (raster, own) in enumerate(zip(rasters, names, strict=True))
    ]
    target, is_handcrafted = results.value(inputs.SURVEY)["target"], isinstance(options.model, str)
    return Detected(target=target, is_handcrafted=is_handcrafted, images=images, replaced=replaced)


def _name_tile(spec: Json, results: Results, index: int) -> str:
    number, tile = _tiles(results)[index]
    raster = inputs.given_image(spec, number)
    return f"{raster.name}, {_tiling(raster, options_of(spec))[2][tile]}"


def name_image(spec: Json, results: Results, index: int) -> str:
    return inputs.given_image(spec, int(surveyed_images(results)[index])).name


def count_images(spec: Json, results: Results) -> int:
    return len(surveyed_images(results))


STAGES = (
    inputs.PREPARE,
    Stage("generate", "Finding objects", Work.GENERATE, _generate, lambda spec, done: len(_tiles(done)), _name_tile),
    Stage("heights", "Measuring heights", Work.GENERATE, _measure, _count_measured, _name_tile),
    Stage("stitch", "Stitching", Work.STITCH, _stitch, count_images, name_image, deadline_s=24 * 3600),
)
PLAN = (Stage(inputs.SURVEY, "Laying out tiles", Work.PREPARE, _survey), *STAGES)
