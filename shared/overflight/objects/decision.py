"""A model at work on one window: operators propose, and the policy chooses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.control.observations import Observer
from overflight.control.paths import Tokens
from overflight.control.policies import choose
from overflight.imagery.tiles import Window
from overflight.labels.drawing import Ids
from overflight.learning import judge
from overflight.learning.about import Policy
from overflight.learning.model import Model
from overflight.objects.candidates import Candidates, Indexes
from overflight.objects.features import NAMES, Features, measure, names_for
from overflight.objects.layer import Origins, origins_of
from overflight.objects.selection import select
from overflight.operators.contract import Context, Recipe
from overflight.operators.library import LIBRARY
from overflight.operators.submit import labeling_of
from overflight.operators.tokens import Labeling, Mask, Parallelograms, Plane, Probability

_SEAM_PX = 4  # two paths put one object's middle this far apart, and it must not fall between their cells


class Proposal(NamedTuple):
    hypotheses: list[Candidates]  # by path
    features: Features  # of all of them, in that order
    names: tuple[str, ...]


class Decision(NamedTuple):
    """The k-th object has the number k + 1."""

    ids: Ids
    boxes: Indexes
    scores: NDArray[np.float64]
    is_large: NDArray[np.bool_]
    inside: Plane  # the map that large objects were cut from
    origins: Origins


def propose(hypotheses: Sequence[Labeling | Parallelograms], context: Context) -> Proposal:
    parts = [
        Candidates.of(each.ids, each.count, path)
        if isinstance(each, Labeling)
        else replace(each.offer.candidates, path=np.full(len(each.offer.candidates), path))
        for path, each in enumerate(hypotheses)
    ]
    has_grouping = any(isinstance(each, Parallelograms) for each in hypotheses)
    return Proposal(parts, measure(hypotheses, parts, context), names_for(has_grouping))


def hypotheses_for(policy: Policy, recipes: Sequence[Recipe], tokens: Tokens) -> list[Labeling | Parallelograms]:
    return [tokens.offered(recipe) if policy is Policy.PER_OBJECT else tokens.labeling(recipe) for recipe in recipes]


def feature_names(model: Model) -> tuple[str, ...]:
    """Of the features in the origins of this model's objects."""
    offers = any(LIBRARY[recipe[-2].operator].gives is Parallelograms for recipe in model.recipes)
    return names_for(offers and model.about.policy is Policy.PER_OBJECT)


def scored(model: Model, candidates: Candidates, proposal: Proposal) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each candidate's score, and whether it is large, so that the score is not the judge's."""
    _, features, names = proposal
    is_large = candidates.extents_px > model.about.whole_px
    judged = judge.score(model.fitted["judge"], features[:, list(map(names.index, model.about.judge.features))])
    return np.where(is_large, features[:, NAMES.index("inside_mean")], judged), is_large


def decide(model: Model, tokens: Tokens, cells: Sequence[Window]) -> Decision:
    """`cells` cover the window, for the policies that pick a path for each.

    No tile sees all of a large object, so the judge cannot score it. The first hypothesis alone decides on those,
    and their score is the mean of its map.
    """
    about = model.about
    patchwork, paths_of = _patchwork(model, tokens, cells) if about.policy.chooses_by_cell else (None, None)
    hypotheses = [patchwork] if patchwork else hypotheses_for(about.policy, model.recipes, tokens)
    proposal = propose(hypotheses, tokens.context)
    candidates = Candidates.pooled(proposal.hypotheses)
    scores, is_large = scored(model, candidates, proposal)
    is_trusted = (candidates.path == 0) & isinstance(hypotheses[0], Labeling)
    priority = np.where(is_large, np.where(is_trusted, np.inf, -np.inf), scores)
    chosen, ids = select(candidates, priority, about.judge.threshold, tokens.context.valid.shape)
    paths = paths_of(candidates) if paths_of else candidates.path
    origins = origins_of(paths[chosen], ~is_large[chosen], proposal.features[chosen])
    inside = hypotheses[0].evidence.inside
    return Decision(ids, candidates.boxes[chosen], scores[chosen], is_large[chosen], inside, origins)


def _patchwork(
    model: Model, tokens: Tokens, cells: Sequence[Window]
) -> tuple[Labeling, Callable[[Candidates], Indexes]]:
    """One hypothesis, which in each cell is that of the path picked for it, and what tells its objects' paths."""
    recipes, shape = model.recipes, tokens.context.valid.shape
    picked = [choose(model, Observer(tokens, cell)).path for cell in cells]
    made = {path: tokens.labeling(recipes[path]) for path in sorted({0, *picked})}
    pixels, maps = np.zeros(shape, bool), np.zeros((3, *shape), np.uint8)
    for cell, path in zip(cells, picked, strict=True):
        evidence = made[path].evidence
        pixels[cell.slices] = made[path].ids[cell.slices] > 0
        for plane, own in zip(maps, (evidence.inside, evidence.outline, evidence.core), strict=True):
            plane[cell.slices] = own[cell.slices]

    def picked_at_middles(regions: Candidates) -> Indexes:
        return np.select([cell.holds(regions.centres) for cell in cells], picked)

    if model.about.is_scored_by_pixels:
        return labeling_of(Mask.of(pixels, Probability(*maps)), tokens.context), picked_at_middles

    # An object is taken whole, by the cell that holds its middle. A large one has no middle that all tiles agree on.
    pool = Candidates.pooled([Candidates.of(each.ids, each.count, path) for path, each in made.items()])
    priority, middles = np.zeros(len(pool)), pool.centres
    for cell, path in zip(cells, picked, strict=True):
        priority += (pool.path == path) * (4 * cell.holds(middles) + cell.grown(_SEAM_PX).holds(middles))
    priority = np.where(pool.extents_px > model.about.whole_px, np.where(pool.path == 0, np.inf, 0), priority)
    chosen, ids = select(pool, priority, 1, shape)
    return Labeling(ids, len(chosen), Probability(*maps)), lambda objects: pool.path[chosen]
