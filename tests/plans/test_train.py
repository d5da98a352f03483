import numpy as np
import pytest
import shapely
from affine import Affine

import overflight
from material import FEW_STEPS, PLACE, UTM, paint, scatter, write_image, write_shapes
from overflight.api import training_job
from overflight.errors import LabelError
from overflight.plans import ground
from overflight.plans.loop import run_stages


def test_the_report_comes_from_held_out_blocks(plain):
    training = plain.trained.about.training
    assert training.held_out_blocks >= 2
    assert training.held_out.f1 > 0.9
    assert training.objects + training.held_out.hits + training.held_out.misses == len(scatter((392, 448), 1)) + 1


def cut_ground(images, labels, out):
    return run_stages(ground.STAGES, training_job(images, labels, "roofs", out).spec)


def test_no_step_learns_from_held_out_ground_even_through_an_overlapping_image(plain, tmp_path):
    east = write_image(tmp_path / "zz-east.tif", plain.pixels[:, 200:], UTM, PLACE @ Affine.translation(200, 0))
    labels = write_shapes(tmp_path / "all.gpkg", plain.truth)
    taught, held_out = np.zeros((2, 560, 672), bool)
    with cut_ground([plain.unseen, east], labels, tmp_path) as results:
        cut, split = ground.ground_of(results), ground.split_of(results)
        for number, hidden in split.training:
            image, tile = cut.blocks[number]
            taught[:, 200 * image :][tile.window.slices] |= ground.lesson_of(results, cut, number, hidden).truth.known
    for image, tile in (cut.blocks[number] for number in split.held_out):
        held_out[:, 200 * image :][tile.core.slices] = True
    assert held_out[:, 200:].any()
    assert (taught == ~held_out).all()


def test_deep_images_share_one_stretch_so_that_an_empty_tile_stays_dark(plain, tmp_path):
    town, woods = (
        write_image(tmp_path / name, pixels * np.uint16(16))
        for name, pixels in (("a.tif", plain.pixels), ("b.tif", paint([], (200, 200))))
    )
    write_shapes(tmp_path / "a.gpkg", plain.truth)
    write_shapes(tmp_path / "b.gpkg", [])
    with cut_ground([town, woods], tmp_path, tmp_path) as results:
        cut = ground.ground_of(results)
        first, last = (ground.lesson_of(results, cut, number) for number in (0, len(cut.blocks) - 1))
    assert last.patch.pixels.mean() == pytest.approx(first.patch.pixels[first.truth.ids == 0].mean(), abs=1)


def test_ground_outside_the_area_is_not_taken_for_background(plain, tmp_path):
    labelled = [shape for shape in plain.truth if shape.centroid.x < 168]
    labels, area = (
        write_shapes(tmp_path / "l.gpkg", labelled),
        write_shapes(tmp_path / "a.gpkg", [shapely.box(0, 0, 168, 560)]),
    )
    quick = {"operators": "network,threshold,components"}
    trained = overflight.train(plain.unseen, labels, "roofs", tmp_path / "m", area=area, steps=FEW_STEPS, **quick)
    assert trained.about.training.ground_m2 <= 168 * 560 / 4
    assert overflight.evaluate(plain.unseen, trained.model, plain.unseen_labels).f1 > 0.95


def test_a_single_label_on_one_band_gives_a_model_but_no_score(tmp_path):
    roof = [shapely.box(20, 20, 45, 40)]
    image, labels = (
        write_image(tmp_path / "a.tif", paint(roof, (64, 80))[..., 0]),
        write_shapes(tmp_path / "l.gpkg", roof),
    )
    trained = overflight.train(image, labels, "cover", tmp_path / "m", steps=FEW_STEPS)
    assert (trained.about.bands, trained.about.training.held_out) == (1, None)
    assert overflight.evaluate(image, trained.model, labels).iou > 0.8


def test_labels_that_cannot_teach_the_target_are_refused(plain, tmp_path):
    points = write_shapes(tmp_path / "l.gpkg", shapely.centroid(plain.truth))
    with pytest.raises(LabelError, match="points, but cover"):
        overflight.train(plain.unseen, points, "cover", tmp_path / "m")


def test_an_area_that_holds_no_label_is_refused(plain, tmp_path):
    labels = write_shapes(tmp_path / "l.gpkg", plain.truth[:2])
    area = write_shapes(tmp_path / "a.gpkg", [shapely.box(300, 300, 500, 500)])
    with pytest.raises(LabelError, match=r"outside a\.gpkg"):
        overflight.train(plain.unseen, labels, "roofs", tmp_path / "m", area=area)
