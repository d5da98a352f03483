"""Naive Bayes on the features that help it (Langley and Sage, 1994)."""

from overflight.evaluation.roc import has_both, roc_area
from overflight.learning.classifiers.bayes import NaiveBayes
from overflight.learning.classifiers.interface import Classifier, Flags, Floats


class ForwardSelection(Classifier):
    """Adds the feature that most raises the ROC area on the training labels, until none does.

    `selected_` has their columns, in that order. Evidence adds up by feature, so one fit serves every subset.
    """

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        evidence = NaiveBayes().fit(features, is_roof).log_ratios(features)
        self.selected_: list[int] = []
        best, left = 0.0, list(range(features.shape[1]))
        while left and has_both(is_roof):
            so_far = evidence[:, self.selected_].sum(axis=1)
            areas = [roc_area(is_roof, so_far + evidence[:, column]) for column in left]
            if max(areas) <= best:
                break
            best = max(areas)
            self.selected_.append(left.pop(areas.index(best)))
        self.selected_ = self.selected_ or left
        self.bayes_ = NaiveBayes().fit(features[:, self.selected_], is_roof)

    def unchecked_log_odds(self, features: Floats) -> Floats:
        return self.bayes_.decision_function(features[:, self.selected_])
