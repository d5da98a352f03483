"""The two classifiers that detection uses: the handcrafted sum without a model, and the judge with one."""

from typing import Any

import numpy as np

from overflight.learning import judge
from overflight.learning.classifiers.interface import Classifier, Flags, Floats, log_odds
from overflight.roofs.evidence import EVIDENCE, HANDCRAFTED, HANDCRAFTED_THRESHOLD


class Handcrafted(Classifier):
    """The weighted sum of the nine features, which come first. It needs no labels, and ignores any that it is given.

    Its probability only squashes the sum, so that 0.5 is the handcrafted threshold.
    """

    classes_ = np.array([False, True])

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        pass

    def unchecked_log_odds(self, features: Floats) -> Floats:
        if features.shape[1] < len(EVIDENCE):
            raise ValueError(f"The handcrafted sum takes {len(EVIDENCE)} features, not {features.shape[1]}.")
        return np.asarray((features[:, : len(EVIDENCE)] * HANDCRAFTED).sum(axis=1) - HANDCRAFTED_THRESHOLD)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class DefaultJudge(Classifier):
    """The product's judge, on any features. With too few of either class, all get the share of roofs so far."""

    def _learn(self, features: Floats, is_roof: Flags) -> None:
        self.share_ = float(is_roof.mean())
        self.judge_ = judge.fit(features, is_roof) if judge.has_enough(is_roof) else None

    def unchecked_log_odds(self, features: Floats) -> Floats:
        return log_odds(
            np.full(len(features), self.share_) if self.judge_ is None else judge.score(self.judge_, features)
        )
