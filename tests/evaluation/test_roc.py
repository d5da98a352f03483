import numpy as np
import pytest
from sklearn import metrics

from overflight.evaluation.roc import FALSE_POSITIVE_RATES, Ranking


@pytest.mark.parametrize("is_weighted", [False, True])
def test_measures_are_scikit_learns_also_with_ties(is_weighted):
    rng = np.random.default_rng(0)
    is_right = rng.random(500) < 0.2
    scores, weights = (rng.normal(size=500) + is_right).round(1), rng.poisson(1, 500) * 1.0 if is_weighted else None
    theirs = (
        each(is_right, scores, sample_weight=weights)
        for each in (metrics.roc_auc_score, metrics.average_precision_score)
    )
    assert Ranking(is_right, scores).measures(weights) == pytest.approx(tuple(theirs))


def test_the_curve_runs_over_the_false_positive_rate():
    is_right = np.array([True, False, True, False])
    assert Ranking(is_right, np.zeros(4)).curve() == pytest.approx(FALSE_POSITIVE_RATES)
    assert Ranking(is_right, -np.arange(4.0)).curve() == pytest.approx(np.where(FALSE_POSITIVE_RATES < 0.5, 0.5, 1))


def test_one_class_has_no_curve():
    with pytest.raises(ValueError, match="0 right and 3 wrong"):
        Ranking(np.zeros(3, bool), np.arange(3.0)).measures()
