"""The truth agrees with what was drawn."""

import cv2
import numpy as np
import pytest
import shapely
from rasterio.features import rasterize

from overflight.scenes.forest.crowns import visible_crowns
from overflight.scenes.optics.depth import look
from overflight.scenes.optics.view import View
from overflight.scenes.town.layout import build_town
from overflight.scenes.world import World
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.ground import Ground
from overflight.scenes.world.trees import BEECH, OAK, SNAG, SPRUCE, Tree


def from_above(world, foliage):
    return look(View.covering(world.ground.grid, 0, (0, 0, 1)), world.mesh.facets(), foliage.clumps())


def centres(grid):
    return grid.to_world(np.indices((grid.size_px,) * 2)[::-1].transpose(1, 2, 0)).transpose(2, 0, 1)


def test_footprints_and_heights_are_those_of_the_buildings_drawn():
    grid = Grid(500, 0.5)
    town = build_town(np.random.default_rng(2), grid)
    bare = from_above(town.world, World(town.world.ground).foliage)
    overgrown = from_above(town.world, town.world.foliage).leaves > 0
    x, y = centres(grid)
    roofed = np.zeros(x.shape, bool)
    for building in town.buildings:
        footprint, height_m = building.footprint, building.height_m
        inside = shapely.contains_xy(footprint, x, y)
        roofed |= inside
        if footprint.within(grid.square()):
            assert bare.nearness_m[inside].min() > 1.9
            # Chimneys and rooftop units stand a little above the recorded height.
            assert height_m - 0.6 < bare.nearness_m[inside].max() < height_m + 1.3
            assert overgrown[inside].mean() < 0.3
    assert roofed.mean() > 0.08
    # Nothing else that is built is taller than a lorry.
    assert bare.nearness_m[~roofed].max() < 3.5


def test_outlines_lie_on_the_edges_in_the_picture(scene):
    grey = scene.pixels.mean(axis=2)
    edges = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    outlines = rasterize(shapely.boundary(scene.truth), grey.shape, transform=scene.transform).astype(bool)
    outlines[[0, -1]] = outlines[:, [0, -1]] = False
    shifts = [(row, col) for row in (-2, 0, 2) for col in (-2, 0, 2)]
    assert max(shifts, key=lambda shift: edges[np.roll(outlines, shift, axis=(0, 1))].mean()) == (0, 0)


def test_a_crown_is_what_can_be_seen_of_a_tree():
    grid = Grid(400, 0.1)
    trees = [
        Tree(OAK, -8 + 8j, 5, 20),
        Tree(BEECH, -7 + 8j, 2, 6),
        Tree(BEECH, -2 + 8j, 3.5, 9),
        Tree(SPRUCE, 8 - 9j, 3, 18),
        Tree(SNAG, -9 - 9j, 2.5, 12),
    ]
    world = World(Ground(grid, (0, 0, 0)))
    for number, tree in enumerate(trees):
        tree.grow(np.random.default_rng(number), world.foliage, number)
    seen = from_above(world, world.foliage)
    owners = np.append(-1, world.foliage.clumps().owners).astype(np.int32)[seen.parts]

    crowns = visible_crowns(owners, grid, trees)
    assert list(crowns) == [0, 2, 3, 4]
    for number in (0, 2, 3):
        drawn, outlined = owners == number, shapely.contains_xy(crowns[number], *centres(grid))
        assert outlined[drawn].mean() > 0.9
        # An outline takes in the gaps between branches.
        assert drawn[outlined].mean() > 0.8
        assert seen.nearness_m[drawn].max() == pytest.approx(trees[number].height_m, abs=0.4)
    assert crowns[0].distance(crowns[2]) < 0.2
