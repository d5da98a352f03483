"""The studies of roofs at a size that takes seconds."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely

import overflight
from material import paint, scatter, write_image, write_shapes
from overflight.errors import InputError
from overflight.imagery.angles import Angles
from overflight.imagery.raster import describe
from overflight.plans.loop import run_stages
from overflight.scenes import render_town
from overflight.studies.roofs import active_learning, candidates, learning_curve, sources, splits, tiles
from overflight.studies.roofs.table import Image, Table, table_of


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    monkeypatch.setattr(sources, "SIDE_PX", 192)
    monkeypatch.setattr(splits, "BLOCK_PX", 64)
    monkeypatch.setattr(splits, "REPEATS", 2)
    monkeypatch.setattr(splits, "WITHIN_IMAGES", 2)
    monkeypatch.setattr(splits, "_LOCATION_FOLDS", 2)
    monkeypatch.setattr(active_learning, "_FINE", (20, 50, 100, 200))
    monkeypatch.setattr(learning_curve, "SPLITS", 2)
    monkeypatch.setattr(active_learning, "RUNS", 1)


@pytest.fixture(scope="module")
def town_set(tmp_path_factory):
    """One town to learn from and one to score."""
    folder = tmp_path_factory.mktemp("set")
    for split, seed in (("train", 1000), ("test", 1001)):
        render_town(seed, 224, 0.45).save(folder / split / "images" / "a.tif", folder / split / "labels" / "a.gpkg")
    (folder / "set.json").write_text('{"target": "roofs"}')
    return folder


def studied(name, out, **options):
    done = overflight.study(name, out, seed=1000, **options)
    assert json.loads((out / "summary.json").read_text()) == done.summary
    page = (out / "report.html").read_text()
    assert '<figure><img alt="' in page
    assert 'class="plotly-graph-div"' in page
    return done.summary, page, done.headlines


def test_classifiers_on_towns_from_two_aspects(tmp_path, monkeypatch):
    # A map of colours stands in for the network's, which takes longer to compile than all of this takes to run.
    monkeypatch.setattr(sources, "_NETWORKS_OPERATORS", "match_colours,threshold,components")
    summary, page, _ = studied("roof-classifiers", tmp_path, towns=3)
    assert summary["candidate_recall"] > 0.8
    for measure in ("auc", "average_precision"):
        own = summary[measure]
        assert min(own["default"], own["default-without-network"]) > max(own["naive-bayes"], own["handcrafted"])
        assert all(low < own[name] < high for name, (low, high) in summary["intervals"][measure].items())
    assert list(summary["conditions"]) == ["within", "blocks", "aspect", "location"]
    for own in summary["conditions"].values():
        assert "default" not in own["auc"]
        assert own["oblique"]["auc"]["default-without-network"]["mean"] > 0.55
    assert "overlap with rendered truth" in page


def test_learning_curves_rise_and_the_handcrafted_one_is_flat(town_set, tmp_path):
    summary, page, _ = studied("learning-curve", tmp_path, set=town_set)
    assert len(set(summary["auc"]["handcrafted"]["mean"])) == 1
    assert summary["auc"]["default-without-network"]["mean"][0] < summary["auc"]["default-without-network"]["mean"][9]
    assert sum(summary["by_p_roof"]["naive-bayes"]["roofs"]) == pytest.approx(1)
    assert "overlap with published footprints" in page


def test_active_learning_ends_at_the_passive_score(town_set, tmp_path):
    summary, _, _ = studied("active-learning", tmp_path, set=town_set)
    assert {"passive", "paper", "default"} <= summary["label_share_for_98"].keys()
    assert summary["label_share_for_98"]["default"] == summary["labels_for_98"]["default"] / summary["candidates"]
    for own in (summary, summary["average_precision"], summary["erring_labeler"]):
        assert own["final_score"]["default"] == pytest.approx(own["passive_score"]["default"], abs=1e-3)
    assert summary["share_asked"]["paper"] < summary["share_asked"]["passive"] == 1
    assert summary["erring_labeler"]["passive_score"]["default"] < summary["erring_labeler"]["best_score"]


def test_simulated_labelers_are_called_that_everywhere(town_set, tmp_path):
    summary, page, headlines = studied("agreement", tmp_path, set=town_set)
    assert summary["simulated"]
    assert "simulated" in headlines[0]
    assert "<h1>Agreement of simulated labelers" in page
    assert 0.6 < summary["between_labelers"]["mean_kappa"] < summary["between_sittings"]["mean_kappa"] < 1
    assert overflight.study("agreement", tmp_path, seed=1000, set=town_set).summary == summary


@pytest.mark.parametrize(("curve", "count"), [([1, 1, 1], 10), ([1, 0, 1], 30), ([0, 1, 1], 20), ([1, 1, 0], None)])
def test_a_goal_is_reached_only_where_the_curve_stays_above_it(curve, count):
    assert active_learning.needed([10, 20, 30], np.array(curve), 1) == count


def test_tiles_give_the_table_of_the_whole_image_and_every_building_counts(tmp_path, monkeypatch):
    shapes = scatter((112, 896), 1)
    for split in sources.SPLITS:
        write_image(
            tmp_path / split / "images" / "a.tif", paint([*shapes, shapely.box(400, 120, 430, 140)], (160, 896))
        )
        write_shapes(tmp_path / split / "labels" / "a.gpkg", [*shapes, shapely.box(100, 120, 130, 140)])
    (tmp_path / "set.json").write_text('{"target": "roofs"}')
    tables = []
    for tile_px in (896, 224):
        monkeypatch.setattr(tiles, "TILE_PX", tile_px)
        with run_stages(candidates.STAGES, sources.job_for("", tmp_path, 0, tmp_path, None).spec) as results:
            table = table_of(results)
            assert (table.images[0].buildings, table.images[0].found) == (len(shapes) + 1, len(shapes))
            columns = np.column_stack([table.corners.reshape(-1, 8), table.is_roof, table.features[:, :9]])
            tables.append(np.unique(columns, axis=0))
    assert tables[0] == pytest.approx(tables[1], abs=1e-3)


def test_blocks_keep_teachers_off_the_scored_ground(tmp_path):
    corners = np.random.default_rng(0).uniform(0, 400, (500, 1, 2)) + np.array([(0, 0), (20, 0), (20, 20), (0, 20)])
    np.save(tmp_path / "corners.npy", corners)
    np.save(tmp_path / "image.npy", np.zeros(500, int))
    learn, scored = splits.by_blocks(Table([], tmp_path), np.arange(500), np.random.default_rng(0))
    assert min(len(learn), len(scored)) > 100
    assert not shapely.intersects(shapely.polygons(corners[learn])[:, None], shapely.polygons(corners[scored])).any()


def images_at(town_set, *views):
    raster = describe(town_set / "train" / "images" / "a.tif")
    changes = ({"transform": (1, 0, east, 0, -1, 0), "angles": Angles(off_nadir_deg=angle)} for east, angle in views)
    return [Image(raster=raster.model_copy(update=change), candidates=100, roofs=20) for change in changes]


def test_one_of_aspect_and_location_changes_at_a_time(town_set):
    trials = splits.trials(images_at(town_set, (0, 0), (0, 25), (500, 0), (500, 25)))
    for condition, teachers in (("aspect", [1, 0, 3, 2]), ("location", [2, 3, 0, 1])):
        own = [(trial.learn, trial.scored) for trial in trials if trial.condition == condition]
        assert own == [((teacher,), (scored,)) for scored, teacher in enumerate(teachers)]


@pytest.mark.parametrize("angles", [(5, 8), (5, None), (None, None), (5,)])
def test_without_two_aspects_there_is_no_trial_across_them(town_set, angles):
    assert "aspect" not in {trial.condition for trial in splits.trials(images_at(town_set, *enumerate(angles)))}


@pytest.mark.parametrize(
    ("target", "labels", "message"),
    [("crowns", "a.gpkg", "the target of .* is crowns"), ("roofs", "a.png", "a.png is not a file of polygons")],
)
def test_other_sets_are_refused(tmp_path, target, labels, message):
    for split in sources.SPLITS:
        write_image(tmp_path / split / "images" / "a.tif", np.zeros((64, 64, 3), np.uint8))
        (tmp_path / split / "labels").mkdir()
        (tmp_path / split / "labels" / labels).touch()
    (tmp_path / "set.json").write_text(json.dumps({"target": target}))
    with pytest.raises(InputError, match=message):
        overflight.study("roof-classifiers", tmp_path / "out", set=tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("learning-curve", {"towns": 2}, "--towns must be from 3"),
        ("learning-curve", {"towns": 3, "set": "."}, "cannot go with --set"),
        ("active-learning", {"steps": 5}, "takes no --steps"),
        ("roof-classifiers", {"steps": 0}, "--steps must be 1 or more"),
        ("agreement", {"answers": Path("a.gpkg")}, "both --answers FILE and the --images"),
    ],
)
def test_bad_requests_are_refused(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        overflight.study(name, tmp_path, **options)
