"""Sending the scout over a bounded sample of the ground, to see what stands far from every label.

Distances count in typical objects.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from affine import Affine

from overflight.imagery.ground import Points, apply
from overflight.imagery.pixels import read
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tile, Tiling, Window
from overflight.labels.survey import Survey
from overflight.labels.truth import read_truth
from overflight.learning import scout
from overflight.learning.scout import CELL_PX, SIZE_CELLS, Cells, Plane, away_from, pooled
from overflight.targets import Target

_SIZE_PX = CELL_PX * SIZE_CELLS
_VIEW_PX = 512
_MOST_BANDS = 4
_SAMPLE_PX = 6_000_000  # of views with labels, and as many without
_NEAR, _FAR = 1, 2
_LEAST_FAR_CELLS = 60 * SIZE_CELLS**2  # less has no room for enough strays
_SURE, _SURE_RANGE = 0.3, (0.5, 3)  # the share of labelled things that it is not sure of, and bounds on the log odds
_SUSPECT = -0.5  # log odds


@dataclass(frozen=True)
class View:
    image: int
    grid: Grid
    tile: Tile
    weight: float  # the views that it stands for
    labelled: Plane  # the share of each cell

    @property
    def core(self) -> Window:
        """In cells."""
        return Window(*(-(-side // CELL_PX) for side in self.tile.core.within(self.tile.window)))

    @property
    def to_image(self) -> Affine:
        return self.grid.to_image @ Affine.translation(*self.tile.window.bounds[:2]) @ Affine.scale(CELL_PX)

    def places(self, cells: Cells) -> Points:
        """The middles of those in the core, in the image's pixels."""
        return apply(self.to_image, np.argwhere(cells[self.core.slices])[:, ::-1] + self.core.bounds[:2] + 0.5)


class Sighting(NamedTuple):
    """What the scout saw in one view."""

    view: View
    found: int  # labelled things that it is sure of
    strays: Points  # things that it is as sure of, far from every label
    suspect: Cells  # where anything might stand
    valid: Cells


def scout_ground(
    found: Survey, rasters: Mapping[int, Raster], target: Target, size_m: float
) -> dict[int, list[Sighting]]:
    """By image. No pixel is read if the labels leave no room for unlabelled ground."""
    sightings: dict[int, list[Sighting]] = {number: [] for number in rasters}
    views = []
    grids = {number: raster.grid(size_m / _SIZE_PX) for number, raster in rasters.items()}
    for number, tile, weight in _sample(grids, found.marks):
        facts = np.ones(tile.window.shape, bool), found.form, found.sizes.typical_m, target.is_round
        truth = read_truth(found.images[number], grids[number], tile.window, *facts)
        views.append(View(number, grids[number], tile, weight, pooled(truth.ids > 0)))
    far = [away_from(view.labelled > 0)[view.core.slices] > _FAR for view in views]
    if sum(map(np.count_nonzero, far)) < _LEAST_FAR_CELLS:
        return sightings
    looks, valid, bands = [], [], min(_MOST_BANDS, *(len(raster.bands) for raster in rasters.values()))
    for view in views:
        patch = read(view.grid, view.tile.window)
        looks.append(scout.appearance(patch.pixels[..., :bands]))
        valid.append(pooled(patch.valid) > 0.99)
    for each in _sight(views, looks, valid, target.is_countable):
        sightings[each.view.image].append(each)
    return sightings


def _sample(grids: Mapping[int, Grid], marks: Mapping[int, Points]) -> Iterator[tuple[int, Tile, float]]:
    """Views with labels and views without are drawn apart, so that a small district in a vast image is seen."""
    numbers, tilings = list(grids), [Tiling(grid.shape, _VIEW_PX, 3 * _SIZE_PX) for grid in grids.values()]
    firsts = np.cumsum([0, *map(len, tilings)])
    is_marked = np.zeros(firsts[-1], bool)
    for number, tiling, first in zip(numbers, tilings, firsts, strict=False):
        is_marked[first + tiling.owners(apply(~grids[number].to_image, marks[number]))] = True
    most = int(_SAMPLE_PX * firsts[-1] / sum(np.prod(grid.shape, dtype=float) for grid in grids.values()))
    for kind in (np.flatnonzero(is_marked), np.flatnonzero(~is_marked)):
        for index in np.sort(np.random.default_rng(0).choice(kind, min(most, len(kind)), replace=False)).tolist():
            place = int(np.searchsorted(firsts, index, "right")) - 1
            yield numbers[place], tilings[place][index - int(firsts[place])], max(len(kind) / most, 1)


def _sight(views: list[View], looks: list[Plane], valid: list[Cells], is_countable: bool) -> list[Sighting]:
    apart = [away_from(view.labelled > 0) * seen for view, seen in zip(views, valid, strict=True)]
    things = [(view.labelled > 0.5) & seen for view, seen in zip(views, valid, strict=True)]
    near, far = [(each > 0) & (each <= _NEAR) for each in apart], [each > _NEAR for each in apart]
    if not (any(map(np.any, things)) and any(map(np.any, near))):
        return []
    beliefs = list(map(scout.fit(looks, things, near, far).belief, looks))
    spots = [_spots(belief, is_countable) for belief in beliefs]
    on_things = np.concatenate([belief[a & b] for belief, a, b in zip(beliefs, spots, things, strict=True)])
    if not len(on_things):
        return []
    least, sightings = np.clip(np.quantile(on_things, _SURE), *_SURE_RANGE), []
    for number, (view, belief) in enumerate(zip(views, beliefs, strict=True)):
        sure = spots[number] & (belief >= least)
        found, strays = view.places(sure & things[number]), view.places(sure & (apart[number] > _FAR))
        sightings.append(Sighting(view, len(found), strays, (belief > _SUSPECT) & valid[number], valid[number]))
    return sightings


def _spots(belief: Plane, is_countable: bool) -> Cells:
    """One cell for each thing. Cover has no middles, so it gets one for each typical width."""
    if is_countable:
        return np.asarray(belief == cv2.dilate(belief, np.ones((SIZE_CELLS + 1,) * 2, np.uint8)))
    return np.asarray((np.indices(belief.shape) % SIZE_CELLS == 0).all(axis=0))
