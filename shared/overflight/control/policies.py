"""The two policies that pick a path for each cell of ground, by approximate Q-values.

Both search the tree of a model's paths. Least commitment runs them all and then values each hypothesis. Best first
values each action before it runs it, with one approximator for each, and so runs few.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from overflight.control import belief
from overflight.control.observations import TEXTURE, Observations, Observer
from overflight.control.paths import prefixes
from overflight.control.values import Values
from overflight.learning import ridge, snow
from overflight.learning.about import Approximator, Policy
from overflight.learning.model import Model
from overflight.operators.contract import Arrays, Recipe

_APPROXIMATORS = {
    Approximator.LINEAR: (ridge.fit, ridge.estimate, slice(None)),
    Approximator.SNOW: (snow.fit, snow.estimate, TEXTURE),
}
_ONLY = np.zeros(1, np.intp)


class Pick(NamedTuple):
    path: int
    ran: list[Recipe]  # the paths, whole or begun, that were run to pick it


def _before(observer: Observer, edge: Recipe) -> Observations:
    return np.concatenate([observer.state(edge[:-1]), observer.state(())])


def observed(policy: Policy, observer: Observer, recipes: Sequence[Recipe]) -> Observations:
    """A row for each action that the policy values."""
    if policy is Policy.BEST_FIRST:
        return np.array([_before(observer, edge) for edge in prefixes(recipes)])
    states = [recipe[:-1] for recipe in recipes]
    own = np.array([observer.state(state) for state in states])
    return np.hstack([[_before(observer, recipe) for recipe in recipes], own - own[0], observer.agreement(states)])


def teach(
    policy: Policy,
    approximator: Approximator,
    recipes: Sequence[Recipe],
    seen: Observations,
    q: Values,
    weights: Values,
    seed: int,
) -> Arrays:
    """`seen` has a table of `observed` for each tile, and `q` a row with a value for each of the paths' prefixes.

    What is learned is the gain over the first path on the same tile. That one tile is harder than another says
    nothing of what to choose, and would drown what does.
    """
    fit, _, columns = _APPROXIMATORS[approximator]
    edges, seen = prefixes(recipes), seen[..., columns]
    ends = [edges.index(recipe) for recipe in recipes]
    gains, (tiles, actions, width) = q - q[:, ends[:1]], seen.shape
    if policy is Policy.LEAST_COMMITMENT:
        numbers = np.tile(np.arange(actions), tiles)
        return fit(seen.reshape(-1, width), numbers, gains[:, ends].ravel(), weights.repeat(actions), seed)
    each = [fit(seen[:, edge], _ONLY.repeat(tiles), gains[:, edge], weights, seed) for edge in range(actions)]
    return {name: np.stack([arrays[name] for arrays in each]) for name in each[0]}


def choose(model: Model, observer: Observer) -> Pick:
    recipes, approximator = model.recipes, model.about.approximator
    if approximator is None or len(recipes) == 1:
        return Pick(0, recipes[:1])
    (_, estimate, columns), learned = _APPROXIMATORS[approximator], model.fitted["policy"]
    if model.about.policy is Policy.LEAST_COMMITMENT:
        seen = observed(Policy.LEAST_COMMITMENT, observer, recipes)[:, columns]
        values = estimate(learned, seen, np.arange(len(recipes)))
        if "belief" in model.fitted:  # both are in units of IoU, and their mean chose better than either
            values += belief.expected_iou(model.fitted["belief"], observer, recipes)
        return Pick(int(np.argmax(values)), recipes)

    # When a step's token promises less than an action left behind, that action is taken next: it backtracks.
    edges, ran = prefixes(recipes), []
    waiting: list[tuple[float, int]] = []
    state: Recipe = ()
    while state not in recipes:
        for number, edge in enumerate(edges):
            if edge[:-1] == state:
                own = {name: stack[number] for name, stack in learned.items()}
                heapq.heappush(waiting, (-estimate(own, _before(observer, edge)[None, columns], _ONLY)[0], number))
        state = edges[heapq.heappop(waiting)[1]]
        ran.append(state)
    return Pick(recipes.index(state), ran)
