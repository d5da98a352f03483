"""Worlds simple enough to work out by hand."""

import cmath
import math

import numpy as np
import pytest
import shapely

from overflight.scenes import Sun
from overflight.scenes.optics.camera import photograph
from overflight.scenes.optics.depth import look
from overflight.scenes.optics.view import View
from overflight.scenes.world import World
from overflight.scenes.world.frame import Frame, Rect
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.ground import Ground
from overflight.scenes.world.mesh import Finish

GRID = Grid(200, 0.25)
GREY = Finish((160, 160, 160))
ROWS, COLS = np.indices((200, 200))
X, Y = (COLS - 99.5) / 4, (99.5 - ROWS) / 4


@pytest.fixture
def world():
    return World(Ground(GRID, GREY.colour))


def picture(world, sun):
    return photograph(np.random.default_rng(0), world, sun).pixels.astype(float)


def shadowed(pixels):
    return pixels[..., 0] < 0.72 * np.median(pixels[..., 0])


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_a_facet_takes_exactly_the_cells_that_it_covers(world):
    frame, rect = Frame(20 + 3j, cmath.rect(1, 0.5)), Rect(-9, -4, 9, 4)
    world.mesh.box(frame, rect, 7, GREY)
    seen = look(View.covering(GRID, 0, (0, 0, 1)), world.mesh.facets(), world.foliage.clumps())
    inside = shapely.contains_xy(frame.polygon(rect), X, Y)
    assert np.array_equal(seen.parts > 0, inside)
    assert seen.nearness_m[inside] == pytest.approx(7, abs=0.005)


@pytest.mark.parametrize("sun", [Sun(90, 45), Sun(140, 60), Sun(250, 25), Sun(10, 35)])
def test_a_shadow_is_the_footprint_swept_away_from_the_sun(world, sun):
    world.mesh.box(Frame(), Rect(-4, -4, 4, 4), 8, GREY)
    length_m, azimuth = 8 / math.tan(math.radians(sun.elevation_deg)), math.radians(sun.azimuth_deg)
    footprint = shapely.box(-4, -4, 4, 4)
    tip = shapely.transform(footprint, lambda xy: xy - length_m * np.array([math.sin(azimuth), math.cos(azimuth)]))
    expected = shapely.contains_xy(footprint.union(tip).convex_hull.difference(footprint), X, Y)

    pixels = picture(world, sun)
    assert overlap(shadowed(pixels), expected) > 0.93
    red, _, blue = pixels[expected].mean(axis=0)
    assert blue > 1.15 * red


def test_a_shadow_from_outside_the_image_falls_shorter_on_a_roof(world):
    world.mesh.box(Frame(), Rect(26, -40, 30, 40), 20, GREY)
    world.mesh.box(Frame(), Rect(-30, 0, 26, 40), 8, GREY)
    dark = shadowed(picture(world, Sun(90, 45)))
    assert X[dark & (Y < -5)].min() == pytest.approx(26 - 20, abs=0.4)
    assert X[dark & (Y > 5)].min() == pytest.approx(26 - 12, abs=0.4)


def test_a_ball_of_leaves_is_seen_in_its_place_and_throws_its_shadow(world):
    world.foliage.add(np.array([[5.0, -5.0, 12.0]]), 3, GREY.colour, owner=7)
    photo = photograph(np.random.default_rng(0), world, Sun(180, 45))
    crown = photo.fine_grid.to_world(np.argwhere(photo.owners == 7)[:, ::-1])
    assert crown.mean(axis=0) == pytest.approx((5, -5), abs=0.2)
    shadow = shadowed(photo.pixels) & (Y > 0)
    assert (X[shadow].mean(), Y[shadow].mean()) == pytest.approx((5, 7), abs=0.3)


def test_the_slope_that_faces_the_sun_is_the_brighter(world):
    world.mesh.frustum(Frame(), Rect(-10, -5, 10, 5), 3, Rect(-10, 0, 10, 0), 6, GREY, GREY)
    pixels = picture(world, Sun(180, 50))
    south, north, level = (pixels[(abs(X) < 8) & (abs(Y - y) < 2)].mean() for y in (-2.5, 2.5, -15))
    assert south > 1.05 * level
    assert north < 0.85 * level
