import numpy as np
import pytest

from overflight.learning import judge
from overflight.objects.features import NAMES


def test_scores_recover_the_true_probabilities():
    rng = np.random.default_rng(0)
    features = rng.normal(3, 2, (20_000, len(NAMES)))
    truth = 1 / (1 + np.exp(features[:, 1] - features[:, 0]))
    fitted = judge.fit(features, rng.random(len(truth)) < truth)
    assert np.abs(judge.score(fitted, features) - truth).mean() < 0.02


@pytest.mark.parametrize("count", [0, 50])
def test_with_no_wrong_examples_the_map_is_trusted(count):
    features = np.zeros((3, len(NAMES)))
    features[:, NAMES.index("inside_mean")] = 0, 0.5, 1
    fitted = judge.fit(np.ones((count, len(NAMES))), np.ones(count, bool))
    assert judge.score(fitted, features) == pytest.approx([0.02, 0.5, 0.98], abs=0.005)
