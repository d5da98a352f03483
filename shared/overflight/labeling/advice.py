"""The judge that follows the labels: what to ask next, and the model as the newest answers leave it."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.errors import InputError
from overflight.labeling import audit
from overflight.labeling.judging import Judges, Scores, good_enough, of_outlines
from overflight.labeling.pool import Pool
from overflight.labeling.verdicts import MarksByImage, Verdicts, shared_share, verdicts
from overflight.learning import judge
from overflight.learning.active import near_the_boundary
from overflight.learning.classifiers.interface import log_odds
from overflight.learning.model import Model
from overflight.objects.candidates import Indexes
from overflight.targets import TARGETS

Strategy = Literal["active", "random"]

_COLD_SHARE = 0.4  # of the questions, once the network has candidates of its own
MAY_SHARE = 0.3  # of the smaller of two questions' boxes
_CLEARLY = 0.15  # of a score
_OUTDONE = 2.0  # less log weight. Such a candidate still teaches the judge, but a yes gives the network a poor outline
_SPARE = 4  # candidates drawn for each one wanted, since many overlap


class Advice(NamedTuple):
    rows: Indexes  # to ask about, in this order. No two overlap much
    audit_rows: Indexes  # to ask about at `audit.SHARE` of the turns, in this order
    audit_weights: NDArray[np.float64]  # to be kept with each one's answer
    scores: Scores  # of every candidate in the pool
    judges: Judges


def follow(
    pool: Pool,
    marks: MarksByImage,
    audit_marks: MarksByImage,
    seed: int = 0,
    *,
    strategy: Strategy = "active",
    count: int = 400,
) -> Advice:
    """`audit_marks` teach nothing. They only keep what was answered from being asked again."""
    if strategy not in ("active", "random"):
        raise InputError(f"The strategy is active or random, not {strategy!r}.")
    said, is_audited = verdicts(pool, marks), verdicts(pool, audit_marks).is_settled
    judges = of_outlines(pool, said)
    scores = judges.scores(pool)
    audit_rows, audit_weights = audit.unanswered(pool, audit_marks)
    rows = np.flatnonzero(~(said.is_settled | is_audited | audit.reserved(pool)))
    rng = np.random.default_rng([seed, sum(len(own.shapes) for own in marks.values())])
    # Sorting by log weight plus Gumbel noise draws by weight, without replacement.
    keys = rng.gumbel(size=len(rows)) + (_log_weights(pool, rows, scores, said) if strategy == "active" else 0)
    drawn = min(_SPARE * (count + 50), len(rows))
    best = np.argpartition(-keys, drawn - 1)[:drawn] if drawn else rows
    rows, keys = rows[best], keys[best]
    if strategy == "active":
        keys -= _OUTDONE * np.array([_is_outdone(pool, scores, row) for row in rows.tolist()], np.float64)
    asked = _apart(pool, rows[np.argsort(-keys)], count)
    return Advice(asked, audit_rows, audit_weights, scores, judges)


def _log_weights(pool: Pool, rows: Indexes, scores: Scores, said: Verdicts) -> NDArray[np.float64]:
    odds, is_cold = log_odds(scores[rows].astype(np.float64)), pool.is_cold[rows]
    if said.weights @ said.is_right < judge.FEWEST <= said.weights @ said.is_wrong:
        return 2 * odds  # the prior was too hopeful, so try its best
    # A looser draw among the cold start's finds kinds of thing that neither the judge nor the network knows yet.
    boundary = log_odds(good_enough(TARGETS[pool.origin.subject.target])) / 2
    weights = near_the_boundary(odds - boundary) * np.where(is_cold, 0.5, 1)
    for kind, share in ((is_cold, _COLD_SHARE), (~is_cold, 1 - _COLD_SHARE)):
        if kind.any():
            weights[kind] += np.log(share) - np.logaddexp.reduce(weights[kind])
    return weights


def _is_outdone(pool: Pool, scores: Scores, row: int) -> bool:
    """Whether a clearly better candidate claims the same ground, so that this one would not be mapped anyway."""
    rivals = pool.near(int(pool.images[row]), pool.bounds[row].tolist())
    rivals = rivals[scores[rivals] > scores[row] + _CLEARLY]
    return bool((shared_share(pool.bounds[rivals], pool.bounds[row]) > 0.5).any())


def _apart(pool: Pool, rows: Indexes, count: int) -> Indexes:
    """Many labelers draw at once, and must not be asked about one object."""
    images, boxes, is_free = pool.images[rows], pool.bounds[rows], np.ones(len(rows), bool)
    taken: list[int] = []
    for place in range(len(rows)):
        if is_free[place] and len(taken) < count:
            taken.append(place)
            is_free &= (images != images[place]) | (shared_share(boxes, boxes[place]) <= MAY_SHARE)
    return np.asarray(rows[taken])


def model_with(model: Model, judges: Judges) -> Model:
    """A round's model, with the judge of later advice on that round's pool. Cover is decided by the network alone."""
    if not TARGETS[model.about.target].is_countable:
        return model
    return Model(model.about, model.fitted | {"judge": judges.network})
