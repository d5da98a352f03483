"""The judge: the probability that a candidate is a true object, well outlined.

It is a logistic regression. With the few hundred objects that users label, boosted trees and small networks
did no better, and this is a handful of numbers in the model file.
"""

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from overflight.objects.features import NAMES, Features
from overflight.operators.contract import Arrays

_PENALTY = 10
FEWEST = 3  # with fewer right or wrong examples than this, there is nothing to learn from


def has_enough(is_right: NDArray[np.bool_]) -> bool:
    return bool(min(is_right.sum(), (~is_right).sum()) >= FEWEST)


def fit(
    features: Features,
    is_right: NDArray[np.bool_],
    weights: NDArray[np.float32] | None = None,
    leeway: NDArray[np.float64] | float = 1,
) -> Arrays:
    """A feature with more `leeway` pays less for a steep slope."""
    from sklearn.linear_model import LogisticRegression  # detection never gets here, and is spared the import

    if not has_enough(is_right):
        return trusting_the_map(features.shape[1])
    # Shrinking the features strengthens the penalty, whose parameter has another name from scikit-learn 1.10 on.
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.01) * _PENALTY**0.5 / leeway
    with threadpool_limits(1):  # the same sums in a notebook as on a worker
        regression = LogisticRegression(max_iter=1000).fit((features - mean) / spread, is_right, weights)
    slopes = regression.coef_[0] / spread
    return {
        "slopes": slopes,
        "offset": regression.intercept_ - slopes @ mean,
        "lowest": features.min(axis=0),
        "highest": features.max(axis=0),
    }


def trusting_the_map(width: int) -> Arrays:
    """Scores that follow the mean of the inside map: 0.5 for a half, 0.98 for a whole."""
    slopes, limit = np.zeros(width), np.ones(width)
    slopes[NAMES.index("inside_mean")] = 8
    return {"slopes": slopes, "offset": np.array([-4.0]), "lowest": -limit, "highest": limit}


def threshold_for(f1: float) -> float:
    """An object is expected to raise F1 when its probability is above half of that F1."""
    return round(max(f1 / 2, 0.3), 3)


def score(judge: Arrays, features: Features) -> NDArray[np.float64]:
    """Features are held to the range that training saw, where a straight line can be trusted."""
    odds = (features.clip(judge["lowest"], judge["highest"]) * judge["slopes"]).sum(axis=1) + judge["offset"]
    return np.asarray((1 + np.tanh(odds / 2)) / 2)
