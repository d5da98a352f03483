"""Naive Bayes (Ali et al., section 2.2), and the two forms that the paper leaves to future work."""

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from overflight.learning.classifiers.interface import Classifier, Flags, Floats, log_odds

_LEAST_VARIANCE = 1e-3  # as a share of both classes' together; one example, or equal ones, would give none
_GRID = 512


class _Bayes(Classifier):
    counts_: Floats  # of non-roofs and of roofs

    @abstractmethod
    def log_ratios(self, features: Floats) -> Floats:
        """(candidates, features): each value's evidence, log p(value | roof) - log p(value | non-roof)."""

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        self.counts_ = np.bincount(is_roof, minlength=2).astype(np.float64)

    def unchecked_log_odds(self, features: Floats) -> Floats:
        prior = np.full(len(features), log_odds(self.counts_[1] / self.counts_.sum()))
        return prior + self.log_ratios(features).sum(axis=1) if self.counts_.all() else prior


class NaiveBayes(_Bayes):
    """A normal curve for each class and feature, from sums and sums of squares, so the labels' order is nothing."""

    def partial_fit(self, features: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        is_first = not hasattr(self, "counts_")
        (self._learn if is_first else self.add)(*self._examples(features, y, is_first, classes))
        return self

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        self.counts_ = np.zeros(2)
        self.sums_, self.squares_ = np.zeros((2, 2, features.shape[1]))
        self.add(features, is_roof)

    def add(self, features: Floats, is_roof: Flags) -> None:
        """`partial_fit` on a fitted classifier, without the checks that take most of its time."""
        for kind, own in enumerate((features[~is_roof], features[is_roof])):
            self.counts_[kind] += len(own)
            self.sums_[kind] += own.sum(axis=0)
            self.squares_[kind] += (own**2).sum(axis=0)

    def log_ratios(self, features: Floats) -> Floats:
        counts, total = np.maximum(self.counts_, 1)[:, None], self.counts_.sum()
        mean, square = self.sums_ / counts, self.squares_.sum(axis=0) / total
        overall = square - (self.sums_.sum(axis=0) / total) ** 2
        varies = overall > 1e-12 * square  # less is the rounding of a constant feature's sums
        variance = np.where(varies, np.maximum(self.squares_ / counts - mean**2, _LEAST_VARIANCE * overall), 1)
        non_roof, roof = (np.log(variance[kind]) + (features - mean[kind]) ** 2 / variance[kind] for kind in (0, 1))
        return np.asarray(varies * (non_roof - roof) / 2)


class _Tabulated(_Bayes):
    """Each feature's range is cut at `edges_`, and `ratios_` has the evidence of each piece."""

    edges_: list[Floats]
    ratios_: list[Floats]

    @abstractmethod
    def _edges(self, values: Floats) -> Floats: ...

    def _smoothed(self, counts: Floats) -> Floats:
        return counts

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        super()._learn(features, is_roof)
        sizes = np.maximum(self.counts_, 1)[:, None]
        for_zero = sizes / len(features) ** 2  # p(C) / N, after Clark and Niblett
        self.edges_, self.ratios_ = [self._edges(values) for values in features.T], []
        for values, edges in zip(features.T, self.edges_, strict=True):
            pieces = np.searchsorted(edges, values)
            counts = [np.bincount(pieces[own], minlength=len(edges) + 1).astype(float) for own in (~is_roof, is_roof)]
            shares = np.array([self._smoothed(each) for each in counts]) / sizes
            non_roof, roof = np.log(np.where(shares > 0, shares, for_zero))
            self.ratios_.append(roof - non_roof)

    def log_ratios(self, features: Floats) -> Floats:
        tables = zip(features.T, self.edges_, self.ratios_, strict=True)
        return np.column_stack([ratios[np.searchsorted(edges, values)] for values, edges, ratios in tables])


class DiscretisedBayes(_Tabulated):
    """Each feature is cut into `bins` of about equal counts. A value that a class never had counts as p(C) / N."""

    def __init__(self, threshold: float = 0.5, bins: int = 10) -> None:
        super().__init__(threshold)
        self.bins = bins

    def _edges(self, values: Floats) -> Floats:
        cuts = np.unique(np.quantile(values, np.arange(1, self.bins) / self.bins))
        return np.unique(np.where(cuts < values.max(), cuts, np.nextafter(cuts, -np.inf)))


class KernelBayes(_Tabulated):
    """A normal kernel on every example, 1 / √n of the feature's range wide (John and Langley, 1995).

    The kernels are summed on a grid, so that scoring takes no longer with more examples.
    """

    def _edges(self, values: Floats) -> Floats:
        return np.linspace(values.min(), values.max(), _GRID + 1)[1:-1]

    def _smoothed(self, counts: Floats) -> Floats:
        width = _GRID / np.sqrt(max(counts.sum(), 1))
        # One example's worth is spread evenly, or a value in the kernels' far tails would outvote all other features.
        return np.asarray(gaussian_filter1d(counts, width, mode="reflect") + 1 / _GRID)
