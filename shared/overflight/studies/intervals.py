"""Means with their 95% intervals."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats


def margin(samples: ArrayLike) -> NDArray[np.float64]:
    """Half of Student's interval for the mean along the first axis. It is 0 for one sample, which gives none."""
    values = np.asarray(samples, np.float64)
    if len(values) < 2:
        return np.zeros(values.shape[1:])
    return np.asarray(stats.t.ppf(0.975, len(values) - 1) * values.std(axis=0, ddof=1) / np.sqrt(len(values)))


def with_margin(samples: ArrayLike, style: str = ".3f") -> str:
    return f"{np.mean(np.asarray(samples)):{style}} ± {margin(samples):{style.lstrip('+')}}"
