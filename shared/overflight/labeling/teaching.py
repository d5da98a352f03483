"""What the network learns from: the marks, and between them the judge's confident beliefs, at a lower weight.

A few hundred answers cover a hundredth of the ground, and say nothing of what lies beside an accepted outline.
"""

from collections.abc import Callable
from dataclasses import dataclass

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

_BELIEVED = 0.5  # a candidate with this score is taught as an object
_DOUBTED = 0.2  # and from this score up, its ground is not taught as background
_OCCUPIED = 0.5  # nor is that of one which is this likely to hold some of the target
_RIM_PX = 4  # beside an object is background, unless something else may be there
_TRUST = 128  # in a belief, where a mark has 255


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
        right[said.is_settled | said.is_wrong], occupied[said.is_empty] = 0, 0  # there the marks speak for themselves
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

    def marked(*meanings: Meaning) -> Ids:
        return burn(shapes[is_near & np.isin(marks.meanings if marks else [], meanings)], frame)

    yes, is_no, is_complete = marked(Meaning.YES), marked(*EMPTY) > 0, marked(Meaning.COMPLETE) > 0
    ids, is_doubted, is_occupied = _believed(beliefs, place, grid, patch, yes > 0)
    ids = np.where(yes > 0, yes + ids.max(), np.where(is_no | is_complete, 0, ids))
    if is_countable:
        is_occupied &= ~_grown(ids > 0)
    is_unclear = marked(Meaning.ROUGH, Meaning.UNSURE) > 0
    is_open, is_certain = is_doubted | is_occupied | is_unclear, (yes > 0) | is_no | (is_complete & ~is_unclear)
    is_believed = _searched(beliefs.pool, place.image, window) & ((ids > 0) | ~is_open)
    known = patch.valid & (is_certain | is_believed)
    truth = Truth(subject.form, shapely.empty(0), ids if is_countable else (ids > 0).astype(np.int32), known, 0)
    return Lesson(patch, truth, core.within(window), np.where(is_certain, 255, _TRUST).astype(np.uint8))


def _believed(beliefs: Beliefs, place: Place, grid: Grid, patch: Patch, is_taken: Flags) -> tuple[Ids, Flags, Flags]:
    """The objects that the judge believes in, the ground of those that it doubts, and what may hold some target."""
    pool, placed, shape = beliefs.pool, to_image(grid, place.tile.window), patch.valid.shape
    rows = pool.near(place.image, (*placed @ (0, 0), *placed @ shape[::-1]))
    rows = rows[(beliefs.right[rows] >= _DOUBTED) | (beliefs.occupied[rows] >= _OCCUPIED)]
    outlines: Shapes = moved(pool.outlines(rows), ~placed)
    candidates, kept = Candidates.of_outlines(outlines, patch.valid)
    rows = rows[kept]
    right = np.where(candidates.means(is_taken) < 0.3, beliefs.right[rows], 0).astype(np.float64)
    # The network's outlines are better than the cold start's, so they get the ground first.
    priority = right + (~pool.is_cold[rows] & (right >= _BELIEVED))
    chosen, ids = select(candidates, priority, _DOUBTED, shape)
    is_doubted = np.append(False, right[chosen] < _BELIEVED)[ids]
    is_occupied = np.zeros(shape, bool)
    is_occupied.flat[candidates.pixels[np.repeat(beliefs.occupied[rows] >= _OCCUPIED, candidates.areas_px)]] = True
    return ids * ~is_doubted, is_doubted, is_occupied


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
