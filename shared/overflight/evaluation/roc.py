"""ROC curves and average precision, from scores. Sweeping the paper's cost c would cover only part of a curve."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Curves are averaged at these false positive rates, which lie closest where curves are steepest.
FALSE_POSITIVE_RATES = np.linspace(0, 1, 51) ** 2


class Ranking:
    """Candidates in the order of their scores. Both classes must occur.

    Sorting once makes each further measure cheap, also under the `weights` of a bootstrap.
    """

    def __init__(self, is_right: Flags, scores: Floats) -> None:
        self._order = np.argsort(-scores)
        self._is_right = is_right[self._order]
        self._ends = np.flatnonzero(np.diff(scores[self._order], append=-np.inf))  # of each run of equal scores

    def _counts(self, weights: Floats | None) -> tuple[Floats, Floats]:
        """The false and the true positives at each threshold, from the highest down."""
        each = 1.0 if weights is None else weights[self._order]
        false, true = (np.append(0, np.cumsum(kind * each)[self._ends]) for kind in (~self._is_right, self._is_right))
        if not false[-1] or not true[-1]:
            raise ValueError(f"A ranking needs both classes, but has {true[-1]:g} right and {false[-1]:g} wrong.")
        return false, true

    def measures(self, weights: Floats | None = None) -> tuple[float, float]:
        """The area under the ROC curve, and the average precision."""
        false, true = self._counts(weights)
        precision = true[1:] / np.maximum(true + false, 1e-12)[1:]
        return float(np.trapezoid(true / true[-1], false / false[-1])), float(
            (np.diff(true) * precision).sum() / true[-1]
        )

    def curve(self, weights: Floats | None = None) -> Floats:
        """The true positive rate at each of `FALSE_POSITIVE_RATES`."""
        false, true = self._counts(weights)
        return np.asarray(np.interp(FALSE_POSITIVE_RATES, false / false[-1], true / true[-1]))


def roc_area(is_right: Flags, scores: Floats) -> float:
    return Ranking(is_right, scores).measures()[0]


def has_both(is_right: Flags) -> bool:
    return bool(is_right.any() and not is_right.all())
