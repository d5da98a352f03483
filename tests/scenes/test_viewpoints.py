"""The camera moved sideways."""

import math

import numpy as np
import pytest
import shapely
from scipy import ndimage

from overflight.errors import InputError
from overflight.scenes import Sun, Viewpoint, render_forest
from overflight.scenes.forest.crowns import visible_crowns, without_trunks
from overflight.scenes.forest.flight import west_of_centre
from overflight.scenes.optics.camera import photograph
from overflight.scenes.viewpoint import NADIR
from overflight.scenes.world import World
from overflight.scenes.world.frame import Frame, Rect
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.ground import Ground
from overflight.scenes.world.mesh import Finish
from overflight.scenes.world.trees import BIRCH, Tree

GRID = Grid(200, 0.25)
GREY, RED = (160, 160, 160), (200, 20, 20)
ROWS, COLS = np.indices((200, 200))
X, Y = (COLS - 99.5) / 4, (99.5 - ROWS) / 4


@pytest.fixture
def world():
    return World(Ground(GRID, GREY, wildness=0.2))


def shoot(world, sun, viewpoint):
    return photograph(np.random.default_rng(0), world, sun, viewpoint)


def middle(photo, owner):
    return photo.fine_grid.to_world(np.argwhere(photo.owners == owner)[:, ::-1]).mean(axis=0)


@pytest.mark.parametrize("offset_m", [10, 80, 200])
def test_a_top_moves_by_height_times_offset_over_altitude_and_its_shadow_stays(world, offset_m):
    world.foliage.add(np.array([[-5.0, -5.0, 15.0]]), 2, GREY, owner=7)
    photo = shoot(world, Sun(180, 45), west_of_centre(offset_m))
    assert middle(photo, 7) == pytest.approx((-5 + 15 * offset_m / 200, -5), abs=0.2)
    shadow = (photo.pixels[..., 0] < 110) & (Y > 0)
    assert (X[shadow].mean(), Y[shadow].mean()) == pytest.approx((-5, 10), abs=0.3)


def test_what_stands_outside_leans_in_with_the_shadow_that_falls_on_it(world):
    world.foliage.add(np.array([[-35.0, -10.0, 20.0]]), 2, GREY, owner=7)
    sunlit = shoot(world, Sun(180, 45), west_of_centre(160))
    assert middle(sunlit, 7) == pytest.approx((-19, -10), abs=0.2)

    world.foliage.add(np.array([[-35.0, -30.0, 40.0]]), 4, GREY)
    shaded = shoot(world, Sun(180, 45), west_of_centre(160))
    ball = np.hypot(X + 19, Y + 10) < 1.5
    assert shaded.pixels[ball].mean() < 0.8 * sunlit.pixels[ball].mean()


@pytest.mark.parametrize("azimuth_deg", [270, 0, 135])
def test_a_block_is_its_footprint_swept_away_from_the_camera(world, azimuth_deg):
    world.mesh.box(Frame(), Rect(-4, -4, 4, 4), 10, Finish(RED))
    red, green, _ = shoot(world, Sun(200, 50), Viewpoint(45, azimuth_deg)).pixels.astype(int).transpose(2, 0, 1)
    footprint, azimuth = shapely.box(-4, -4, 4, 4), math.radians(azimuth_deg)
    roof = shapely.transform(footprint, lambda xy: xy - 10 * np.array([math.sin(azimuth), math.cos(azimuth)]))
    expected, drawn = shapely.contains_xy(footprint.union(roof).convex_hull, X, Y), red > 1.5 * green
    assert (expected & drawn).sum() / (expected | drawn).sum() > 0.93


def test_a_shadow_climbs_a_wall(world):
    world.mesh.box(Frame(), Rect(0, -30, 5, 30), 20, Finish(GREY))
    world.mesh.box(Frame(), Rect(-40, 0, -30, 30), 38, Finish(GREY))
    red = shoot(world, Sun(270, 45), Viewpoint(10, 270)).pixels[..., 0]
    shadow = (red < 100) & (Y > 5) & (X > -10) & (X < 3)
    assert X[shadow].max() == pytest.approx((38 - 30) * math.tan(math.radians(10)), abs=0.3)


def test_the_ground_is_the_same_even_if_only_one_view_shows_a_facet(world):
    world.mesh.box(Frame(), Rect(-30, 20, -27, 24), 10, Finish(GREY, grime=0.1))
    above, aslant = (shoot(world, Sun(180, 60), viewpoint).pixels for viewpoint in (NADIR, west_of_centre(160)))
    assert not np.array_equal(above, aslant)
    assert np.array_equal(above[Y < 5], aslant[Y < 5])


def test_a_trunk_is_seen_but_not_outlined(world):
    tree = Tree(BIRCH, -10 + 0j, 2.5, 22)
    underside_m = tree.grow(np.random.default_rng(0), world.foliage, 0)
    viewpoint = west_of_centre(160)
    photo = shoot(world, Sun(180, 50), viewpoint)
    assert photo.fine_grid.to_world(np.argwhere(photo.owners == 0)[:, ::-1])[:, 0].min() == pytest.approx(-10, abs=0.5)
    owners = without_trunks(photo.owners, photo.heights_m, np.array([underside_m]))
    (crown,) = visible_crowns(owners, photo.fine_grid, [tree], viewpoint.lean).values()
    west, _, east, _ = crown.bounds
    assert west > -10 + 0.8 * underside_m - 2.5 > -2
    assert east == pytest.approx(-10 + 0.8 * 22, abs=1.5)


@pytest.fixture(scope="module")
def views():
    return [render_forest(1, 256, 0.25, offset_m=offset_m, cover=0.4) for offset_m in (0, 160)]


def test_every_view_shows_the_same_trees_and_more_lean_in(views):
    above, aslant = views
    assert (above.viewpoint, aslant.viewpoint) == (NADIR, Viewpoint(pytest.approx(38.66, abs=0.01), 270))
    assert above.transform == aslant.transform
    # No two trees are equally tall.
    heights_m, first, second = np.intersect1d(above.heights_m, aslant.heights_m, return_indices=True)
    assert len(aslant.truth) > len(heights_m) > 0.7 * len(above.truth)
    assert list(above.species[first]) == list(aslant.species[second])
    before, after = (shapely.get_coordinates(shapely.centroid(x)) for x in (above.truth[first], aslant.truth[second]))
    east, north = np.median((after - before) / heights_m[:, None], axis=0)
    assert 0.7 * 0.8 < east < 0.8
    assert north == pytest.approx(0, abs=0.02)
    assert shapely.is_valid(aslant.truth).all()
    assert shapely.union_all(aslant.truth).area == pytest.approx(shapely.area(aslant.truth).sum(), abs=1e-4)


def test_the_floor_and_its_shadows_stay_put(views):
    above, aslant = (view.pixels.astype(int) for view in views)
    same = ndimage.binary_erosion(abs(above - aslant).max(axis=2) <= 3)
    assert (same & (above[..., 1] > 110)).mean() > 0.03
    assert (same & (above[..., 1] < 75)).mean() > 0.03


@pytest.mark.parametrize("offset_m", [-10, 201, math.nan])
def test_an_impossible_offset_is_refused(offset_m):
    with pytest.raises(InputError, match=f"offset of {offset_m} m.*0 m to 200 m"):
        render_forest(0, 128, offset_m=offset_m)
