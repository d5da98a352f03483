"""Q-values by ridge regression, with slopes that all actions share and an offset for each.

Forests, boosting, kernels and neighbours did no better on rendered forests, and this is a few hundred numbers.
"""

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from overflight.operators.contract import Arrays

_PENALTY = 5
_LEAST_SPREAD = 0.001
_FARTHEST = 4  # spreads from the mean: a straight line is not trusted on ground unlike any that it has seen


def fit(
    features: NDArray[np.floating],
    actions: NDArray[np.intp],
    q: NDArray[np.float64],
    weights: NDArray[np.float64],
    seed: int,
) -> Arrays:
    from sklearn.linear_model import Ridge  # detection never gets here, and is spared the import

    count, width = actions.max() + 1, features.shape[1]
    mean, spread = features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64) + _LEAST_SPREAD
    flags = np.eye(count) * np.sqrt(count)  # scaled to about the spread of the other columns
    design = np.hstack([((features - mean) / spread).clip(-_FARTHEST, _FARTHEST), flags[actions]])
    with threadpool_limits(1):  # the same sums in a notebook as on a worker
        regression = Ridge(_PENALTY).fit(design, q, weights)
    offsets = flags @ regression.coef_[width:] + regression.intercept_
    return {"mean": mean, "spread": spread, "slopes": regression.coef_[:width], "offsets": offsets}


def estimate(line: Arrays, features: NDArray[np.floating], actions: NDArray[np.intp]) -> NDArray[np.float64]:
    standard = ((features - line["mean"]) / line["spread"]).clip(-_FARTHEST, _FARTHEST)
    return np.asarray((standard * line["slopes"]).sum(axis=1) + line["offsets"][actions])
