"""From rewards to the few paths that are worth running on new imagery."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from overflight.control.graph import cost
from overflight.operators.operator import Recipe

MAX_PATHS = 6
_JUDGING_COST = 6  # nominal milliseconds a megapixel to measure and judge one more hypothesis
_PRICE = 0.0005  # what a nominal millisecond a megapixel must earn: reward, or the share of objects newly found


def keep_paths(recipes: Sequence[Recipe], rewards: NDArray[np.float64], found: NDArray[np.bool_]) -> list[int]:
    """The path with the best reward, then those that find enough of what the others miss to repay their cost.

    `found` has a row for each path and a column for each true object. With no columns, one path is kept.
    """
    kept = [int(np.argmax(rewards - _PRICE * np.array([cost([recipe]) for recipe in recipes])))]
    while found.size and len(kept) < MAX_PATHS:
        so_far = [recipes[number] for number in kept]
        extra_cost = np.array([cost([*so_far, recipe]) for recipe in recipes]) - cost(so_far) + _JUDGING_COST
        gain = (found & ~found[kept].any(axis=0)).mean(axis=1) - _PRICE * extra_cost
        if gain.max() <= 0:
            break
        kept.append(int(np.argmax(gain)))
    return kept
