"""The studies at a size that takes seconds. Their figures at full size are in the benchmarks."""

import json

import numpy as np
import pytest

import overflight
from material import FEW_STEPS, paint, scatter, write_image, write_shapes
from overflight.errors import InputError
from overflight.studies import angles, forests, label_noise

POLICIES = {"static", "best-first", "least-commitment", "per-object"}


@pytest.mark.parametrize("percent", label_noise.PERCENTS)
def test_false_labels_have_the_share_of_pixels_asked_for_and_nest(percent):
    truth = np.hypot(*np.mgrid[-50:50, -50:50]) < 20
    false = forests.resized(truth, percent)
    assert false.sum() == round(truth.sum() * percent / 100)
    assert (false & truth).sum() == min(false.sum(), truth.sum())
    assert np.argwhere(false).mean(axis=0) == pytest.approx(50, abs=0.5)


@pytest.mark.parametrize("study", [angles.SUN, angles.VIEW])
def test_no_fold_learns_from_what_it_is_tested_on(study):
    options = forests.Options(seed=0, forests=3, depth=4)
    trial, views = study.trial(options), study.views(options)
    assert len(trial.graph.avoiding(trial.folds[0].without)) >= 10_000
    assert {views[block].forest for block in trial.courses[0]}.isdisjoint(views[n].forest for n in trial.expanded)
    for fold in trial.folds:
        learned, tested = ({views[block] for block in blocks} for blocks in (fold.learn, fold.test))
        assert learned.isdisjoint(tested)
        assert {view.forest for view in learned}.isdisjoint(view.forest for view in tested) == ("other" in fold.group)


def test_view_angle_reports_each_policys_share_of_the_optimum(tmp_path, monkeypatch):
    monkeypatch.setattr(forests, "_NETWORK_STEPS", FEW_STEPS)
    monkeypatch.setitem(vars(angles.VIEW), "values", angles.VIEW.pictured)
    studied = overflight.study("view-angle", tmp_path, seed=1000, forests=2, depth=2)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary == studied.summary
    assert set(summary["share_of_optimum"]) == POLICIES
    for name, share in summary["share_of_optimum"].items():
        assert share == pytest.approx(summary["iou"][name] / summary["optimum_iou"])
        assert 0.9 < share <= (1.1 if name == "per-object" else 1)
    assert summary["iou_of_every_pixel"] < 0.5 < summary["optimum_iou"] <= summary["full_library"]["optimum_iou"]
    page = (tmp_path / "report.html").read_text()
    assert (page.count('<figure><img alt="'), page.count('class="plotly-graph-div"')) == (15, 2)


def test_true_labels_are_best_under_label_noise(tmp_path, monkeypatch):
    monkeypatch.setattr(label_noise, "PERCENTS", (20, 100, 159))
    monkeypatch.setattr(label_noise, "_TRUE", 1)
    summary = overflight.study("label-noise", tmp_path, seed=1000, forests=2, depth=3).summary
    shallow, deep = (summary["offline"][depth] for depth in ("2", "3"))
    assert max(deep["true_reward"][::2]) < deep["true_reward"][1] == deep["false_reward"][1]
    assert np.all(np.array(deep["false_reward"]) >= shallow["false_reward"])
    assert set(summary["online"]) == {"optimum", *POLICIES}
    assert summary["online"]["static"][0] < summary["online"]["static"][1] <= summary["online"]["optimum"][1]


def test_policies_compares_all_four_on_a_set(tmp_path):
    for split, seed in (("train", 1), ("test", 2)):
        shapes = scatter((336, 336), seed)
        write_image(tmp_path / split / "images" / "a.tif", paint(shapes, (336, 336)))
        write_shapes(tmp_path / split / "labels" / "a.gpkg", shapes)
    (tmp_path / "set.json").write_text('{"target": "roofs", "labels": "polygons"}', "utf-8-sig")
    summary = overflight.study("policies", tmp_path / "out", set=tmp_path, operators="match_colours,threshold").summary
    assert set(summary["test"]) == set(summary["cross_validated"]["share_of_optimum"]) == POLICIES
    assert min(summary["test"].values()) > 0.9


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("moon-angle", {}, "no study 'moon-angle'. Choose from label-noise"),
        ("sun-angle", {"set": "."}, "sun-angle takes no --set"),
        ("sun-angle", {"forests": 1}, "--forests must be from 2"),
        ("label-noise", {"depth": 7}, "--depth must be from 2 to 6"),
        ("policies", {}, "needs --set"),
        ("policies", {"set": "nowhere"}, "nowhere has no set.json"),
    ],
)
def test_bad_requests_are_refused(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        overflight.study(name, tmp_path, **options)
