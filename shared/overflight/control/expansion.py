"""Offline expansion: run every path on labelled ground, and note what each one earns."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from overflight.control import graph
from overflight.control.rewards import Referee
from overflight.evaluation.tally import Tally
from overflight.objects.candidates import Candidates
from overflight.operators.operator import Context, Recipe
from overflight.operators.tokens import Colour


class Earnings(NamedTuple):
    """One row for each path."""

    tallies: NDArray[np.int64]  # hits, misses and false alarms
    found: NDArray[np.bool_]  # a column for each true object; none where pixels are scored

    @classmethod
    def total(cls, blocks: Sequence[Self]) -> Self:
        return cls(np.sum([block.tallies for block in blocks], axis=0), np.hstack([block.found for block in blocks]))

    def tally(self, path: int) -> Tally:
        return Tally(*self.tallies[path].tolist())

    def rewards(self, by_pixels: bool) -> NDArray[np.float64]:
        """Pixel IoU, or object F1."""
        tallies = map(self.tally, range(len(self.tallies)))
        return np.array([(tally.iou if by_pixels else tally.f1) or 0 for tally in tallies], np.float64)


def expand(recipes: Sequence[Recipe], image: Colour, context: Context, referee: Referee) -> Earnings:
    tallies = np.zeros((len(recipes), 3), np.int64)
    found = np.zeros((len(recipes), 0 if referee.scores_pixels else referee.wanted.sum()), bool)
    for path, hypothesis in graph.run(recipes, image, context):
        if referee.scores_pixels:
            tallies[path] = referee.by_pixels(hypothesis.ids > 0)
        else:
            tallies[path], found[path] = referee.by_objects(Candidates.of(hypothesis.ids, hypothesis.count))
    return Earnings(tallies, found)
