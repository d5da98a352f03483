"""What holds for towns and forests alike."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
import shapely
from rasterio.transform import array_bounds

from overflight.errors import InputError
from overflight.scenes import MID_MORNING, render_forest, render_town

each_renderer = pytest.mark.parametrize("render", [render_town, render_forest])


def extent(scene):
    return shapely.box(*array_bounds(*scene.pixels.shape[:2], scene.transform))


@each_renderer
def test_a_seed_gives_one_scene_whatever_the_time_zone(render):
    first = render(5, size_px=128)
    again = render(5, size_px=128, when=MID_MORNING.astimezone(timezone(timedelta(hours=-11))))
    assert np.array_equal(first.pixels, again.pixels)
    assert list(first.truth) == list(again.truth)
    assert not np.array_equal(first.pixels, render(6, size_px=128).pixels)


@each_renderer
def test_the_hour_changes_the_light_but_not_the_truth(render):
    morning, evening = (render(5, size_px=128, when=datetime(2024, 6, 21, hour, tzinfo=UTC)) for hour in (7, 19))
    assert morning.sun.azimuth_deg < 100 < 280 < evening.sun.azimuth_deg
    assert np.abs(morning.pixels.astype(int) - evening.pixels).mean() > 10
    assert list(morning.truth) == list(evening.truth)
    assert np.array_equal(morning.heights_m, evening.heights_m)


@each_renderer
@pytest.mark.parametrize("seed", range(3))
def test_a_small_scene_has_a_few_objects(render, seed):
    assert len(render(seed, size_px=256).truth) >= 4


def test_truth_is_valid_polygons_within_the_image_that_do_not_overlap(scene):
    assert scene.pixels.shape == (384, 384, 3)
    assert scene.pixels.dtype == np.uint8
    assert {outline.geom_type for outline in scene.truth} == {"Polygon"}
    assert shapely.is_valid(scene.truth).all()
    assert shapely.within(scene.truth, extent(scene).buffer(1e-6)).all()
    assert shapely.union_all(scene.truth).area == pytest.approx(shapely.area(scene.truth).sum(), abs=1e-4)
    assert scene.heights_m.shape == scene.truth.shape
    assert ((scene.heights_m > 2) & (scene.heights_m < 30)).all()


@each_renderer
def test_night_is_refused(render):
    with pytest.raises(InputError, match=r"2024-06-21 23:00 UTC the sun is \d+° below the horizon"):
        render(0, when=datetime(2024, 6, 21, 23, tzinfo=UTC))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"seed": -1}, "-1"), ({"seed": 0, "size_px": 8}, "8 px"), ({"seed": 0, "resolution_m": 30}, "30 m")],
)
def test_impossible_scenes_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        render_town(**arguments)
