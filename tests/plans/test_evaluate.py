import json

import cv2
import numpy as np
import pytest
import shapely

import overflight
from material import write_image, write_shapes
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn


def test_known_faults_in_the_labels_are_counted_and_drawn(plain, tmp_path):
    invented = shapely.box(48, 48, 62, 62)
    labels = write_shapes(tmp_path / "l.gpkg", [*plain.truth[3:], invented])
    scores = overflight.evaluate(plain.unseen, plain.model, labels, tmp_path / "out")
    hits = len(plain.truth) - 3
    assert (scores.hits, scores.misses, scores.false_alarms) == (hits, 1, 3)
    assert (scores.precision, scores.recall, scores.f1) == (hits / (hits + 3), hits / (hits + 1), hits / (hits + 2))
    assert 0.85 < scores.iou < 0.97
    assert scores.trained_on == []
    assert json.loads((tmp_path / "out" / "scores.json").read_text())["images"]["unseen.tif"]["f1"] == scores.f1

    picture = cv2.imread(str(tmp_path / "out" / "unseen.overlay.png"), cv2.IMREAD_COLOR_RGB)
    scale = picture.shape[1] / 672
    for shape, colour in (
        (plain.truth[10], (0, 225, 255)),
        (invented, (255, 215, 0)),
        (plain.truth[0], (255, 40, 130)),
    ):
        left, top, right, bottom = np.rint(np.array(shape.bounds) * scale).astype(int)
        assert (np.abs(picture[top:bottom, left:right] - np.array(colour)).max(axis=2) < 70).sum() > 20


def test_only_the_area_is_scored(plain, tmp_path):
    left = [shape for shape in plain.truth if shape.centroid.x < 336]
    labels, area = (
        write_shapes(tmp_path / "l.gpkg", left),
        write_shapes(tmp_path / "a.gpkg", [shapely.box(0, 0, 336, 560)]),
    )
    scores = overflight.evaluate(plain.unseen, plain.model, labels, area=area)
    assert (scores.hits, scores.f1, scores.files) == (len(left), 1, [])


def test_objects_on_the_seams_of_a_large_image_count_once(plain, tmp_path):
    shifts = [24 + 672 * repeat for repeat in range(4)]  # puts the seam through a column of roofs
    image = write_image(tmp_path / "wide.tif", np.hstack([plain.pixels[:112, 53:56]] * 8 + [plain.pixels[:112]] * 4))
    truth = [shapely.affinity.translate(each, by) for each in plain.truth for by in shifts if each.centroid.y < 112]
    mask = write_image(tmp_path / "mask.png", (burn(np.array(truth), whole((112, 2712))) > 0).astype(np.uint8), None)
    by_outlines, by_mask = (
        overflight.evaluate(image, plain.model, labels, tmp_path / "out")
        for labels in (write_shapes(tmp_path / "l.gpkg", truth), mask)
    )
    assert (by_outlines.hits, by_outlines.f1) == (by_mask.hits, by_mask.f1) == (len(truth), 1)
    assert by_mask.iou == pytest.approx(by_outlines.iou)


def test_scores_on_training_images_say_so(plain):
    assert overflight.evaluate(plain.image, plain.model, plain.labels).trained_on == ["taught.tif"]
