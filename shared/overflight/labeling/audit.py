"""The audit sample: questions drawn at random with known chances, whose answers measure the judge and never teach it.

Each pool's list is drawn when the pool is made, so nothing that is asked or answered afterwards can change it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.evaluation.matching import OUTLINE_IOU
from overflight.evaluation.roc import Ranking, has_both
from overflight.evaluation.tally import Tally
from overflight.files import Data
from overflight.labeling.judging import Scores
from overflight.labeling.pool import Pool
from overflight.labeling.verdicts import NEAR_COPY_IOU, Flags, MarksByImage, touch
from overflight.labels.marks import Marks, Meaning
from overflight.objects.candidates import Indexes

SHARE = 0.1  # of the questions
_FILE = "audit.npz"
_MOST = 1000
_RESERVED = 0.05  # of the pool, at most
_FLOOR = 0.5  # of the mean score, added to each to give its chance. With equal chances, few would show a true object


class Audited(NamedTuple):
    """An answer to a question from the audit list."""

    image: int
    outline: shapely.Geometry
    meaning: Meaning
    weight: float  # from `Advice.audit_weights`


class Standing(Data):
    """A point of the learning curve, with its ROC curve. A measure is None until there is enough to tell."""

    right: int  # answers
    wrong: int
    roc_area: float | None = None
    average_precision: float | None = None
    precision: float | None = None  # at a score of a half, like the recall; both are among candidates
    recall: float | None = None
    true_positive_rates: tuple[float, ...] = ()  # at `roc.FALSE_POSITIVE_RATES`


def is_turn(question: int) -> bool:
    """Whether a labeler's question with this number, from 0, comes from the audit list."""
    return int((question + 1) * SHARE) > int(question * SHARE)


def is_held_back(marks: Marks, is_audit: Flags) -> Flags:
    """The answers that still measure the judge.

    On complete ground a thing that is left out would be taught as background. One that another mark copies is taught.
    """
    audited, others = np.flatnonzero(is_audit), np.flatnonzero(~is_audit)
    own, other = shapely.STRtree(marks.shapes[others]).query(marks.shapes[audited], "intersects")
    ours, theirs = marks.shapes[audited[own]], marks.shapes[others[other]]
    is_spoilt = marks.meanings[others[other]] == Meaning.COMPLETE
    common = shapely.area(shapely.intersection(ours[~is_spoilt], theirs[~is_spoilt]))
    is_spoilt[~is_spoilt] = common > NEAR_COPY_IOU * ((shapely.area(ours) + shapely.area(theirs))[~is_spoilt] - common)
    held_back = is_audit.copy()
    held_back[audited[own[is_spoilt]]] = False
    return held_back


def draw(pool: Pool, scores: Scores, is_open: Flags) -> None:
    """Draw with replacement, so that each draw's chance is exact. A candidate drawn twice is asked once, at twice the
    weight. Weights average 1, so that each pool counts by its number of answers.
    """
    rows = np.flatnonzero(is_open)
    drawn, weights = rows, np.zeros(0)
    if len(rows):
        chances = scores[rows].astype(np.float64) + _FLOOR * max(float(scores[rows].mean()), 1e-3)
        chances /= chances.sum()
        count = min(_MOST, int(np.ceil(_RESERVED * len(rows))))
        draws = np.random.default_rng([pool.origin.seed, len(rows)]).choice(len(rows), count, p=chances)
        places, first, times = np.unique(draws, return_index=True, return_counts=True)
        order = np.argsort(first)
        drawn, weights = rows[places[order]], (times / (len(rows) * chances[places]))[order]
    np.savez(pool.folder / _FILE, rows=drawn, weights=weights)


def _drawn(pool: Pool) -> tuple[Indexes, NDArray[np.float64]]:
    with np.load(pool.folder / _FILE) as stored:
        return stored["rows"], stored["weights"]


def reserved(pool: Pool) -> Flags:
    """The candidates that active learning must leave alone."""
    flags = np.zeros(len(pool), bool)
    flags[_drawn(pool)[0]] = True
    return flags


def unanswered(pool: Pool, audit_marks: MarksByImage) -> tuple[Indexes, NDArray[np.float64]]:
    rows, weights = _drawn(pool)
    touches = (touch(pool, image, shape) for image, own in audit_marks.items() for shape in own.shapes)
    is_open = ~np.isin(rows, [row for each in touches for row in each.rows[each.iou > 0.99]])
    return rows[is_open], weights[is_open]


def standing(pool: Pool, scores: Scores, answers: Sequence[Audited]) -> Standing:
    """An answered outline takes the score of the candidate that is most like it, so answers outlive their pool.

    If none matches it, the model no longer proposes it, which is a score of 0.
    """
    sure = [answer for answer in answers if answer.meaning != Meaning.UNSURE]
    touches = (touch(pool, answer.image, answer.outline) for answer in sure)
    given = np.array([scores[t.rows[t.iou.argmax()]] if (t.iou > OUTLINE_IOU).any() else 0 for t in touches], float)
    is_right = np.array([answer.meaning == Meaning.YES for answer in sure], bool)
    right, wrong = int(is_right.sum()), int((~is_right).sum())
    if not has_both(is_right):
        return Standing(right=right, wrong=wrong)
    ranking, weights, is_kept = Ranking(is_right, given), np.array([answer.weight for answer in sure]), given >= 0.5
    tally = Tally(*(weights @ flags for flags in (is_right & is_kept, is_right & ~is_kept, ~is_right & is_kept)))
    roc_area, average_precision = ranking.measures(weights)
    return Standing(
        right=right,
        wrong=wrong,
        roc_area=roc_area,
        average_precision=average_precision,
        precision=tally.precision,
        recall=tally.recall,
        true_positive_rates=tuple(ranking.curve(weights).tolist()),
    )
