import numpy as np
import pytest
import shapely

import overflight
from material import paint, scatter, write_image, write_shapes
from overflight.errors import LabelError
from overflight.imagery.raster import find_images
from overflight.plans import ground
from overflight.plans.inputs import spec_of
from overflight.plans.loop import run_stages
from overflight.scenes import render_forest


def test_the_report_comes_from_held_out_blocks(plain):
    training = plain.trained.about.training
    assert training.held_out_blocks >= 2
    assert training.held_out.f1 > 0.9
    assert training.objects + training.held_out.hits + training.held_out.misses == len(scatter((392, 448), 1)) + 1


def test_no_step_learns_from_held_out_labels(plain, tmp_path):
    options = ground.Options(target="roofs", area=None, seed=0, steps=None, out=tmp_path)
    with run_stages(ground.STAGES, spec_of(options, find_images([plain.image]), plain.labels)) as results:
        cut, split, taught = ground.ground_of(results), ground.split_of(results), np.zeros((560, 448), bool)
        for number in split.training:
            lesson = ground.lesson_of(results, cut, number, split.held_out)
            taught[cut.blocks[number].tile.window.slices] |= lesson.truth.known
    for number, block in enumerate(cut.blocks):
        assert (taught[block.tile.core.slices] == (number in split.training)).all()


def test_ground_outside_the_area_is_not_taken_for_background(plain, tmp_path):
    labelled = [shape for shape in plain.truth if shape.centroid.x < 168]
    labels, area = (
        write_shapes(tmp_path / "l.gpkg", labelled),
        write_shapes(tmp_path / "a.gpkg", [shapely.box(0, 0, 168, 560)]),
    )
    trained = overflight.train(plain.unseen, labels, "roofs", tmp_path / "m", area=area, steps=100)
    assert trained.about.training.ground_m2 <= 168 * 560 / 4
    assert overflight.evaluate(plain.unseen, trained.model, plain.unseen_labels).f1 > 0.95


def test_a_single_label_on_one_band_gives_a_model_but_no_score(tmp_path):
    roof = [shapely.box(20, 20, 45, 40)]
    image, labels = (
        write_image(tmp_path / "a.tif", paint(roof, (64, 80))[..., 0]),
        write_shapes(tmp_path / "l.gpkg", roof),
    )
    trained = overflight.train(image, labels, "cover", tmp_path / "m", steps=60)
    assert (trained.about.bands, trained.about.training.held_out) == (1, None)
    assert overflight.evaluate(image, trained.model, labels).iou > 0.8


def test_a_rendered_forest_is_learned_and_an_unseen_one_mapped(tmp_path):
    for seed, name in ((1, "taught"), (2, "unseen")):
        render_forest(seed, 768).save(tmp_path / f"{name}.tif", tmp_path / f"{name}.gpkg")
    trained = overflight.train(tmp_path / "taught.tif", tmp_path, "crowns", tmp_path / "m", steps=400)
    scores = overflight.evaluate(tmp_path / "unseen.tif", trained.model, tmp_path)
    assert scores.f1 > 0.55
    assert scores.iou > 0.7


def test_labels_that_cannot_teach_the_target_are_refused(plain, tmp_path):
    points = write_shapes(tmp_path / "l.gpkg", shapely.centroid(plain.truth))
    with pytest.raises(LabelError, match="points, but cover"):
        overflight.train(plain.unseen, points, "cover", tmp_path / "m")


def test_an_area_that_holds_no_label_is_refused(plain, tmp_path):
    labels = write_shapes(tmp_path / "l.gpkg", plain.truth[:2])
    area = write_shapes(tmp_path / "a.gpkg", [shapely.box(300, 300, 500, 500)])
    with pytest.raises(LabelError, match=r"outside a\.gpkg"):
        overflight.train(plain.unseen, labels, "roofs", tmp_path / "m", area=area)
