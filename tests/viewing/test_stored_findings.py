"""Objects with known places and scores, through the writer and out as a map's tiles."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely

from material import iou
from overflight.errors import InputError
from overflight.files import File
from overflight.imagery.raster import Raster
from overflight.learning.handcrafted import handcrafted
from overflight.objects.decision import feature_names
from overflight.objects.layer import Objects, origins_of
from overflight.viewing.findings import Findings
from overflight.viewing.storing import store_findings

MODEL = handcrafted("roofs").with_threshold(0.333333)


def stored(folder, outlines, scores, pixel_m=(0.5, 0.5)):
    raster = Raster(
        file=File(path=Path("a.tif"), size=0, changed_ns=0),
        shape=(8192, 8192),
        bands=(1, 2, 3),
        has_rgb=True,
        transform=(1, 0, 0, 0, 1, 0),
        crs=None,
        pixel_m=pixel_m,
        needs_stretch=False,
        needs_copy=False,
    )
    count = len(outlines)
    origins = origins_of(np.zeros(count), np.ones(count), np.zeros((count, len(feature_names(MODEL)))))
    objects = Objects(np.array(outlines), np.array(scores, float), origins=origins)
    store_findings(folder, MODEL, raster.grid(), (objects[part] for part in np.array_split(np.arange(count), 3)), 0.05)
    return Findings(folder)


def shown(found, *tile):
    features = json.loads(found.outlines(*tile))["features"]
    return (
        np.array([each["id"] for each in features], int),
        np.array([each["properties"]["score"] for each in features]),
        np.array([shapely.geometry.shape(each["geometry"]) for each in features]),
    )


def alpha(found, *tile_and_score):
    picture = cv2.imdecode(np.frombuffer(found.shading(*tile_and_score), np.uint8), cv2.IMREAD_UNCHANGED)
    assert (picture[..., :3] == (0x20, 0xB0, 0xFF)).all()
    return picture[..., 3]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """A crowded corner that is 16% covered, one lone hut, and a lake with an island."""
    x, y = (axis.ravel() for axis in np.mgrid[3:1500:20, 3:1500:20])
    hut, lake = (
        shapely.box(7000, 300, 7003, 303),
        shapely.box(3200, 4800, 6400, 7680) - shapely.box(4000, 6000, 4800, 6410),
    )
    scores = np.append(np.random.default_rng(0).uniform(0.05, 0.8, len(x)), [0.9, 0.57])
    return stored(tmp_path_factory.mktemp("town"), [*shapely.box(x, y, x + 8, y + 8), hut, lake], scores)


def test_a_tile_has_exactly_the_objects_that_reach_into_it(town):
    every = town.objects(np.arange(len(town)))
    for level, x, y in [(0, 0, 0), (0, 3, 5), (0, 27, 1), (0, 20, 20), (0, 17, 24), (0, 31, 31)]:
        tile = shapely.box(*np.array([x, y, x + 1, y + 1]) * 256 << level)
        ids, _, outlines = shown(town, level, x, y)
        assert sorted(ids) == np.flatnonzero(shapely.area(shapely.intersection(every.outlines, tile))).tolist()
        assert shapely.equals(
            shapely.intersection(outlines, tile), shapely.intersection(every.outlines[ids], tile)
        ).all()


def test_outlines_give_way_to_shading_where_a_screen_would_hold_too_many(town):
    assert town.summary.outline_level == 0
    assert town.outlines(1, 0, 0) is town.outlines(0, 32, 0) is town.outlines(0, -1, 0) is None
    assert town.shading(0, 0, 0, 0.5) is town.shading(6, 0, 0, 0.5) is town.shading(5, 1, 0, 0.5) is None


def test_from_afar_a_lone_hut_shows_and_a_town_is_paler_than_a_lake(town):
    far = alpha(town, 5, 0, 0, 0.05)
    hut, houses, lake, island = far[9, 218], far[:46, :46], far[150:187, 100:200], far[189:199, 126:149]
    assert 0 < hut <= houses.min() <= houses.max() < lake.min() < 255
    assert not island.any()
    assert not far[50:149].any()


def test_shading_follows_the_slider(town):
    assert alpha(town, 5, 0, 0, 0.57)[160, 150] > 0
    assert alpha(town, 5, 0, 0, 0.58)[160, 150] == 0
    assert np.argwhere(alpha(town, 5, 0, 0, 0.9)).tolist() == [[9, 218]]
    assert not alpha(town, 5, 0, 0, 0.91).any()
    _, scores, _ = zip(*(shown(town, 0, x, y) for x in (0, 1) for y in (0, 1)), strict=True)
    assert (alpha(town, 1, 0, 0, 0.333333) > 0).sum() == pytest.approx(
        16 * (np.concatenate(scores) >= 0.333333).sum(), 0.1
    )
    assert not alpha(town, 1, 8, 3, 0).any()


def test_rounded_scores_fall_on_the_same_side_of_every_step_as_the_exact_ones(tmp_path):
    exact = np.array([0.29, np.nextafter(0.29, 0), 0.333333, 0.333332, 0.33339, 0.99999, 1])
    found = stored(tmp_path, [shapely.box(20 * n, 0, 20 * n + 10, 10) for n in range(len(exact))], exact)
    _, scores, _ = shown(found, found.summary.outline_level, 0, 0)
    for step in range(101):
        assert (scores >= step / 100).sum() == (exact >= step / 100).sum() == found.summary.counts[step]
    assert ((scores >= 0.333333).sum(), found.summary.count, found.summary.area_m2) == (4, 4, 100)


@pytest.mark.parametrize("pixel_m", [(0.5, 0.5), (1, 0.5)])
def test_a_huge_ragged_region_is_clipped_and_simplified_for_each_tile(tmp_path, pixel_m):
    turn = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    radius = 3000 + 200 * np.sin(9 * turn) + 3 * np.sin(2000 * turn)
    region = shapely.Polygon(4096 + np.column_stack([radius * np.cos(turn), radius * np.sin(turn)]))
    found, squeeze = stored(tmp_path, [region], [0.9], pixel_m), pixel_m[0] / pixel_m[1]
    for level in range(found.summary.outline_level + 1):
        x, y = 7100 // (256 << level), int(4100 * squeeze) // (256 << level)
        tile = shapely.box(*np.array([x, y / squeeze, x + 1, (y + 1) / squeeze]) * (256 << level))
        _, _, (outline,) = shown(found, level, x, y)
        assert iou(shapely.make_valid(outline) & tile, region & tile) > 0.99
        assert outline.within(tile.buffer(128 << level, join_style="mitre"))
        assert shapely.get_num_coordinates(outline) < 1500


def test_a_folder_without_findings_is_refused(tmp_path):
    with pytest.raises(InputError, match="missing or damaged"):
        Findings(tmp_path)
