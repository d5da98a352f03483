"""What marks say of candidates. Marks are geometry, so they speak of any pool, not only the one that was asked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.evaluation.matching import OUTLINE_IOU
from overflight.imagery.ground import Shapes
from overflight.labeling.pool import Pool
from overflight.labels.drawing import ellipses
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, Meaning
from overflight.objects.candidates import Indexes
from overflight.targets import TARGETS

Flags = NDArray[np.bool_]
MarksByImage = Mapping[int, Marks]

NEAR_COPY_IOU = 0.7
EMPTY = (Meaning.NO, Meaning.ERASED)
_SURE_IOU = 0.6  # an accepted outline is itself loose, so barely matching it says little
_APART_IOU = 0.35
_MOSTLY = 0.8  # of a candidate's area
_LEAST_SHARED = 0.2  # of the smaller of two boxes, to be worth measuring


class Verdicts(NamedTuple):
    """For every candidate. One that is neither right nor wrong is unknown."""

    is_right: Flags
    is_wrong: Flags
    is_empty: Flags  # holds none of the target
    is_occupied: Flags  # holds some, however badly outlined
    is_settled: Flags  # not worth asking about
    weights: NDArray[np.float32]  # the many candidates that one mark speaks of share its weight


class Touch(NamedTuple):
    """The candidates that a mark overlaps."""

    rows: Indexes
    iou: NDArray[np.float64]
    of_candidate: NDArray[np.float64]  # the share of each that is under the mark
    of_mark: NDArray[np.float64]


def outlines_of(pool: Pool, image: int, marks: Marks) -> Shapes:
    """As in ordinary training, a point stands for a disc, and a crown's box for the ellipse within it."""
    origin, shapes = pool.origin, marks.shapes.copy()
    if (is_point := shapely.get_dimensions(shapes) == 0).any():
        pixel_m = next((place.pixel_m for place in origin.places if place.image == image), origin.subject.resolution_m)
        shapes[is_point] = shapely.buffer(shapes[is_point], origin.subject.sizes.typical_m / pixel_m / 2)
    if marks.form is Form.BOXES and TARGETS[origin.subject.target].is_round:
        is_box = (marks.meanings == Meaning.YES) & shapely.equals(shapes, shapely.envelope(shapes))
        shapes[is_box] = ellipses(shapes[is_box])
    return shapes


def shared_share(boxes: NDArray[Any], box: NDArray[Any]) -> NDArray[np.float64]:
    """How much each of the boxes shares with the one, or with its partner, as a share of the smaller of the two."""
    shared = (np.minimum(boxes[:, 2:], box[..., 2:]) - np.maximum(boxes[:, :2], box[..., :2])).clip(0).prod(axis=1)
    smaller = np.minimum((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), (box[..., 2:] - box[..., :2]).prod(axis=-1))
    return np.asarray(shared / np.maximum(smaller, 1e-9))


def touch(pool: Pool, image: int, shape: shapely.Geometry) -> Touch:
    key = image, shape.wkb
    if key not in pool.touched:
        rows = pool.near(image, shape.bounds)
        rows = rows[shared_share(pool.bounds[rows], np.array(shape.bounds)) >= _LEAST_SHARED]
        outlines = pool.outlines(rows)
        common, areas = shapely.area(shapely.intersection(outlines, shape)), shapely.area(outlines)
        shares = common / (areas + shape.area - common), common / areas, common / max(shape.area, 1e-9)
        pool.touched[key] = np.stack([rows, *shares])
    found = pool.touched[key]
    return Touch(found[0].astype(np.int64), *found[1:])


def verdicts(pool: Pool, marks: MarksByImage) -> Verdicts:
    """Where marks disagree, the one that is most like the candidate wins, and of equals the later."""
    is_countable = TARGETS[pool.origin.subject.target].is_countable
    is_right, is_wrong, is_empty, is_occupied, is_settled, is_complete = np.zeros((6, len(pool)), bool)
    weights, likeness, best_iou, covered = np.zeros((4, len(pool)), np.float32)
    for image, own in marks.items():
        for shape, meaning in zip(outlines_of(pool, image, own), own.meanings, strict=True):
            rows, iou, of_candidate, of_mark = touch(pool, image, shape)
            is_copy, is_within, never = iou >= NEAR_COPY_IOU, of_candidate >= _MOSTLY, np.zeros(len(rows), bool)
            right, wrong, settled = never, never, is_copy
            if meaning == Meaning.COMPLETE:
                is_complete[rows[is_within]] = True
                continue
            if meaning == Meaning.YES:
                best_iou[rows], covered[rows] = np.maximum(best_iou[rows], iou), covered[rows] + of_candidate
                if is_countable:
                    is_rival = np.maximum(of_candidate, of_mark) > 0.5
                    right, wrong, settled = iou >= _SURE_IOU, is_rival & (iou < _APART_IOU), is_rival
                else:
                    right = settled = is_within
            elif meaning in EMPTY:
                wrong = settled = is_within | is_copy
            elif meaning == Meaning.ROUGH:
                wrong = is_copy
            is_settled[rows[settled]] = True
            speaks = (right | wrong) & (iou >= likeness[rows])
            told = rows[speaks]
            is_right[told], is_wrong[told], likeness[told] = right[speaks], wrong[speaks], iou[speaks]
            is_empty[told], is_occupied[told] = meaning in EMPTY, meaning not in EMPTY
            weights[told] = np.where(iou[speaks] > 0.95, 1, 1 / max(len(told), 2))

    # On complete ground every true object is marked, so nothing is left unknown.
    rows = np.flatnonzero(is_complete)
    is_right[rows] = best_iou[rows] > OUTLINE_IOU if is_countable else covered[rows] >= _MOSTLY
    is_wrong[rows], is_empty[rows], is_occupied[rows] = ~is_right[rows], covered[rows] < 0.1, covered[rows] >= 0.1
    weights[rows] = np.maximum(weights[rows], 0.25)
    return Verdicts(is_right, is_wrong, is_empty, is_occupied, is_settled | is_complete, weights)
