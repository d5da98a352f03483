"""Which candidate to ask a labeler about next (Ali et al., section 4.2), one answer at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from overflight.errors import InputError
from overflight.learning.classifiers.bayes import NaiveBayes
from overflight.learning.classifiers.interface import Classifier, Flags, Floats, log_odds
from overflight.learning.classifiers.judges import DefaultJudge, Handcrafted
from overflight.learning.judge import FEWEST, has_enough
from overflight.roofs.evidence import EVIDENCE

_PAPERS_ROOFS = 30
_LEAST_SHOWN = float(log_odds(1 - 0.9))
_LOOKAHEAD = 32  # candidates that the paper's rule scores at once
_LIKELIEST = 0.05  # the share of candidates, by handcrafted score, among which the first roofs are sought
_FOCUS = 4  # the power of p(1 - p). Always taking the greatest asks about near copies, and does worse at first
_GROWTH = 1.1  # the judge is fitted again when the answers have grown by this factor


def near_the_boundary(odds: Floats) -> Floats:
    """The log of each candidate's weight in a draw, from the judge's log odds."""
    return np.asarray(-_FOCUS * (np.abs(odds) + 2 * np.log1p(np.exp(-np.abs(odds)))))


class Learner(ABC):
    """`features` are (candidates, features) with the nine first. To resume, tell a new learner the stored answers."""

    CLASSIFIER: ClassVar[Callable[[], Classifier]] = DefaultJudge
    COLUMNS: ClassVar[slice] = slice(None)  # that the classifier sees

    def __init__(self, features: ArrayLike, seed: int = 0) -> None:
        given = np.asarray(features, np.float64)
        if given.ndim != 2 or given.shape[1] < len(EVIDENCE) or not np.isfinite(given).all():
            raise InputError(f"Features must be finite, of shape (candidates, {len(EVIDENCE)} or more): {given.shape}.")
        self._features = given[:, self.COLUMNS]
        self._rng = np.random.default_rng(seed)
        self._queue, self._place = self._rng.permutation(len(given)), 0
        self._is_open = np.ones(len(given), bool)
        self.answers: dict[int, bool] = {}  # by candidate, in the order given

    @abstractmethod
    def ask(self) -> int | None:
        """The row of the next candidate, which stays the same until `tell`. None when there is nothing left to ask."""

    def tell(self, candidate: int, is_roof: bool | None) -> None:
        """Any candidate may be answered, and answered again. None is "unsure": neither learned nor asked again."""
        if not 0 <= candidate < len(self._features):
            raise InputError(f"There is no candidate {candidate} among {len(self._features)}.")
        self._is_open[candidate] = False
        if is_roof is None:
            self.answers.pop(candidate, None)
        else:
            self.answers[candidate] = bool(is_roof)

    def classifier(self) -> Classifier:
        """Fitted to all answers so far, for the `COLUMNS`. Until both classes have a few, it is the handcrafted one."""
        return self.taught(*self._examples())

    @classmethod
    def taught(cls, features: Floats, is_roof: Flags) -> Classifier:
        is_enough = has_enough(is_roof)
        return cls.CLASSIFIER().fit(features, is_roof) if is_enough else Handcrafted()

    def probabilities(self) -> Floats:
        """Of being a roof, for every candidate."""
        return self.classifier().predict_proba(self._features)[:, 1] if len(self._features) else np.zeros(0)

    def _examples(self) -> tuple[Floats, Flags]:
        return self._features[np.fromiter(self.answers, np.intp)], np.fromiter(self.answers.values(), bool)

    def _next_open(self) -> int | None:
        while self._place < len(self._queue) and not self._is_open[self._queue[self._place]]:
            self._place += 1
        return int(self._queue[self._place]) if self._place < len(self._queue) else None


class Passive(Learner):
    """Asks about every candidate, in random order."""

    def ask(self) -> int | None:
        return self._next_open()


class PapersRule(Learner):
    """One pass in random order. After 30 roofs, it withholds what naive Bayes gives a p(non-roof) above 0.9."""

    CLASSIFIER = NaiveBayes
    COLUMNS = slice(len(EVIDENCE))
    _bayes: NaiveBayes | None = None

    def tell(self, candidate: int, is_roof: bool | None) -> None:
        is_new = candidate not in self.answers
        super().tell(candidate, is_roof)
        if self.answers and (self._bayes is None or not is_new):
            self._bayes = NaiveBayes().fit(*self._examples())
        elif self._bayes is not None and is_roof is not None:
            self._bayes.add(self._features[[candidate]], np.array([is_roof], bool))

    def ask(self) -> int | None:
        while self._next_open() is not None and self._bayes is not None and self._bayes.counts_[1] >= _PAPERS_ROOFS:
            ahead = self._queue[self._place : self._place + _LOOKAHEAD]
            is_shown = self._is_open[ahead] & (self._bayes.unchecked_log_odds(self._features[ahead]) >= _LEAST_SHOWN)
            self._place += int(is_shown.argmax()) if is_shown.any() else len(ahead)
            if is_shown.any():
                break
        return self._next_open()


class NearTheBoundary(Learner):
    """Draws candidates at random, with far greater chances for those of which the default judge is unsure.

    It begins with what the handcrafted score likes best, until it has a few roofs, and then with any for non-roofs.
    """

    _drawn_at = -1  # the number of answers when the queue was drawn
    _is_stale = True

    def tell(self, candidate: int, is_roof: bool | None) -> None:
        is_correction = candidate in self.answers
        super().tell(candidate, is_roof)
        self._is_stale |= is_correction or len(self.answers) > _GROWTH * self._drawn_at

    def ask(self) -> int | None:
        if self._is_stale and self._is_open.any():
            rows: NDArray[np.intp] = np.flatnonzero(self._is_open)
            # Sorting by log weight plus Gumbel noise draws by weight, without replacement.
            keys = self._log_weights(self._features[rows]) + self._rng.gumbel(size=len(rows))
            self._queue, self._place = rows[np.argsort(-keys)], 0
            self._drawn_at, self._is_stale = len(self.answers), False
        return self._next_open()

    def _log_weights(self, features: Floats) -> Floats:
        classifier = self.classifier()
        odds = classifier.unchecked_log_odds(features)
        if not isinstance(classifier, Handcrafted):
            return near_the_boundary(odds)
        needs_roofs = sum(self.answers.values()) < FEWEST
        return np.where(needs_roofs & (odds < np.quantile(odds, 1 - _LIKELIEST)), -100.0, 0.0)


LEARNERS: dict[str, type[Learner]] = {"passive": Passive, "paper": PapersRule, "default": NearTheBoundary}
