from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

import overflight
from material import PLACE, UTM, paint, read_layer, scatter, write_image, write_shapes
from overflight.api import training_job
from overflight.errors import OutputError
from overflight.imagery.datasets import gdal
from overflight.imagery.raster import describe
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, write_marks
from overflight.learning import blocks, scouting
from overflight.plans import ground
from overflight.plans.labelled import area_file
from overflight.plans.loop import run_stages

QUICK = {"operators": "match_colours,threshold,components"}
SHAPE = (672, 784)
WOODS = shapely.box(0, 448, 784, 672)  # below the town
ROOFS = np.array(scatter((448, 784), 4))
MIDDLES = shapely.centroid(ROOFS)
IS_WEST = shapely.get_x(MIDDLES) < 336


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Only the west is labelled."""
    folder = tmp_path_factory.mktemp("town")
    image, labels = (
        write_image(folder / "town.tif", paint(ROOFS, SHAPE)),
        write_shapes(folder / "west.gpkg", ROOFS[IS_WEST]),
    )
    trained = overflight.train(image, labels, "roofs", folder / "roofs.model", **QUICK)
    return SimpleNamespace(image=image, labels=labels, trained=trained, all=write_shapes(folder / "all.gpkg", ROOFS))


def decided(images, labels, target="roofs", **options):
    """What training would take as labelled, with all its polygons, in the first image's pixels."""
    with run_stages(ground.STAGES[:3], training_job(images, labels, target, "m", **QUICK, **options).spec) as results:
        found, file = ground.ground_of(results), area_file(results)
        taught = shapely.union_all(read_layer(file).outlines) if file else None
    return SimpleNamespace(**dict(found.labelled), blocks=found.blocks, left_out=found.left_out, taught=taught)


def test_a_district_is_learned_from_and_so_is_the_woodland_but_not_the_rest_of_the_town(town):
    taken = town.trained.ground
    assert (taken.partly, taken.is_stated, taken.file) == (["town.tif"], False, town.image.with_name("roofs.area.gpkg"))
    layer = read_layer(taken.file)
    district, empty = (shapely.union_all(layer.outlines[layer.ground == kind]) for kind in ("labelled", "empty"))
    assert layer.crs == UTM
    assert shapely.area(ROOFS[IS_WEST] - district).max() < 4
    assert not shapely.intersects(district | empty, MIDDLES[~IS_WEST]).any()
    assert (WOODS & (district | empty)).area > 0.8 * WOODS.area
    assert (taken.area_m2, taken.empty_m2) == pytest.approx((district.area / 4, empty.area / 4), rel=0.01)
    assert taken.share == pytest.approx(district.area / np.prod(SHAPE), rel=0.01)
    assert town.trained.about.training.ground_m2 > 1.2 * taken.area_m2
    assert overflight.evaluate(town.image, town.trained.model, town.all).f1 == 1


def test_the_file_of_the_ground_serves_as_an_area_and_an_edit_of_it_is_safe(town, tmp_path):
    taken = town.trained.ground
    again = decided(town.image, town.labels, area=taken.file)
    assert (again.is_stated, again.taught) == (True, None)
    assert again.area_m2 == pytest.approx(taken.area_m2 + taken.empty_m2, rel=0.01)
    write_shapes(tmp_path / "roofs.area.gpkg", [WOODS])
    with pytest.raises(OutputError, match=r"roofs\.area\.gpkg exists"):
        overflight.train(town.image, town.labels, "roofs", tmp_path / "roofs.model", runner=None, **QUICK)


def test_evaluate_scores_the_same_district_whatever_the_model(town, tmp_path):
    scores = overflight.evaluate(town.image, town.trained.model, town.labels, tmp_path)
    assert (scores.hits, scores.misses, scores.false_alarms) == (IS_WEST.sum(), 0, 0)
    assert (scores.ground.share, scores.ground.empty_m2) == (town.trained.ground.share, 0)
    assert set(read_layer(scores.ground.file).ground) == {"labelled"}

    everywhere = overflight.evaluate(town.image, town.trained.model, town.labels, complete=True)
    assert (everywhere.false_alarms, everywhere.ground.share) == ((~IS_WEST).sum(), 1)


def test_a_roof_that_is_missing_inside_a_district_is_still_a_false_alarm(town, tmp_path):
    missing = np.argmin(shapely.distance(ROOFS, shapely.Point(140, 196)))
    labels = write_shapes(tmp_path / "l.gpkg", ROOFS[IS_WEST & (np.arange(len(ROOFS)) != missing)])
    assert overflight.evaluate(town.image, town.trained.model, labels).false_alarms == 1


def test_whole_labels_give_the_blocks_of_labels_that_are_declared_complete(town):
    found, declared = decided(town.image, town.all), decided(town.image, town.all, complete=True)
    assert (found.share, found.partly, found.taught, found.is_stated, declared.is_stated) == (1, [], None, False, True)
    assert found.blocks == declared.blocks


