import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from overflight.evaluation.matching import Pairs, close_pairs, one_to_one
from overflight.evaluation.tally import Scores, Tally
from overflight.labels.forms import Form


@pytest.mark.parametrize(
    ("form", "shift", "matches"),
    [
        (Form.POLYGONS, 3, True),
        (Form.POLYGONS, 4, False),
        (Form.BOXES, 4, True),
        (Form.BOXES, 5, False),
        (Form.POINTS, 5.9, True),
        (Form.POINTS, 6.1, False),
    ],
)
def test_each_form_has_its_rule(form, shift, matches):
    true = shapely.Point(5, 5) if form is Form.POINTS else shapely.box(0, 0, 10, 10)
    pairs = close_pairs(np.array([shapely.box(shift, 0, 10 + shift, 10)]), np.array([true]), form, 6)
    assert len(pairs.found) == matches


@given(st.integers(0, 7), st.integers(0, 7), st.integers(0, 10**6))
def test_matching_is_the_largest_and_then_the_closest(found, true, seed):
    rng = np.random.default_rng(seed)
    closeness = rng.uniform(0.01, 1, (found, true)) * (rng.random((found, true)) < 0.35)
    worth = np.where(closeness > 0, 100 + closeness, 0)
    partners = one_to_one(Pairs(*np.nonzero(closeness), closeness[closeness > 0]), found, true)
    matched = np.flatnonzero(partners >= 0)
    assert len(set(partners[matched])) == len(matched)
    assert worth[matched, partners[matched]].sum() == pytest.approx(worth[linear_sum_assignment(worth, True)].sum())


def test_a_score_with_nothing_to_count_is_none_not_zero():
    scores = Scores.of(Tally.total([(0, 2, 0), (0, 1, 0)]), Tally.total([]))
    assert (scores.precision, scores.recall, scores.f1, scores.iou, scores.misses) == (None, 0, 0, None, 3)
