"""Heights of drawn boxes, and of a rendered town."""

import numpy as np
import pytest
import shapely
from scipy import ndimage
from shapely.affinity import rotate, translate

from overflight.imagery.angles import Angles
from overflight.imagery.ground import moved
from overflight.roofs.buildings.heights import estimate_heights
from overflight.roofs.buildings.sight import reach_m
from overflight.scenes import Viewpoint, render_town

RESOLUTION_M = 0.3
ROWS, COLS = np.indices((200, 200)) + 0.5
VALID = np.ones((200, 200), bool)
BOX = rotate(shapely.box(80, 85, 130, 120), 15)
ELL = shapely.box(80, 80, 140, 105).union(shapely.box(115, 80, 140, 140))
NADIR = Angles(sun_azimuth_deg=140, sun_elevation_deg=45, off_nadir_deg=0)
ASLANT = Angles(sun_azimuth_deg=140, sun_elevation_deg=45, off_nadir_deg=25, view_azimuth_deg=250)
OVERCAST = Angles(off_nadir_deg=30, view_azimuth_deg=250)


def drawn(roof, height_m, angles):
    """A flat roof on a lawn."""
    pixels = np.full((200, 200, 3), (120.0, 135, 90))
    lean, shadow = (np.array(v or (0, 0)) * height_m / RESOLUTION_M for v in (angles.lean_per_m, angles.shadow_per_m))
    foot = translate(roof, *-lean)
    for shift, colour in ((shadow, (55, 66, 54)), (lean, (100, 96, 104))):
        swept = shapely.union_all([translate(foot, *share * shift) for share in np.linspace(0, 1, 60)])
        pixels[shapely.contains_xy(swept, COLS, ROWS)] = colour
    pixels[shapely.contains_xy(roof, COLS, ROWS)] = (180, 140, 120)
    noise = np.random.default_rng(0).normal(0, 1.5, pixels.shape)
    return (ndimage.gaussian_filter(pixels, (0.5, 0.5, 0)) + noise).astype(np.uint8)


def measure(pixels, outline, angles, valid=VALID, others=()):
    return estimate_heights(pixels, valid, RESOLUTION_M, np.array([outline]), np.array([outline, *others]), angles)


@pytest.mark.parametrize("angles", [NADIR, ASLANT, OVERCAST])
@pytest.mark.parametrize("roof", [BOX, ELL])
@pytest.mark.parametrize("height_m", [5, 12])
def test_a_drawn_building_has_its_height(roof, height_m, angles):
    found = measure(drawn(roof, height_m, angles), roof, angles)
    assert found.eaves_m[0] == pytest.approx(height_m, abs=0.5)
    assert abs(found.height_m[0] - height_m) < 2 * found.height_sd_m[0]
    assert found.building_evidence[0] > 0.4
    if angles.shadow_per_m:
        assert found.height_m[0] == pytest.approx(height_m, abs=0.6)


def test_a_loose_and_rounded_outline_in_a_grey_image_will_do():
    loose = translate(BOX.buffer(-4).buffer(4.5), -1.2, -1.2)
    assert measure(drawn(BOX, 6, NADIR)[..., :1], loose, NADIR).height_m[0] == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize("angles", [NADIR, ASLANT])
def test_paving_has_no_height_and_the_evidence_is_against_it(angles):
    found = measure(drawn(BOX, 0, angles), BOX, angles)
    assert np.isnan([found.height_m, found.height_sd_m, found.eaves_m]).all()
    assert found.building_evidence[0] < -0.2


@pytest.mark.parametrize("angles", [Angles(), Angles(sun_azimuth_deg=140, sun_elevation_deg=90, off_nadir_deg=0)])
def test_angles_that_tell_nothing_leave_everything_open(angles):
    found = measure(drawn(BOX, 8, NADIR), BOX, angles)
    assert np.isnan(found.height_m[0])
    assert found.building_evidence[0] == 0


def test_the_suns_azimuth_alone_gives_evidence_but_no_height():
    found = measure(drawn(BOX, 8, NADIR), BOX, Angles(sun_azimuth_deg=140))
    assert np.isnan(found.height_m[0])
    assert found.shadow_evidence[0] > 0.5


def test_a_shadow_whose_end_is_hidden_gives_no_height_and_no_evidence():
    pixels, near = drawn(BOX, 12, NADIR), BOX.buffer(6)
    for found in (
        measure(pixels, BOX, NADIR, valid=shapely.contains_xy(near, COLS, ROWS)),
        measure(pixels, BOX, NADIR, others=[BOX.buffer(60).difference(near)]),
        measure(pixels[72:, 72:], translate(BOX, -72, -72), NADIR, valid=VALID[72:, 72:]),
    ):
        assert np.isnan(found.height_m[0])
        assert abs(found.building_evidence[0]) < 0.15


def test_odd_outlines_are_answered():
    odd = [shapely.Polygon(), shapely.Point(5, 5), shapely.box(-90, -90, -50, -50), shapely.box(9, 9, 9.1, 60)]
    outlines = np.array([*odd, shapely.MultiPolygon([BOX, shapely.box(20, 170, 24, 174)])])
    pixels = drawn(BOX, 8, NADIR)
    found = estimate_heights(pixels, VALID, RESOLUTION_M, outlines, outlines, NADIR)
    assert found.height_m == pytest.approx([np.nan] * 4 + [8], abs=0.6, nan_ok=True)
    assert estimate_heights(pixels, VALID, RESOLUTION_M, outlines[:0], outlines[:0], NADIR).height_m.shape == (0,)


@pytest.fixture(scope="module", params=[Viewpoint(0, 0), Viewpoint(25, 300)])
def town(request):
    scene = render_town(1100, 512, viewpoint=request.param)
    angles = Angles(
        sun_azimuth_deg=scene.sun.azimuth_deg,
        sun_elevation_deg=scene.sun.elevation_deg,
        off_nadir_deg=scene.viewpoint.off_nadir_deg,
        view_azimuth_deg=scene.viewpoint.azimuth_deg,
    )
    return scene, moved(scene.truth, ~scene.transform), angles


def in_window(scene, outlines, neighbours, angles, left=0, top=0, right=None, bottom=None):
    pixels = scene.pixels[top:bottom, left:right]
    outlines, neighbours = (shapely.transform(each, lambda xy: xy - (left, top)) for each in (outlines, neighbours))
    return estimate_heights(pixels, np.ones(pixels.shape[:2], bool), RESOLUTION_M, outlines, neighbours, angles, 15)


def test_most_ridges_of_a_town_are_found_within_a_tenth(town):
    scene, outlines, angles = town
    errors = abs(in_window(scene, outlines, outlines, angles).height_m / scene.heights_m - 1)
    uncut = shapely.within(outlines, shapely.box(1, 1, 511, 511))
    assert np.isfinite(errors[uncut]).mean() > 0.6
    assert np.nanmedian(errors) < 0.1


def test_a_window_of_the_stated_reach_gives_the_same_answer(town):
    scene, outlines, angles = town
    everything = np.array(list(in_window(scene, outlines, outlines, angles).columns().values()))
    reach_px = reach_m(angles, RESOLUTION_M, 15) / RESOLUTION_M
    for outline, expected in zip(outlines, everything.T, strict=True):
        window = outline.buffer(reach_px)
        bounds = np.rint(window.bounds).clip(0).astype(int)
        alone = in_window(scene, np.array([outline]), outlines[shapely.intersects(outlines, window)], angles, *bounds)
        np.testing.assert_array_equal(np.concatenate(list(alone.columns().values())), expected)