def test_labels_that_state_their_ground_are_believed(town, tmp_path):
    west, frame = ROOFS[IS_WEST], shapely.box(*whole(SHAPE).bounds)
    mask = write_image(tmp_path / "mask.png", (burn(west, whole(SHAPE)) > 0).astype(np.uint8), None)
    marks = Marks(np.array([frame, *west]), np.array(["complete", *["yes"] * len(west)]), Form.POLYGONS)
    write_marks(marks, describe(town.image), tmp_path / "marks.gpkg")
    area = write_shapes(tmp_path / "area.gpkg", [frame])
    for labels, options in ((mask, {}), (tmp_path / "marks.gpkg", {}), (town.labels, {"area": area})):
        found = decided(town.image, labels, **options)
        assert (found.share, found.is_stated) == (1, True)


def test_labels_with_no_room_between_them_cost_no_look_at_the_image(tmp_path, monkeypatch):
    monkeypatch.setattr(scouting, "read", None)
    image = write_image(tmp_path / "a.tif", paint(ROOFS, (448, 784)))
    assert decided(image, write_shapes(tmp_path / "l.gpkg", ROOFS)).share == 1


def test_a_ragged_district_with_a_hole_is_followed_and_always_alike(town, tmp_path):
    x, y = shapely.get_coordinates(MIDDLES).T
    is_kept = (x < 560 + 120 * np.sin(y / 50)) & (np.hypot(x - 224, y - 224) > 125)
    labels = write_shapes(tmp_path / "l.gpkg", ROOFS[is_kept])
    first, second = decided(town.image, labels), decided(town.image, labels)
    assert first == second
    assert shapely.area(ROOFS[is_kept] - first.taught).max() < 4
    assert shapely.intersects(first.taught, MIDDLES[~is_kept]).mean() < 0.15


@pytest.mark.parametrize("form", ["boxes", "points"])
def test_a_district_of_crowns(form, tmp_path):
    crowns = shapely.buffer(MIDDLES, 8)
    image = write_image(tmp_path / "a.tif", paint(crowns, SHAPE))
    labels = write_shapes(tmp_path / "a.gpkg", (MIDDLES if form == "points" else shapely.envelope(crowns))[IS_WEST])
    assert (shapely.intersects(decided(image, labels, "crowns").taught, MIDDLES) == IS_WEST).all()


def test_cover_that_goes_on_past_the_edge_of_its_label(tmp_path):
    river = shapely.LineString([(0, 100), (300, 330), (784, 250)]).buffer(90)
    image = write_image(tmp_path / "a.tif", paint([river], SHAPE))
    drawn = river & shapely.box(0, 0, 300, 672)
    taught = decided(image, write_shapes(tmp_path / "l.gpkg", [drawn]), "cover").taught
    rest = (river - drawn) & shapely.box(*whole(SHAPE).bounds)
    assert (taught & drawn).area > 0.98 * drawn.area
    assert (taught & rest).area < 0.02 * rest.area
    assert (taught - river).area > drawn.area


def test_labels_made_image_by_image_are_complete(town, tmp_path):
    zoo = write_image(tmp_path / "zoo.tif", paint(ROOFS, SHAPE), UTM, PLACE @ Affine.translation(0, 900))
    write_shapes(tmp_path / "own/town.gpkg", ROOFS[IS_WEST])
    write_shapes(tmp_path / "own/zoo.gpkg", [])
    rows = (f"{x:.0f},{y:.0f}\n" for x, y in shapely.get_coordinates(MIDDLES[IS_WEST]))
    (tmp_path / "town.csv").write_text("x,y\n" + "".join(rows))
    for found in (decided([town.image, zoo], tmp_path / "own"), decided(town.image, tmp_path / "town.csv", "crowns")):
        assert (found.share, found.is_stated) == (1, True)


def test_of_a_vast_image_only_a_sample_is_read(town, tmp_path, monkeypatch):
    place = {"crs": UTM, "transform": PLACE, "dtype": "uint8", "tiled": True, "sparse_ok": True, "nodata": 0}
    with gdal(), rasterio.open(tmp_path / "vast.tif", "w", None, 60_000, 60_000, 3, **place) as file:
        file.write(paint(ROOFS, SHAPE).transpose(2, 0, 1), window=((0, 672), (0, 784)))
    windows, read = [], scouting.read
    monkeypatch.setattr(scouting, "_SAMPLE_PX", 600_000)
    monkeypatch.setattr(scouting, "read", lambda grid, window: windows.append(window) or read(grid, window))
    found = decided(tmp_path / "vast.tif", town.labels)
    assert len(windows) <= 4
    assert (shapely.intersects(found.taught, MIDDLES) == IS_WEST).all()
    assert max(max(block.tile.core) for block in found.blocks) < 1000


def test_districts_too_large_to_hold_still_leave_room_for_woodland(town, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_GROUND_PX", 300_000)
    cores = [block.tile.core for block in decided(town.image, town.labels).blocks]
    assert 0 < sum(np.prod(core.shape) for core in cores) <= 300_000
    assert any(core.bottom == SHAPE[0] for core in cores)
