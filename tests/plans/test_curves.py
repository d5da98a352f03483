from types import SimpleNamespace

import numpy as np
import pytest
import shapely

import overflight
from material import paint, scatter, write_image, write_shapes
from overflight.api import training_job
from overflight.errors import LabelError
from overflight.files import File
from overflight.given import rasters_at
from overflight.imagery.tiles import Window
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, write_marks
from overflight.learning.about import About
from overflight.learning.model import load_model
from overflight.plans import detect, evaluate, learning_curve
from overflight.plans.ground import ground_of, lesson_of
from overflight.plans.inputs import spec_of
from overflight.plans.loop import run_stages
from overflight.reports.explanation import graph_of

SHAPE, QUICK = (448, 560), {"operators": "match_colours,threshold,components"}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Most large rectangles are labelled and most small ones are not, so the judge's scores are spread."""
    folder, shapes = tmp_path_factory.mktemp("mixed"), np.array(scatter(SHAPE, 1))
    is_roof = shapely.area(shapes) + np.random.default_rng(0).normal(0, 80, len(shapes)) > 500
    image, labels = (
        write_image(folder / "a.tif", paint(shapes, SHAPE)),
        write_shapes(folder / "a.gpkg", shapes[is_roof]),
    )
    model = overflight.train(image, labels, "roofs", folder / "m", **QUICK).model
    return SimpleNamespace(image=image, labels=labels, roofs=shapes[is_roof], path=model, model=load_model(model))


def evaluated(model, image, labels, threshold):
    options = detect.Options(model=File.at(model), area=None, tile_px=None, formats=(), out=None, threshold=threshold)
    with run_stages(evaluate.PLAN, spec := spec_of(options, rasters_at(image, None), labels)) as results:
        return evaluate.deliver(spec, results)


def point(curve, threshold):
    place = curve.thresholds.index(threshold)
    return curve.precision[place], curve.recall[place], curve.score[place]


def test_a_point_of_the_curve_is_the_score_of_a_model_saved_with_that_threshold(mixed, tmp_path):
    usual, low = (evaluated(mixed.path, mixed.image, mixed.labels, threshold) for threshold in (None, 0))
    assert usual == low.model_copy(update={"curve": None})
    assert low.curve.objects == len(mixed.roofs)
    assert low.curve.precision[0] < usual.precision < 1
    for threshold in (0.15, 0.8):
        mixed.model.with_threshold(threshold).save(path := tmp_path / str(threshold))
        scores = evaluated(path, mixed.image, mixed.labels, 0.5)  # above one, and below the other
        assert point(low.curve, threshold) == (scores.precision, scores.recall, scores.f1) != point(low.curve, 0.5)
        assert point(scores.curve, 0.5) == point(low.curve, 0.5)


def test_the_model_holds_its_held_out_curve_and_remembers_the_trained_threshold(mixed, tmp_path):
    training, threshold = mixed.model.about.training, mixed.model.about.judge.threshold
    held_out = training.held_out
    assert point(training.curve, round(threshold, 2)) == (held_out.precision, held_out.recall, held_out.f1)
    mixed.model.with_threshold(0.9).save(tmp_path / "m")
    assert load_model(tmp_path / "m").about.training.threshold == threshold
    older = mixed.model.about.model_dump(mode="json", exclude={"training": {"threshold", "curve"}})
    assert About.model_validate(older).training == training.model_copy(update={"curve": None})


def test_evaluation_keeps_to_the_ground_that_marks_call_complete(mixed, tmp_path):
    left, meanings = shapely.box(0, 0, 280, 448), np.array(["yes"] * len(mixed.roofs) + ["complete"])
    marks = Marks(np.append(mixed.roofs, left), meanings, Form.POLYGONS)
    write_marks(marks, rasters_at(mixed.image, None)[0], tmp_path / "a.gpkg")
    found = overflight.evaluate(mixed.image, mixed.path, tmp_path)
    assert found == overflight.evaluate(
        mixed.image, mixed.path, mixed.labels, area=write_shapes(tmp_path / "l.fgb", [left])
    )
    assert found.hits + found.misses == (shapely.bounds(mixed.roofs)[:, 0] < 275).sum()


def test_the_graph_is_the_tree_of_the_kept_paths(mixed):
    nodes, paths = graph_of(mixed.model), mixed.model.about.paths
    best = [node for node in nodes if node.is_best]
    assert [node.operator for node in best] == ["image", *(step.operator for step in paths[0].steps)]
    assert [node.parent for node in best] == [None, *(node.id for node in best[:-1])]
    assert [node.gives for node in best[:3]] == ["Colour", "Probability", "Mask"]
    assert sorted(node.reward for node in nodes if node.reward is not None) == sorted(path.reward for path in paths)
    others = [q for _, q in best[2].alternatives]
    assert best[1].q == max(best[2].q, others[0]) == max(best[2].q, *others)


def test_shares_are_nested_see_no_other_labels_and_end_in_the_models_own_score(mixed, tmp_path):
    job = learning_curve.learning_curve_job(training_job(mixed.image, mixed.labels, "roofs", "m", **QUICK), tmp_path)
    with run_stages(learning_curve.PLAN, job.spec) as results:
        curve, ground, value = learning_curve.deliver(job.spec, results), ground_of(results), results.value("shares")
        lessons, seen = iter(value["blocks"]), np.zeros((4, *SHAPE), bool)
        for known, share in zip(seen, value["shares"], strict=True):
            for _, (block, hidden) in zip(share, lessons, strict=False):
                lesson = lesson_of(results, ground, block, [Window(*part) for part in hidden])
                known[ground.blocks[block].tile.window.slices] |= lesson.truth.known
    assert (seen[:-1] <= seen[1:]).all()
    assert [each.ground_m2 for each in curve.points] == pytest.approx(seen.sum(axis=(1, 2)) / 4, rel=0.002)
    assert [each.share for each in curve.points] == pytest.approx([1 / 8, 1 / 4, 1 / 2, 1], abs=0.07)
    training = mixed.model.about.training
    assert (curve.points[-1].score, curve.points[-1].objects) == (training.held_out.f1, training.objects)
    assert learning_curve.LearningCurve.model_validate_json((tmp_path / "learning-curve.json").read_text()) == curve


def test_too_little_ground_gives_no_learning_curve(mixed, tmp_path):
    area = write_shapes(tmp_path / "area.gpkg", [shapely.box(0, 0, 200, 200)])
    job = training_job(mixed.image, mixed.labels, "roofs", "m", area=area, **QUICK)
    with pytest.raises(LabelError, match="too little labelled ground"):
        run_stages(learning_curve.PLAN, learning_curve.learning_curve_job(job, tmp_path).spec).__enter__()
