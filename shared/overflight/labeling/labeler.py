"""A simulated labeler, who sees a candidate's outline and the truth, and presses one of four keys."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
import shapely

from overflight.evaluation.matching import close_pairs
from overflight.imagery.ground import Shapes
from overflight.labels.drawing import ellipses
from overflight.labels.forms import Form
from overflight.labels.marks import Meaning
from overflight.targets import Target

_FULL = 0.8  # the share of an outline that must be cover for a yes
_EMPTY = 0.1  # "nothing here" is said only of an outline with less of the target than this
_UNSURE = 0.2  # and below this share it is hard to say whether the target is in it at all


class Question(NamedTuple):
    image: int
    outline: shapely.Geometry  # in the image's pixels
    ticket: object = None  # whatever the desk needs to know the question again


class Desk(Protocol):
    def next_question(self) -> Question | None:
        """None when nothing is left to ask."""

    def answer(self, question: Question, meaning: Meaning) -> None: ...


class Labeler:
    """`truth` holds each image's polygons or boxes in its own pixels; for a mask, its regions."""

    def __init__(self, truth: Mapping[int, Shapes], form: Form, target: Target) -> None:
        self._truth, self._form, self._target = truth, form, target
        is_round = form is Form.BOXES and target.is_round
        self._ground = {image: shapely.STRtree(ellipses(own) if is_round else own) for image, own in truth.items()}

    def look_at(self, question: Question) -> Meaning:
        outline, ground = question.outline, self._ground[question.image]
        pieces = shapely.intersection(ground.geometries[ground.query(outline)], outline)
        share = shapely.union_all(pieces).area / outline.area
        if self._target.is_scored_by_pixels(self._form):
            is_right = share >= _FULL
        else:
            is_right = len(close_pairs(np.array([outline]), self._truth[question.image], self._form, 0).found) > 0
        if is_right:
            return Meaning.YES
        holds_one = (shapely.area(pieces) > shapely.area(ground.geometries[ground.query(outline)]) / 2).any()
        if share >= _UNSURE or (holds_one and self._target.is_countable):
            return Meaning.ROUGH
        return Meaning.NO if share < _EMPTY else Meaning.UNSURE

    def work(self, desk: Desk, count: int) -> int:
        """Give up to `count` answers, and return how many."""
        for given in range(count):
            if (question := desk.next_question()) is None:
                return given
            desk.answer(question, self.look_at(question))
        return count
