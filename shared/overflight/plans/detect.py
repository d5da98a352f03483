"""Detection: candidates are generated and judged tile by tile, then stitched and written for each image."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.files import Data, File
from overflight.imagery.angles import Angles
from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import Patch, read
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tile, Tiling, Window, whole
from overflight.labels.area import index_area, inside, tiles_in
from overflight.labels.vectors import Layer
from overflight.learning.handcrafted import handcrafted
from overflight.learning.model import Model, load_unchanged
from overflight.objects.export import FORMATS, Columns, GeoPackage, write_mask
from overflight.objects.finding import Found, find, halo_px, overhang_m
from overflight.objects.layer import Objects
from overflight.objects.outlines import clear_of, fit_for_a_map
from overflight.outputs import publish
from overflight.plans import inputs
from overflight.plans.heights import with_heights
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.tile_list import TileList

_WINDOW_PX = 2048  # by default, a tile and its halo: this sets a worker's memory
_LEAST_TILE_PX = 768  # by default, however wide the halo
_BATCH = 20_000  # objects held for one write

Finder = Callable[[Model, Patch, Tile, Window, NDArray[np.bool_]], tuple[Objects, ...]]


class Options(Data):
    model: File | str  # or the name of a target, for its handcrafted model
    area: File | None
    tile_px: int | None
    formats: tuple[str, ...]  # none, for objects that are only scored
    out: Path | None
    threshold: float | None = None  # in place of the model's own
    floor: float | None = None  # for browsing: doubtful objects are kept too, down to this score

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


def generate(unit: Unit, finder: Finder = find) -> Json:
    """Keep what `finder` gives, under the names of `Found`."""
    number, index = _tiles(unit.earlier)[unit.index]
    model, grid, tiling = _tiling(image_for_model(unit, number), options_of(unit.spec))
    tile = tiling[index]
    patch, found = read(grid, tile.window), (Objects.pooled([]),) * len(Found._fields)
    if not patch.is_blank:
        found = finder(model, patch, tile, whole(grid.shape), inside(_area(unit.earlier, number), grid, tile.window))
    for name, objects in zip(Found._fields, found, strict=False):
        objects.save(unit.out / f"{name}.npz")
    return {}


def generated(results: Results, index: int, name: str, stage: str = "generate") -> Objects:
    return Objects.load(results.folder(stage, index) / f"{name}.npz")


def _count_measured(spec: Json, results: Results) -> int:
    """Objects that are only scored need no heights."""
    options, rasters = options_of(spec), inputs.given_images(spec)
    could_tell = any(raster.angles.tell_heights or raster.angles.sun_elevation_deg for raster in rasters)
    is_shown = options.formats or options.floor is not None
    return len(_tiles(results)) if is_shown and options.loaded.target.has_heights and could_tell else 0


def _measure(unit: Unit) -> Json:
    tiles = _tiles(unit.earlier)
    number, _ = tiles[unit.index]
    model, grid, tiling = _tiling(image_for_model(unit, number), options_of(unit.spec))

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


class Stitching:
    """The work of all the tiles of one image, for the unit that puts it together."""

    def __init__(self, unit: Unit) -> None:
        self._earlier, number = unit.earlier, int(surveyed_images(unit.earlier)[unit.index])
        self.model, self.grid, self._tiling = _tiling(image_for_model(unit, number), options_of(unit.spec))
        self.units, self.area = _tiles(unit.earlier).of_image(number), _area(unit.earlier, number)

    def package_at(self, path: Path) -> GeoPackage:
        return GeoPackage(path, self.model.about.target, self.grid, Columns.for_model(self.model))

    def batches(self, name: str, is_measured: bool) -> Iterator[Objects]:
        stage = "heights" if is_measured else "generate"
        return _batches(generated(self._earlier, index, name, stage) for index in self.units)

    def joined(self, path: int | None = None) -> Iterator[Objects]:
        """The large objects that cross seams, perhaps of one path only."""
        from overflight.objects.stitching import joined  # spares the other units SciPy's import

        def pieces(row: Iterable[int]) -> Objects:
            found = Objects.pooled([generated(self._earlier, index, "pieces") for index in row])
            return found if path is None or found.origins is None else found[found.origins["path"] == path]

        rows = groupby(self.units, lambda index: self._tiling[self.units[index]].core.bottom)
        for large in joined((bottom, pieces(row)) for bottom, row in rows):
            yield fit_for_a_map(large, self.model, whole(self.grid.shape))

    def joined_beside(self, package: GeoPackage, is_measured: bool) -> Iterator[Objects]:
        """Fitted among what the package holds, so each batch goes into it before the next is asked for."""
        written = partial(package.layer.read, self.grid)
        for large in self.joined():
            if self.model.target.is_countable:  # regions never touch
                large = Objects.pooled([_clear_of_written(large[[n]], written) for n in range(len(large))])
            if is_measured:
                large = Objects.pooled([with_heights(large[[n]], self.grid, written) for n in range(len(large))])
            yield large


def _stitch(unit: Unit) -> Json:
    options, image, is_measured = options_of(unit.spec), Stitching(unit), unit.earlier.count("heights") > 0
    grid, package = image.grid, image.package_at(unit.out / "objects.gpkg")
    for batch in chain(image.batches("finished", is_measured), image.joined_beside(package, is_measured)):
        package.add(batch)
    unit.report(0.5)
    for _, ending, convert, _ in (FORMATS[name] for name in options.formats):
        if convert:
            convert(package.layer, grid, unit.out / f"objects.{ending}")
    if options.formats:
        write_mask(package.layer, grid.raster, image.area, overhang_m(image.model), unit.out / "objects.mask.tif")
    return {
        "objects": package.count,
        "area_m2": round(package.area_m2, 2),
        "in_area": bool(image.units),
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


def _clear_of_written(one: Objects, written: Callable[[Window], Shapes]) -> Objects:
    left, top, right, bottom = shapely.total_bounds(one.outlines).astype(int).tolist()
    return clear_of(written(Window(top, left, bottom + 1, right + 1)), one)


def cores(spec: Json, results: Results, number: int) -> tuple[Grid, dict[int, Window]]:
    """The grid that an image is mapped on, and the part of it that each generating unit answers for."""
    _, grid, tiling = _tiling(inputs.given_image(spec, number), options_of(spec))
    return grid, {unit: tiling[tile].core for unit, tile in _tiles(results).of_image(number).items()}


def grid_of_unit(spec: Json, results: Results, index: int) -> Grid:
    return _tiling(inputs.given_image(spec, _tiles(results)[index][0]), options_of(spec))[1]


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


LAY_OUT = Stage(inputs.SURVEY, "Laying out tiles", Work.PREPARE, _survey)
GENERATE = Stage("generate", "Finding objects", Work.GENERATE, generate, lambda _, done: len(_tiles(done)), _name_tile)
MEASURE = Stage("heights", "Measuring heights", Work.GENERATE, _measure, _count_measured, _name_tile)
STITCH = Stage("stitch", "Stitching", Work.STITCH, _stitch, count_images, name_image, deadline_s=24 * 3600)
STAGES = (inputs.PREPARE, GENERATE, MEASURE, STITCH)
PLAN = (LAY_OUT, *STAGES)
