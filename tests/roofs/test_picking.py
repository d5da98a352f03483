import numpy as np
import pytest
import shapely
from shapely.affinity import rotate, translate

from overflight.imagery.angles import Angles
from overflight.roofs.grouping import group
from overflight.roofs.joining import join
from overflight.roofs.picking import pick
from overflight.roofs.settings import WORKING_RESOLUTION_M

ROOF = shapely.box(44, 50, 84, 76)
SUN = Angles(sun_azimuth_deg=315, sun_elevation_deg=45, off_nadir_deg=0)


def shadow_of(roof):
    return shapely.convex_hull(roof | translate(roof, 8, 8)), 40


def picked(pixels, angles=None, is_valid=True):
    valid = np.full(pixels.shape[:2], is_valid)
    grouping = group(pixels, valid, WORKING_RESOLUTION_M, angles)
    return pick(grouping, join(grouping), pixels, valid)


def ious(found, roofs):
    """(found, roofs)"""
    common = shapely.area(shapely.intersection(found[:, None], roofs))
    return common / (shapely.area(found)[:, None] + shapely.area(roofs) - common)


def assert_maps(found, *roofs):
    assert len(found) == len(roofs)
    assert ious(found, roofs).max(axis=0).min() > 0.85


def test_half_of_a_gabled_roof_gives_way_to_the_whole(draw):
    assert_maps(picked(draw(shadow_of(ROOF), (ROOF, 170), (shapely.box(44, 50, 84, 63), 210)), SUN)[0], ROOF)


def test_a_roof_takes_in_neither_its_shadow_nor_its_drive(draw):
    assert_maps(picked(draw((shapely.box(32, 50, 44, 76), 135), shadow_of(ROOF), (ROOF, 200)), SUN)[0], ROOF)


@pytest.mark.parametrize("bottom", [76, 100])
def test_neighbours_of_different_colours_stay_two(draw, bottom):
    left, right = shapely.box(30, 50, 64, 76), shapely.box(64, 50, 98, bottom)
    pixels = draw((left, 200), (right, 170))
    pixels[..., 0] = draw((left, 200), (right, 240))[..., 0]
    assert_maps(picked(pixels)[0], left, right)


def test_paving_scores_below_a_roof_that_casts_a_shadow(draw):
    roof, paving = translate(ROOF, -25, -30), translate(ROOF, 25, 30)
    found, scores = picked(draw(shadow_of(roof), (roof, 200), (paving, 200)), SUN)
    of_roof, of_paving = scores @ (ious(found, [roof, paving]) > 0.8)
    assert of_roof > 0.95
    assert of_paving < of_roof - 0.1


def test_a_roof_is_clipped_to_the_window(draw):
    roof, window = rotate(shapely.box(40, -20, 80, 30), 10), shapely.box(0, 0, 128, 128)
    found, _ = picked(draw((roof, 200)))
    assert_maps(found, roof & window)
    assert window.covers(found[0])


@pytest.mark.parametrize("shape", [(1, 1, 3), (64, 40, 1)])
@pytest.mark.parametrize("is_valid", [True, False])
def test_a_blank_window_has_no_roofs(shape, is_valid):
    found, scores = picked(np.full(shape, 90, np.uint8), SUN, is_valid)
    assert found.shape == scores.shape == (0,)


def test_the_map_of_a_town_is_mostly_right_and_has_no_overlaps(roof_town):
    found, scores = picked(roof_town.pixels, roof_town.angles)
    hits = (ious(found, roof_town.outlines) > 0.5).sum()
    assert 2 * hits / (len(found) + len(roof_town.outlines)) > 0.6
    assert shapely.is_valid(found).all()
    assert ((scores >= 0.5) & (scores <= 1)).all()
    assert np.triu(ious(found, found), 1).max() < 0.1


@pytest.mark.parametrize(("left", "top"), [(30, 66), (40, 74)])
def test_neighbours_of_one_colour_with_a_lane_between_stay_two(draw, left, top):
    roofs = shapely.box(30, 36, 98, 58), shapely.box(left, top, left + 22, top + 32)
    assert_maps(picked(draw(*((roof, 200) for roof in roofs)))[0], *roofs)
