"""What the network learns from: the marks, and between them the judge's confident beliefs, at a lower weight.

A few hundred answers cover a hundredth of the ground, and say nothing of what lies beside an accepted outline.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes, moved
from overflight.imagery.pixels import Patch
from overflight.imagery.raster import Grid
from overflight.imagery.tiles import Window, whole
from overflight.labeling import judging
from overflight.labeling.pool import Place, Pool
from overflight.labeling.proposals import to_image
from overflight.labeling.verdicts import EMPTY, Flags, MarksByImage, outlines_of, verdicts
from overflight.labels.drawing import Ids, burn
from overflight.labels.marks import Marks, Meaning
from overflight.labels.truth import Truth
from overflight.learning.blocks import MAX_GROUND_PX
from overflight.learning.lessons import Lesson
from overflight.objects.candidates import Candidates
from overflight.objects.selection import select
from overflight.targets import TARGETS

_DOUBTED = 0.5  # from this share of a score that is good enough, a candidate is not taught as background
_OCCUPIED = 0.5  # nor is that of one which is this likely to hold some of the target
_EXPLAINED = 0.1  # of its area
_RIM_PX = 3  # beside an object is background, unless something else may be there
_MAY_OVERLAP = 0.3  # the share of a believed object that may lie on an accepted one
_ALIKE_IOU, _MAJORITY = 0.35, 0.45
# Of 255, which is for ground that a person called empty or complete. A yes says only that an outline is about right.
_TRUST, _DISPUTED_TRUST = 100, 25


@dataclass(frozen=True)
class Beliefs:
    pool: Pool
    right: judging.Scores
    occupied: judging.Scores
    is_marked: Flags

    @classmethod
    def of(cls, pool: Pool, marks: MarksByImage) -> "Beliefs":
        said = verdicts(pool, marks)
        right, occupied = (judges(pool, said).scores(pool) for judges in (judging.of_outlines, judging.of_ground))
        right[said.is_wrong], occupied[said.is_empty] = 0, 0
        return cls(pool, right, occupied, said.is_settled)


def lessons_from(beliefs: Beliefs, marks: MarksByImage, see: Callable[[Place], tuple[Grid, Patch]]) -> list[Lesson]:
    """Of every place or, if those are too many to hold, of the ones with the most marked candidates."""
    places = beliefs.pool.origin.places
    order = np.argsort([-beliefs.is_marked[beliefs.pool.rows_of(n)].sum() for n in range(len(places))], kind="stable")
    fits = np.cumsum([np.prod(places[number].tile.core.shape) for number in order]) <= MAX_GROUND_PX
    chosen = (places[number] for number in sorted(order[fits]))
    lessons = (lesson_from(beliefs, marks.get(place.image), place, *see(place)) for place in chosen)
    return [lesson for lesson in lessons if lesson.truth.known[lesson.core.slices].any()]


def lesson_from(beliefs: Beliefs, marks: Marks | None, place: Place, grid: Grid, patch: Patch) -> Lesson:
    """Ground that was answered as badly outlined, or as unsure, is never background."""
    subject, (core, window) = beliefs.pool.origin.subject, place.tile
    is_countable, frame = TARGETS[subject.target].is_countable, whole(window.shape)
    shapes = outlines_of(beliefs.pool, place.image, marks) if marks else shapely.empty(0)
    shapes = moved(shapes, ~to_image(grid, window))
    is_near = shapely.intersects(shapes, shapely.box(*frame.bounds))
    is_near[is_near] = ~_is_answered_again(shapes[is_near])

    def marked(*meanings: Meaning) -> Ids:
        return burn(shapes[is_near & np.isin(marks.meanings if marks else [], meanings)], frame)

    yes, is_no, is_complete = marked(Meaning.YES), marked(*EMPTY) > 0, marked(Meaning.COMPLETE) > 0
    is_unclear, is_yes = marked(Meaning.ROUGH, Meaning.UNSURE) > 0, yes > 0
    ids, is_doubted, is_occupied, is_disputed = _believed(beliefs, place, grid, patch, yes)
    ids = np.where(is_yes, yes + ids.max(), np.where(is_no | is_complete, 0, ids))
    if is_countable:
        is_occupied &= ~_grown(ids > 0)
    is_open = is_doubted | is_occupied | is_unclear | is_disputed
    is_certain = is_no | (is_complete & (is_yes | ~is_unclear)) | (is_yes & (not is_countable))
    is_believed = _searched(beliefs.pool, place.image, window) & ((ids > 0) | ~is_open)
    known = patch.valid & (is_certain | is_yes | is_believed)
    trust = np.select([is_certain, is_disputed], [255, _DISPUTED_TRUST], _TRUST).astype(np.uint8)
    truth = Truth(subject.form, shapely.empty(0), ids if is_countable else (ids > 0).astype(np.int32), known, 0)
    return Lesson(patch, truth, core.within(window), trust)


def _is_answered_again(shapes: Shapes) -> Flags:
    """Of two marks with one outline, the later counts."""
    earlier, later = shapely.STRtree(shapes).query(shapes)
    is_same = (earlier < later) & shapely.equals_exact(shapes[earlier], shapes[later], 0.01)
    return np.isin(np.arange(len(shapes)), earlier[is_same])


class _Believed(NamedTuple):
    ids: Ids  # of the objects that the judge believes in, and nobody marked
    is_doubted: Flags  # the ground of those that it doubts
    is_occupied: Flags  # may hold some of the target
    is_disputed: Flags  # where an accepted outline and the candidates like it disagree


def _believed(beliefs: Beliefs, place: Place, grid: Grid, patch: Patch, yes: Ids) -> _Believed:
    pool, placed, shape = beliefs.pool, to_image(grid, place.tile.window), patch.valid.shape
    believed = judging.good_enough(TARGETS[pool.origin.subject.target])
    doubted = _DOUBTED * believed
    rows = pool.near(place.image, (*placed @ (0, 0), *placed @ shape[::-1]))
    rows = rows[(beliefs.right[rows] >= doubted) | (beliefs.occupied[rows] >= _OCCUPIED)]
    candidates, kept = Candidates.of_outlines(moved(pool.outlines(rows), ~placed), patch.valid)
    rows = rows[kept]
    right, is_cold = beliefs.right[rows].astype(np.float64), pool.is_cold[rows]
    is_free = (candidates.means(yes > 0) < _MAY_OVERLAP) & ~beliefs.is_marked[rows]
    chosen, ids = select(candidates, right * is_free, doubted, shape)
    is_doubted = np.append(False, right[chosen] < believed)[ids]
    is_occupied = np.zeros(shape, bool)
    # A candidate that overlaps a chosen one owes its score to that, and says nothing of the rest of its ground.
    is_unexplained = (beliefs.occupied[rows] >= _OCCUPIED) & (candidates.means((ids > 0) | (yes > 0)) < _EXPLAINED)
    is_occupied.flat[candidates.pixels[np.repeat(is_unexplained, candidates.areas_px)]] = True
    votes = np.where(right >= doubted, right**2, 0)
    is_disputed = (_by_vote(yes, candidates, votes, is_cold) > 0) != (yes > 0)
    return _Believed(_by_vote(ids * ~is_doubted, candidates, votes, is_cold), is_doubted, is_occupied, is_disputed)


def _by_vote(ids: Ids, candidates: Candidates, votes: NDArray[np.float64], is_cold: Flags) -> Ids:
    """Each object redrawn as the pixels that most of the candidates like it agree on.

    The cold start's have half the votes. They follow the image's edges, and the network's own would drift.
    """
    areas_px = np.bincount(ids.ravel())
    voter, number, common_px = candidates.overlaps(ids, len(areas_px))
    is_alike = (common_px > _ALIKE_IOU * (candidates.areas_px[voter] + areas_px[number] - common_px)) & (
        votes[voter] > 0
    )
    voter, number = voter[is_alike], number[is_alike]
    redrawn, starts = np.where(np.isin(ids, number), 0, ids), candidates.starts
    for each in np.unique(number)[::-1]:
        own = voter[number == each]
        kinds = is_cold[own].astype(np.intp)
        shares = votes[own] / np.bincount(kinds, votes[own])[kinds]
        pixels = [candidates.pixels[starts[row] : starts[row + 1]] for row in own]
        places, which = np.unique(np.concatenate(pixels), return_inverse=True)
        support = np.bincount(which, np.repeat(shares, list(map(len, pixels)))) / shares.sum()
        redrawn.flat[places[support > _MAJORITY]] = each
    return redrawn


def _grown(mask: Flags) -> Flags:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _RIM_PX + 1,) * 2)
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc) > 0)


def _searched(pool: Pool, image: int, window: Window) -> NDArray[np.bool_]:
    """Where there are no candidates because none were sought, their absence says nothing."""
    searched = np.zeros(window.shape, bool)
    for place in pool.origin.places:
        if place.image == image:
            searched[place.tile.core.within(window).slices] = True
    return searched
