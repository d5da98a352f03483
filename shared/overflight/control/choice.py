"""From rewards to the few paths that are worth running on new imagery."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from overflight.control.paths import cost
from overflight.control.values import Tallies, Values, rewards
from overflight.operators.contract import Recipe

MAX_POOL = 6
MAX_PORTFOLIO = 16
_RUNNERS_UP = 4
_JUDGING_CHARGE = 0.003  # one more hypothesis takes time to judge, and brings more false candidates


def pool(recipes: Sequence[Recipe], found: NDArray[np.bool_], objects: int, price: float) -> list[int]:
    """The first path, then those that find enough of what the others miss to repay their cost.

    `found` has a row for each path and a column for each of the true `objects`.
    """
    kept = [0]
    while objects and len(kept) < MAX_POOL:
        so_far = [recipes[number] for number in kept]
        extra_cost = np.array([cost([*so_far, recipe]) for recipe in recipes]) - cost(so_far)
        newly_found = (found & ~found[kept].any(axis=0)).sum(axis=1)
        gain = newly_found / objects - price / 1000 * extra_cost - _JUDGING_CHARGE
        if gain.max() <= 0:
            break
        kept.append(int(np.argmax(gain)))
    return kept


def weights(tallies: Tallies) -> Values:
    """What each tile counts for in the reward of all, from one path's tallies. An empty tile counts a little."""
    sizes = tallies.sum(axis=1) + tallies.sum() / len(tallies) / 10 + 1e-9
    return np.asarray(sizes / sizes.mean())


def portfolio(tallies: Tallies, by_pixels: bool, weights: Values, charges: Values, first: int) -> list[int]:
    """`first`, then the sequences that most raise the best reward to be had on each tile, then runners-up.

    A few tiles are soon served by their own winners. The runners-up are there for the tiles that are yet to come.
    """
    earned = np.stack([(rewards(each, by_pixels) - charges).astype(np.float32) for each in tallies])
    kept, best = [first], earned[:, first]
    while len(kept) < MAX_PORTFOLIO:
        gain = sum(
            weight * np.maximum(own - reached, 0) for weight, own, reached in zip(weights, earned, best, strict=True)
        )
        if np.max(gain) <= 0:
            break
        kept.append(int(np.argmax(gain)))
        best = np.maximum(best, earned[:, kept[-1]])
    telling = [own for own, each in zip(earned, tallies, strict=True) if each[first, :2].any()]
    runners_up = np.array([np.argsort(-own, kind="stable")[:_RUNNERS_UP] for own in telling]).T.ravel()
    return list(dict.fromkeys([*kept, *runners_up.tolist()]))[:MAX_PORTFOLIO]
