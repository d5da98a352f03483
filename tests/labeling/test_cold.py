import numpy as np
import pytest
import shapely

from material import iou, paint, scatter
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import whole
from overflight.labeling.cold import guess
from overflight.labels.drawing import burn
from overflight.objects.candidates import Candidates
from overflight.targets import TARGETS

VALID = np.ones((168, 168), bool)


@pytest.mark.parametrize("target", ["roofs", "crowns"])
def test_every_plain_object_has_a_candidate_and_the_prior_likes_one_best(target):
    truth = np.array(scatter(VALID.shape, 1))
    pixels = paint(truth, VALID.shape)[..., [1, 0, 2]]
    outlines, features = guess(TARGETS[target], Patch(pixels, VALID), 0.5, 12)
    ious = iou(outlines[:, None], truth)
    assert (ious.max(axis=0) > 0.5).all()
    assert ious[features[:, 0].argmax()].max() > 0.5


def test_superpixels_cover_the_ground_and_follow_its_edges():
    lake = shapely.Point(70, 90).buffer(50)
    outlines, _ = guess(TARGETS["cover"], Patch(paint([lake], VALID.shape), VALID), 0.2, 12)
    share = shapely.area(shapely.intersection(outlines, lake)) / shapely.area(outlines)
    assert shapely.area(outlines).sum() == pytest.approx(VALID.size, rel=0.02)
    assert np.mean((share < 0.1) | (share > 0.8)) > 0.9


@pytest.mark.parametrize("target", TARGETS)
def test_missing_or_tiny_ground_has_the_same_features(target):
    def features(side, bands, is_valid):
        patch = Patch(np.zeros((side, side, bands), np.uint8), np.full((side, side), is_valid))
        return guess(TARGETS[target], patch, 0.5, 12).features

    usual = guess(TARGETS[target], Patch(paint(scatter((56, 56), 1), (56, 56)), VALID[:56, :56]), 0.5, 12).features
    assert features(64, 4, False).shape == (0, usual.shape[1])
    assert features(3, 1, True).shape[1] == usual.shape[1]


def test_outlines_cover_the_pixels_that_gdal_burns():
    ring = shapely.Point(30.2, 20.3).buffer(28).difference(shapely.box(20, 10, 40, 30))
    outlines = np.array([*scatter(VALID.shape, 2), shapely.box(200, 0, 210, 9), ring | shapely.box(160, 90, 180, 99)])
    candidates, kept = Candidates.of_outlines(outlines, VALID)
    assert set(range(len(outlines))) - set(kept) == {len(outlines) - 2}
    for number, row in enumerate(kept):
        burned = Candidates.of(burn(outlines[[row]], whole(VALID.shape)), 1)
        assert np.array_equal(candidates.pixels[slice(*candidates.starts[number : number + 2])], burned.pixels)
        assert np.array_equal(candidates.boxes[number], burned.boxes[0])
