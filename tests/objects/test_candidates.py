import numpy as np
import pytest
from skimage.measure import regionprops

from overflight.objects.candidates import Candidates
from overflight.objects.features import NAMES, measure
from overflight.objects.selection import select
from overflight.operators.contract import Context
from overflight.operators.tokens import Labeling, Probability

SHAPE = (40, 60)


def numbered(*boxes):
    ids = np.zeros(SHAPE, np.int32)
    for number, (left, top, right, bottom) in enumerate(boxes, 1):
        ids[top:bottom, left:right] = number
    return ids


@pytest.mark.parametrize("seed", range(3))
def test_columns_agree_with_scikit_image(seed):
    rng = np.random.default_rng(seed)
    ids, plane = rng.choice(np.array([0, 1, 4, 9], np.int32), SHAPE), rng.integers(0, 256, SHAPE, np.uint8)
    candidates, regions = Candidates.of(ids, 12), regionprops(ids, plane)
    assert candidates.areas_px.tolist() == [region.area for region in regions]
    assert candidates.boxes[:, [1, 0, 3, 2]].tolist() == [list(region.bbox) for region in regions]
    assert np.allclose(candidates.centroids[:, ::-1] - 0.5, [region.centroid for region in regions])
    assert np.allclose(candidates.means(plane), [region.intensity_mean for region in regions])


def test_features_of_a_drawn_rectangle():
    whole, halves = numbered((10, 10, 30, 20)), numbered((10, 10, 20, 20), (20, 10, 30, 20), (50, 0, 60, 10))
    maps = Probability(np.where(whole, 204, 51).astype(np.uint8), *np.zeros((2, *SHAPE), np.uint8))
    hypotheses = [Labeling(whole, 1, maps), Labeling(halves, 3, maps)]
    parts = [Candidates.of(each.ids, each.count) for each in hypotheses]
    rows = measure(hypotheses, parts, Context(0.5, np.ones(SHAPE, bool), {}))
    roof, half, _, corner = (dict(zip(NAMES, row, strict=True)) for row in rows)
    assert np.exp([roof["log_area_m2"], roof["elongation"]]) == pytest.approx([50, 1.25])
    assert roof["solidity"] == pytest.approx(3 / np.pi)
    assert (roof["inside_mean"], roof["inside_on_rim"], roof["inside_around"]) == pytest.approx((0.8, 0.8, 0.2))
    assert (roof["least_agreement"], corner["least_agreement"]) == (0.5, 0)
    assert (roof["touching"], half["touching"], half["inside_at_contact"]) == (0, 0.25, 0.8)
    assert (roof["cut_off"], corner["cut_off"]) == (0, 0.5)


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [([0.9, 0.8, 0.7, 0.6], [0, 3]), ([0.7, 0.8, 0.9, 0.6], [2, 1, 3]), ([0.7, 0.9, 0.1, 0.4], [1])],
)
def test_rivals_for_the_same_ground_go_by_score(scores, chosen):
    whole, rest = numbered((10, 10, 30, 20)), numbered((10, 10, 20, 20), (20, 10, 30, 20), (10, 19, 30, 30))
    candidates = Candidates.pooled([Candidates.of(whole, 1), Candidates.of(rest, 3, path=1)])
    picked, ids = select(candidates, np.array(scores), 0.5, SHAPE)
    assert picked.tolist() == chosen
    assert set(ids.flat) == set(range(len(chosen) + 1))
