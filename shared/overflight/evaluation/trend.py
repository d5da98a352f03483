"""Whether a score still rises with more labels, by a paired bootstrap over the held-out blocks."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Verdict = Literal["rising", "flat", "unsure"]

_DRAWS = 10_000
_TAIL = 0.05  # on each side
_LEAST_GAIN, _NEGLIGIBLE_GAIN = 0.01, 0.02
_ENOUGH_OBJECTS = 30  # two models can agree on fewer by chance, which no resampling of them would show


class Estimate(NamedTuple):
    value: float
    low: float  # the ends of a 90% interval
    high: float


class Trend(NamedTuple):
    scores: list[Estimate]
    gain: Estimate  # of the last model over the one before
    verdict: Verdict


def trend_of(tallies: NDArray[np.float64], by_pixels: bool, seed: int) -> Trend:
    """`tallies` has the shape (models, blocks, 3): hits, misses and false alarms of each model on the same blocks."""
    blocks = tallies.shape[1]
    drawn = np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), _DRAWS)
    hits, misses, false_alarms = np.einsum("db,mbk->kmd", np.vstack([np.ones(blocks), drawn]), tallies)
    right = hits * (1 if by_pixels else 2)
    scores = (right / np.maximum(right + misses + false_alarms, 1))[:, (hits + misses)[0] > 0]
    # Plain percentiles are too narrow with a handful of blocks, so they are widened as Student's t widens a mean's.
    tail = ndtr(np.sqrt(blocks / (blocks - 1)) * stdtrit(blocks - 1, _TAIL))

    def estimate(values: NDArray[np.float64]) -> Estimate:
        return Estimate(float(values[0]), *np.quantile(values, [tail, 1 - tail]).tolist())

    gain = estimate(scores[-1] - scores[-2])
    if gain.low > 0 and gain.value >= _LEAST_GAIN:
        return Trend(list(map(estimate, scores)), gain, "rising")
    is_telling = scores[-1, 0] > 0 and (by_pixels or (hits + misses)[0, 0] >= _ENOUGH_OBJECTS)
    is_flat = is_telling and gain.high < _NEGLIGIBLE_GAIN
    return Trend(list(map(estimate, scores)), gain, "flat" if is_flat else "unsure")
