"""What the classifiers share: two classes, log odds as the score, and a stored operating point."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from overflight.errors import InputError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SUREST = 1e-15  # a probability is kept this far from 0 and 1, whose log odds are infinite


def log_odds(probability: ArrayLike) -> Floats:
    return np.asarray(logit(np.clip(probability, _SUREST, 1 - _SUREST)))


def threshold_for_cost(cost: float) -> float:
    """The paper calls a candidate a roof when p + c(1 - p) exceeds (1 - p)(1 - c), which is when p exceeds this.

    So c reaches no threshold above 0.75, and from 0.5 on calls everything a roof.
    """
    if not -1 < cost < 1:
        raise InputError(f"The cost c must lie between -1 and 1, not {cost}.")
    return max((1 - 2 * cost) / (2 - 2 * cost), 0.0)


class Classifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A candidate is a roof, the greater of the two classes, when its probability exceeds `threshold`."""

    def __init__(self, threshold: float = 0.5) -> None:
        self.threshold = threshold

    @abstractmethod
    def _learn(self, features: Floats, is_roof: Flags) -> None: ...

    @abstractmethod
    def unchecked_log_odds(self, features: Floats) -> Floats: ...

    def fit(self, features: ArrayLike, y: ArrayLike) -> Self:
        self._learn(*self._examples(features, y, is_first=True))
        return self

    def decision_function(self, features: ArrayLike) -> Floats:
        """Log odds above the threshold's. They keep their order where probabilities round to 0 or 1."""
        return self._log_odds(features) - log_odds(self.threshold)

    def predict_proba(self, features: ArrayLike) -> Floats:
        return np.asarray(expit(self._log_odds(features)[:, None] * (-1, 1)))

    def predict(self, features: ArrayLike) -> NDArray[Any]:
        is_roof = (self.decision_function(features) > 0) | (self.threshold <= 0)
        return np.asarray(self.classes_[is_roof.astype(int)])

    def at_cost(self, cost: float) -> Self:
        """Set the threshold by the paper's c, which is positive when a missed roof costs more than a false one."""
        self.threshold = threshold_for_cost(cost)
        return self

    def _log_odds(self, features: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.unchecked_log_odds(validate_data(self, features, dtype=np.float64, reset=False))

    def _examples(
        self, features: ArrayLike, y: ArrayLike, is_first: bool, classes: ArrayLike | None = None
    ) -> tuple[Floats, Flags]:
        """Labels that are True and False name both classes even when only one occurs."""
        checked, labels = validate_data(self, features, y, dtype=np.float64, reset=is_first)
        if is_first:
            if (kind := type_of_target(labels, input_name="y", raise_unknown=True)) != "binary":
                raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
            found = np.unique(classes if classes is not None else [False, True] if labels.dtype == bool else labels)
            if len(found) != 2:
                raise ValueError(f"The labels have {len(found)} class(es), not two. Give them as True and False.")
            self.classes_ = found
        is_roof = labels == self.classes_[1]
        if not (is_roof | (labels == self.classes_[0])).all():
            raise ValueError(f"The labels {np.unique(labels)} are not among the classes {self.classes_}.")
        return checked, is_roof

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
