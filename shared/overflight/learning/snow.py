"""SNoW: a sparse network of Winnow units, with one unit for each band of Q-values.

Each feature is cut into a few ranges, and an example activates one range of each, and its action. A unit is linked
only to what has been active in its own examples, and its weights are multiplied when it errs.
"""

import numpy as np
from numpy.typing import NDArray

from overflight.operators.contract import Arrays

_RANGES = 4
_UNITS = 8
_EPOCHS = 12
_PROMOTION, _DEMOTION = 1.35, 0.8
_THRESHOLD = 4.0
_SHARPNESS = 2.0  # of the softmax; less would draw every estimate to the mean


def _active(cuts: NDArray[np.float64], features: NDArray[np.floating], actions: NDArray[np.intp]) -> NDArray[np.intp]:
    ranges = (features[:, None] > cuts).sum(axis=1) + _RANGES * np.arange(features.shape[1])
    return np.column_stack([ranges, _RANGES * features.shape[1] + actions])


def fit(
    features: NDArray[np.floating],
    actions: NDArray[np.intp],
    q: NDArray[np.float64],
    weights: NDArray[np.float64],
    seed: int,
) -> Arrays:
    cuts = np.quantile(features, np.arange(1, _RANGES) / _RANGES, axis=0).astype(np.float64)
    bands = (q[:, None] > np.quantile(q, np.arange(1, _UNITS) / _UNITS)).sum(axis=1)
    active, units = _active(cuts, features, actions), np.arange(_UNITS)
    links = np.zeros((_RANGES * features.shape[1] + actions.max() + 1, _UNITS))
    links[active, bands[:, None]] = _THRESHOLD / active.shape[1]
    for example in np.random.default_rng(seed).choice(len(q), _EPOCHS * len(q), p=weights / weights.sum()):
        own = links[active[example]]
        fires, should = own.sum(axis=0) > _THRESHOLD, units == bands[example]
        links[active[example]] = own * np.where(fires == should, 1, np.where(should, _PROMOTION, _DEMOTION))
    counts = np.bincount(bands, minlength=_UNITS)
    values = np.bincount(bands, q, _UNITS) / np.maximum(counts, 1)
    return {"cuts": cuts, "links": links.astype(np.float32), "values": values, "is_used": counts > 0}


def estimate(network: Arrays, features: NDArray[np.floating], actions: NDArray[np.intp]) -> NDArray[np.float64]:
    """The bands' values, weighted by the softmax of their units' activations."""
    activations = network["links"][_active(network["cuts"], features, actions)].sum(axis=1, dtype=np.float64)
    shares = np.exp(_SHARPNESS * (activations - activations.max(axis=1, keepdims=True))) * network["is_used"]
    return np.asarray((shares * network["values"]).sum(axis=1) / shares.sum(axis=1))
