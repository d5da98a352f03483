"""A detection with people's marks laid over it. What a person accepted, mended or deleted wins."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes, mended, moved
from overflight.labeling.ground_marks import MarkedGround
from overflight.labeling.verdicts import EMPTY
from overflight.labels.area import polygons_in
from overflight.labels.drawing import ellipses
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, Meaning
from overflight.objects.layer import HEIGHTS, Objects
from overflight.objects.overlaps import part
from overflight.targets import TARGETS
from overflight.viewing.findings import Findings, standings

_UNCLEAR = (Meaning.ROUGH, Meaning.UNSURE)
_MOSTLY = 0.5
_ERASED_IOU = 0.35  # a false object comes back in another shape, but an erased speck must not take a roof with it
_HEIGHT_IOU = 0.7
_POINT_M2 = 25.0  # the ground that a point stands for, where nothing was detected to go by
_SLIVER_PX2 = 1e-3  # what rounding leaves of a region that was erased along its own outline
_BATCH = 20_000


def without_doubles(marks: Marks, is_countable: bool) -> Marks:
    shapes, is_kept = as_they_stand(marks, is_countable)
    return Marks(shapes[is_kept], marks.meanings[is_kept], marks.form)


def as_they_stand(marks: Marks, is_countable: bool) -> tuple[Shapes, NDArray[np.bool_]]:
    """What later marks leave of each mark, and whether that is anything.

    A thing gives way to a later outline of it, or to a later mark that calls most of its ground empty.
    For cover, the later of a yes and a no has the ground that they share.
    """
    yes, empty = np.flatnonzero(marks.meanings == Meaning.YES), np.flatnonzero(np.isin(marks.meanings, EMPTY))
    shapes, is_kept = marks.shapes.copy(), np.ones(len(marks.shapes), bool)
    for own, others in ((yes, empty), (empty, yes))[: 1 if is_countable else 2]:
        left = MarkedGround(marks.shapes[others]).taken_from(marks.shapes[own], np.searchsorted(others, own))
        least_px2 = _MOSTLY * shapely.area(shapes[own]) if is_countable else _SLIVER_PX2
        is_kept[own] = (shapely.area(left) >= least_px2) & ~shapely.is_empty(left)
        shapes[own] = shapes[own] if is_countable else left
    if is_countable:
        is_kept[yes[_replaced(shapes[yes], marks.form)]] = False
    return shapes, is_kept


def _replaced(things: Shapes, form: Form) -> NDArray[np.intp]:
    """The boxes of two trees may lie one within the other, so boxes are of one thing only if they are alike."""
    earlier, later = shapely.STRtree(things).query(things)
    earlier, later = earlier[earlier < later], later[earlier < later]
    common, areas = shapely.intersection(things[earlier], things[later]), shapely.area(things)
    common_px2, smaller = shapely.area(common), np.minimum(areas[earlier], areas[later])
    is_box = _is_box(things) & (form is Form.BOXES)
    whole = np.where(is_box[earlier] & is_box[later], areas[earlier] + areas[later] - common_px2, smaller)
    return np.asarray(earlier[np.where(smaller > 0, common_px2 > _MOSTLY * whole, ~shapely.is_empty(common))])


def _is_box(shapes: Shapes) -> NDArray[np.bool_]:
    return np.asarray(shapely.area(shapes) > (1 - 1e-6) * shapely.area(shapely.envelope(shapes)))


def corrected(findings: Findings, least_score: float, marks: Marks) -> Iterator[Objects]:
    """What `findings.batches` gives, as corrected. The objects that people made come last."""
    target = TARGETS[findings.header.target]
    marks = _as_outlines(without_doubles(marks, target.is_countable), findings)
    if target.is_countable:
        return _things(findings, least_score, marks)
    return _cover(findings.batches(least_score), marks)


def _as_outlines(marks: Marks, findings: Findings) -> Marks:
    """In the findings' grid. As in training, a point stands for a disc, and a crown's box for the ellipse within it."""
    grid, summary = findings.header.grid, findings.summary
    shapes = mended(moved(marks.shapes, ~grid.to_image))
    if marks.form is Form.BOXES and TARGETS[findings.header.target].is_round:
        is_box = (marks.meanings == Meaning.YES) & _is_box(shapes)
        shapes[is_box] = ellipses(shapes[is_box])
    is_point, typical_m2 = shapely.area(shapes) == 0, summary.area_m2 / summary.count if summary.count else _POINT_M2
    shapes[is_point] = shapely.buffer(shapes[is_point], np.sqrt(typical_m2 / np.pi) / grid.resolution_m)
    return replace(marks, shapes=shapes)


def _meaning(marks: Marks, *meanings: Meaning) -> Shapes:
    return np.asarray(marks.shapes[np.isin(marks.meanings, meanings)])


def _things(findings: Findings, least_score: float, marks: Marks) -> Iterator[Objects]:
    accepted = _meaning(marks, Meaning.YES)
    yes = MarkedGround(part(accepted, np.arange(len(accepted), dtype=np.float64)))
    empty, erased, complete, unclear = (
        MarkedGround(_meaning(marks, *meanings)) for meanings in (EMPTY, [Meaning.ERASED], [Meaning.COMPLETE], _UNCLEAR)
    )
    heights_m, best_iou = np.full((len(accepted), len(HEIGHTS)), np.nan), np.full(len(accepted), _HEIGHT_IOU)
    # A roof that was accepted although its score is too low has a height too.
    needs_heights = findings.header.columns.with_heights and len(accepted) > 0
    for batch in findings.batches(0 if needs_heights else least_score):
        rivals = yes.overlaps(batch.outlines)
        for pair in np.flatnonzero(rivals.iou >= _HEIGHT_IOU):
            mark, own_m = rivals.mark[pair], batch.heights_or_nan_m[rivals.shape[pair]]
            if rivals.iou[pair] >= best_iou[mark] and np.isfinite(own_m[0]):
                best_iou[mark], heights_m[mark] = rivals.iou[pair], own_m
        is_shown = standings(batch, findings.summary.threshold) >= least_score
        batch = batch[is_shown & ~rivals.claimed(len(batch))]

        is_dropped = complete.share_of(batch.outlines) > _MOSTLY
        is_dropped[is_dropped] = ~unclear.overlaps(batch.outlines[is_dropped]).claimed(int(is_dropped.sum()))
        is_dropped |= empty.share_of(batch.outlines) > _MOSTLY
        deleted = erased.overlaps(batch.outlines)
        is_dropped[deleted.shape[deleted.iou >= _ERASED_IOU]] = True
        yield _trimmed(batch[~is_dropped], yes)
    yield from _by_person(Objects(yes.shapes, np.ones(len(accepted)), heights_m))


def _trimmed(objects: Objects, yes: MarkedGround) -> Objects:
    rows, near = (np.unique(each) for each in yes.meeting(objects.outlines))
    outlines, ranks = objects.outlines.copy(), np.append(objects.scores[rows], np.full(len(near), np.inf))
    outlines[rows] = part(np.concatenate([outlines[rows], yes.shapes[near]]), ranks)[: len(rows)]
    return replace(objects, outlines=outlines)


def _cover(batches: Iterable[Objects], marks: Marks) -> Iterator[Objects]:
    """Only the regions that cross the edge of accepted ground are held, until they are dissolved into it."""
    yes = MarkedGround(_meaning(marks, Meaning.YES))
    cleared, held = MarkedGround(_meaning(marks, *EMPTY, Meaning.COMPLETE)), []
    for batch in batches:
        is_cut = cleared.meets(batch.outlines)
        rest = _pieces(batch[is_cut], cleared.taken_from(batch.outlines[is_cut]))
        batch = Objects.pooled([batch[~is_cut].without_origins, rest])
        joins = yes.meets(batch.outlines)
        held.append(batch[joins][yes.share_of(batch.outlines[joins]) < 1])
        yield batch[~joins]
    joining = Objects.pooled(held)
    regions = polygons_in(shapely.disjoint_subset_union_all(np.concatenate([yes.shapes, joining.outlines])))
    # A region's score is the mean over its ground, of which what a person accepted scores 1.
    unmarked = _pieces(joining, yes.taken_from(joining.outlines))
    region, piece = shapely.STRtree(shapely.point_on_surface(unmarked.outlines)).query(regions, "intersects")
    doubt = np.bincount(region, (shapely.area(unmarked.outlines) * (1 - unmarked.scores))[piece], len(regions))
    numbers = np.zeros(len(regions), np.int64)
    np.maximum.at(numbers, region, unmarked.regions_or_0[piece])  # ground that joins a part is of that part's region
    yield from _by_person(Objects(regions, 1 - doubt / shapely.area(regions), regions=numbers))


def _pieces(objects: Objects, outlines: Shapes) -> Objects:
    pieces, owners = shapely.get_parts(outlines, return_index=True)
    return Objects(pieces, objects.scores[owners], regions=objects.regions_or_0[owners])[
        shapely.area(pieces) > _SLIVER_PX2
    ]


def _by_person(objects: Objects) -> Iterator[Objects]:
    for first in range(0, len(objects), _BATCH):
        batch = objects[first : first + _BATCH]
        yield replace(batch, by_person=np.ones(len(batch), bool))
