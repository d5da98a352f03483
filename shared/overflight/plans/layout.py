"""What every stage of a detection starts from: its options, and the tiles, cells and windows of each image."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from overflight.files import Data, File
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling
from overflight.labels.area import tiles_in
from overflight.labels.vectors import Layer
from overflight.learning.handcrafted import handcrafted
from overflight.learning.model import Model, load_unchanged
from overflight.objects.finding import halo_px, overhang_m
from overflight.objects.layer import Objects
from overflight.objects.parts import cells_of
from overflight.objects.planes import windows_to_draw
from overflight.plans import inputs
from overflight.plans.plan import Json, Results, Unit
from overflight.plans.tile_list import TileList

_WINDOW_PX = 2048  # by default, a tile and its halo: this sets a worker's memory
_LEAST_TILE_PX = 768  # by default, however wide the halo
_SAMPLED_IMAGES = 16  # of a job, for the stretch that its deep images share
_FEW = 4  # so many cells, or windows of the mask, do not repay units of their own: the stitching unit sees to them


class Options(Data):
    model: File | str  # or the name of a target, for its handcrafted model
    area: File | None
    tile_px: int | None
    formats: tuple[str, ...]  # none, for objects that are only scored
    out: Path | None
    area_layer: str | None = None
    threshold: float | None = None  # in place of the model's own
    floor: float | None = None  # for browsing: doubtful objects are kept too, down to this score

    @property
    def loaded(self) -> Model:
        model = handcrafted(self.model) if isinstance(self.model, str) else load_unchanged(self.model)
        return model if self.threshold is None else model.with_threshold(self.threshold)


def options_of(spec: Json) -> Options:
    return Options.model_validate(spec["options"])


def tiling_of(raster: Raster, options: Options) -> tuple[Model, Grid, Tiling]:
    model = options.loaded
    grid, halo = raster.grid(model.about.resolution_m), halo_px(model)
    return model, grid, Tiling(grid.shape, options.tile_px or max(_WINDOW_PX - 2 * halo, _LEAST_TILE_PX), halo)


def image_for_model(unit: Unit, number: int) -> Raster:
    about, raster, unprepared = options_of(unit.spec).loaded.about, inputs.image(unit, number), unit.spec["unprepared"]
    sample = unprepared[:: len(unprepared) // _SAMPLED_IMAGES + 1]
    return raster.among(inputs.image(unit, other) for other in sample).stretched_like(about.stretch, about.levels)


def cells_in(area: Layer | None, grid: Grid) -> list[int]:
    """With those that may hold the middle of an object that bends around them."""
    cells = cells_of(grid.shape)
    return tiles_in(area, grid, cells, cells.size_px // 2 + 1)


def lay_tiles(unit: Unit, areas: Mapping[int, Layer | None]) -> Json:
    """The work of the survey stage that the later stages rely on, for these images, each within its area."""
    options, tiles, cells, windows = options_of(unit.spec), {}, {}, {}
    for number, area in areas.items():
        model, grid, tiling = tiling_of(inputs.given_image(unit.spec, number), options)
        # Cover that the area cuts still belongs to the tile that holds its middle, which may lie outside.
        tiles[number] = tiles_in(area, grid, tiling, 0 if model.target.is_countable else model.about.whole_px // 2 + 1)
        if len(cells_of(grid.shape)) > _FEW and len(own := cells_in(area, grid)) > _FEW:
            cells[number] = own
        if options.formats and len(own := windows_to_draw(grid.raster, area, overhang_m(model))) > _FEW:
            windows[number] = own
    for name, chosen in (("tiles", tiles), ("cells", cells), ("windows", windows)):
        TileList(unit.out / f"{name}.npy").save(chosen)
    dumped = {str(number): area.model_dump(mode="json") for number, area in areas.items() if area}
    return {"areas": dumped, "target": options.loaded.about.target}


def listed(results: Results, name: str = "tiles") -> TileList:
    """The `tiles` of every image, or the `cells` or `windows` of those that have more than a few."""
    return TileList(results.folder(inputs.SURVEY) / f"{name}.npy")


def surveyed_images(results: Results) -> np.ndarray:
    return listed(results).images


def area_of(results: Results, number: int) -> Layer | None:
    area = results.value(inputs.SURVEY)["areas"].get(str(number))
    return Layer.model_validate(area) if area else None


def generated(results: Results, index: int, name: str, stage: str = "generate") -> Objects:
    return Objects.load(results.folder(stage, index) / f"{name}.npz")
