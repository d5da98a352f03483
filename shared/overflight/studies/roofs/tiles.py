"""The grouping on one tile of an image, at its working resolution."""

from typing import NamedTuple

import numpy as np

from overflight.control.paths import Tokens
from overflight.imagery.pixels import Patch, read
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tile, Tiling, Window
from overflight.learning.model import Model
from overflight.objects.decision import propose
from overflight.operators.contract import Context
from overflight.operators.tokens import Parallelograms
from overflight.plans.plan import Json, Results
from overflight.plans.tile_list import TileList
from overflight.roofs.grouping import Grouping, group
from overflight.roofs.offer import Offer
from overflight.roofs.plane import Features
from overflight.roofs.settings import WORKING_RESOLUTION_M, Settings

TILE_PX = 1536
TILES_FILE = "tiles.npy"


def grid_of(raster: Raster) -> Grid:
    return raster.grid(WORKING_RESOLUTION_M)


def tiling_of(raster: Raster) -> Tiling:
    """A tile owns the candidates whose middles it holds, so the reach counts from their farthest corners."""
    grid, settings = grid_of(raster), Settings()
    return Tiling(
        grid.shape, TILE_PX, round((settings.reach_m + settings.greatest_side_m / 2**0.5) / grid.resolution_m)
    )


def listed(results: Results) -> TileList:
    """The tiles that the stage `survey` chose."""
    return TileList(results.folder("survey") / TILES_FILE)


def name_tile(spec: Json, results: Results, index: int) -> str:
    number, tile = listed(results)[index]
    raster = Raster.model_validate(spec["images"][number])
    return f"{raster.name}, {tiling_of(raster)[tile]}"


class Grouped(NamedTuple):
    grid: Grid
    tile: Tile
    patch: Patch
    grouping: Grouping  # in the pixels of the tile's window

    @property
    def origin(self) -> tuple[int, int]:
        return self.tile.window.left, self.tile.window.top

    def seen_by(self, model: Model) -> Features:
        """What the product's judge sees of each parallelogram, in one pool with the model's hypotheses."""
        about = model.about
        grid = self.grid.raster.stretched_like(about.stretch, about.levels).grid(about.resolution_m)
        scales = np.divide(grid.shape, self.grid.shape)
        patch = read(grid, Window(*np.rint(np.tile(scales, 2) * self.tile.window).astype(int).tolist()))
        tokens = Tokens(patch, Context.of(patch, about.resolution_m, model.fitted))
        offer = Offer(self.grouping, self.patch.pixels, self.patch.valid, float(scales.mean()), patch.valid)
        proposal = propose([*map(tokens.labeling, model.recipes), Parallelograms(offer)], tokens.context)
        offered, is_single = proposal.features[len(proposal.features) - len(offer.members) :], offer.members[:, 1] < 0
        features = np.zeros((len(offer.corners), len(proposal.names)), np.float32)
        features[offer.members[is_single, 0]] = offered[is_single]
        return features


def grouped(raster: Raster, index: int) -> Grouped:
    grid, tile = grid_of(raster), tiling_of(raster)[index]
    patch = read(grid, tile.window)
    return Grouped(grid, tile, patch, group(patch.pixels, patch.valid, grid.resolution_m, patch.angles))
