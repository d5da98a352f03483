"""Candidates on labelled ground: the judge's examples, and the test of a finished model."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from overflight.control.paths import Tokens
from overflight.control.rewards import Referee
from overflight.evaluation.comparison import Comparison, compare
from overflight.evaluation.curves import Counts
from overflight.evaluation.sweeping import standings, sweep
from overflight.imagery.tiles import Tile, whole
from overflight.learning.about import Policy
from overflight.learning.lessons import Lesson
from overflight.learning.model import Model
from overflight.objects.candidates import Candidates
from overflight.objects.decision import hypotheses_for, propose
from overflight.objects.features import Features
from overflight.objects.finding import Found, find_down_to
from overflight.objects.layer import Objects
from overflight.operators.contract import Recipe
from overflight.operators.tokens import Parallelograms


class Examples(NamedTuple):
    features: Features
    is_right: NDArray[np.bool_]

    @classmethod
    def pooled(cls, blocks: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*blocks, strict=True)))


def examples(policy: Policy, recipes: Sequence[Recipe], tokens: Tokens, referee: Referee, whole_px: int) -> Examples:
    hypotheses = hypotheses_for(policy, recipes, tokens)
    proposal, overlaps = propose(hypotheses, tokens.context), [isinstance(each, Parallelograms) for each in hypotheses]
    candidates = Candidates.pooled(proposal.hypotheses)
    is_right = np.concatenate(list(map(referee.verdicts, proposal.hypotheses, overlaps)))
    used = referee.owned(candidates) & (candidates.extents_px <= whole_px)
    return Examples(proposal.features[used], is_right[used])


def _found_in(model: Model, lesson: Lesson, floor: float) -> Found:
    window = whole(lesson.patch.valid.shape)
    return find_down_to(floor, model, lesson.patch, Tile(window, window), window, np.ones(window.shape, bool))


def examine(model: Model, lesson: Lesson) -> Comparison:
    """Detect on a block as on any image, and compare as `evaluate` does."""
    return compare(_found_in(model, lesson, model.about.judge.threshold).finished.outlines, lesson.truth, lesson.core)


def examine_at_every_threshold(model: Model, lesson: Lesson) -> Counts:
    found = Objects.pooled(list(_found_in(model, lesson, 0)))
    return sweep(found.outlines, standings(found), lesson.truth, lesson.core, model.about.is_scored_by_pixels)
