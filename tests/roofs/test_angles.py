from datetime import UTC, datetime

import numpy as np
import pytest
from affine import Affine

from overflight.imagery.angles import Angles, angles_at, angles_from_tags
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.roofs.sunlight import estimate_shadow_direction

UTM, SHAPE = "EPSG:32631", (100, 100)
NORTH_UP = Affine(1, 0, 499_950, 0, -1, 5_000_000)  # on the central meridian


def test_shadows_fall_away_from_the_sun_and_tops_lean_away_from_the_camera():
    angles = Angles(sun_azimuth_deg=180, sun_elevation_deg=45, off_nadir_deg=45, view_azimuth_deg=90)
    assert angles.shadow_per_m == pytest.approx((0, -1))
    assert angles.lean_per_m == pytest.approx((-1, 0))
    assert Angles().shadow_per_m is Angles().lean_per_m is None
    assert Angles(off_nadir_deg=0).lean_per_m == (0, 0)


def test_a_target_azimuth_points_away_from_the_camera():
    tags = {"SUN_AZIMUTH": "132.8", "SUN_ELEVATION": "69.9", "OFF_NADIR": "5.7", "TARGET_AZIMUTH": "64.9"}
    found = angles_from_tags(tags, NORTH_UP, UTM, SHAPE)
    assert list(found.model_dump().values()) == pytest.approx([132.8, 69.9, 5.7, 244.9], abs=0.01)


def test_senseless_tags_count_as_absent():
    tags = {"SUN_AZIMUTH": "south", "SUN_ELEVATION": "-3", "OFF_NADIR": "nan", "VIEW_AZIMUTH": "-9999"}
    assert angles_from_tags(tags, NORTH_UP, UTM, SHAPE) == Angles()


@pytest.mark.parametrize(
    ("change", "expected_deg"), [(Affine.identity(), 30), (Affine.scale(1, -1), 150), (Affine.rotation(90), 300)]
)
def test_azimuths_follow_a_flipped_or_turned_image(change, expected_deg):
    turned = Angles(sun_azimuth_deg=30).in_image(NORTH_UP @ change, UTM, SHAPE)
    assert turned.sun_azimuth_deg == pytest.approx(expected_deg, abs=0.01)


def test_the_sun_of_an_equinox_noon_stands_in_the_south():
    noon = datetime(2024, 3, 20, 11, 55, tzinfo=UTC)
    found = angles_at(noon, NORTH_UP, UTM, SHAPE)
    assert (found.sun_azimuth_deg, found.sun_elevation_deg) == pytest.approx((180, 45), abs=0.5)
    assert angles_at(noon, Affine.identity(), None, SHAPE) == Angles()


def test_known_angles_win_over_those_that_complete_them():
    both = Angles(sun_azimuth_deg=10).completed_by(Angles(sun_azimuth_deg=20, off_nadir_deg=5))
    assert both == Angles(sun_azimuth_deg=10, off_nadir_deg=5)


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_the_shadows_direction_is_read_from_the_pixels(roof_town, other_roof_town, quarter_turns):
    windows = [(np.rot90(town.pixels, quarter_turns), town.valid) for town in (roof_town, other_roof_town)]
    found_deg = estimate_shadow_direction(windows, WORKING_RESOLUTION_M)
    assert (found_deg + 90 * quarter_turns - roof_town.angles.sun_azimuth_deg) % 360 == pytest.approx(180, abs=15)


def test_noise_has_no_shadows():
    noise = np.random.default_rng(0).integers(90, 130, (256, 256, 3), np.uint8)
    assert estimate_shadow_direction([(noise, np.ones((256, 256), bool))], 0.45) is None
    assert estimate_shadow_direction([(noise[:3, :3], np.zeros((3, 3), bool))], 0.45) is None
    assert estimate_shadow_direction([], 0.45) is None
