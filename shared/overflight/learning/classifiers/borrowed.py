"""scikit-learn's own learners, with a threshold and log odds."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from overflight.learning.classifiers.interface import Classifier, Flags, Floats, log_odds


class _Borrowed(Classifier):
    @abstractmethod
    def _learner(self, examples: int) -> Any: ...

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        self.share_ = float(is_roof.mean())
        with threadpool_limits(1):
            self.learner_ = self._learner(len(features)).fit(features, is_roof) if 0 < self.share_ < 1 else None

    def unchecked_log_odds(self, features: Floats) -> Floats:
        if self.learner_ is None:
            return log_odds(np.full(len(features), self.share_))
        with threadpool_limits(1):
            return log_odds(self.learner_.predict_proba(features)[:, 1])


class DecisionTree(_Borrowed):
    """Splits by information gain. Pure leaves would give two scores, and so a single point of an ROC curve."""

    def _learner(self, examples: int) -> Any:
        return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=round(examples**0.5), random_state=0)


class NearestNeighbour(_Borrowed):
    """The share of roofs among the nearest examples, with features scaled alike. It has at most √n `neighbours`."""

    def __init__(self, threshold: float = 0.5, neighbours: int = 50) -> None:
        super().__init__(threshold)
        self.neighbours = neighbours

    def _learner(self, examples: int) -> Any:
        vote = KNeighborsClassifier(min(self.neighbours, round(examples**0.5)), algorithm="brute")
        return make_pipeline(StandardScaler(), vote)


class Boosted(_Borrowed):
    """Gradient-boosted trees, which show how much a straight line leaves to be won."""

    def _learner(self, examples: int) -> Any:
        return HistGradientBoostingClassifier(
            max_iter=100, max_leaf_nodes=12, max_bins=32, l2_regularization=3, early_stopping=False, random_state=0
        )
