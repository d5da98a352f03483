import numpy as np
import pytest
import shapely
from sklearn.metrics import average_precision_score, roc_auc_score

from overflight.evaluation.comparison import compare
from overflight.evaluation.curves import THRESHOLDS, Curve
from overflight.evaluation.sweeping import standings, sweep
from overflight.evaluation.trend import trend_of
from overflight.imagery.tiles import Window, whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.truth import Truth
from overflight.objects.layer import Objects, origins_of

FRAME = whole((20, 200))
BOXES = np.array([shapely.box(left, 5, left + 10, 15) for left in range(0, 200, 20)])


def truth_of(shapes, form=Form.POLYGONS):
    return Truth(form, shapes, burn(shapes, FRAME), np.ones(FRAME.shape, bool), 25)


def test_a_curve_by_hand_counts_the_object_that_nothing_found():
    counts = sweep(BOXES[[0, 5, 1, 6]], np.array([0.9, 0.7, 0.5, 0.2]), truth_of(BOXES[:3]), FRAME, False)
    curve = Curve.of([counts], 0.1, False, 3)
    assert (curve.thresholds[0], curve.thresholds[-1]) == (0.1, 0.99)
    points = dict(
        zip(curve.thresholds, zip(curve.precision, curve.recall, curve.false_positive_rate, strict=True), strict=True)
    )
    assert [points[t] for t in (0.2, 0.5, 0.51, 0.91)] == [
        (0.5, 2 / 3, 1),
        (2 / 3, 2 / 3, 0.5),
        (0.5, 1 / 3, 0.5),
        (None, 0, 0),
    ]
    assert curve.average_precision == pytest.approx((1 + 2 / 3) / 3)
    assert curve.roc_area == pytest.approx(3 / 6)  # of the pairs of a true object and a false alarm


def test_by_pixels_the_areas_are_scikit_learns():
    found, scores, truth = BOXES[2:8], np.array([0.9, 0.3, 0.6, 0.6, 0.1, 0.8]), truth_of(BOXES[:5])
    curve = Curve.of([sweep(found, scores, truth, FRAME, True)], 0, True, 5)
    yes, ranks = truth.ids.ravel() > 0, np.append(-1, scores)[burn(found, FRAME).ravel()]
    assert curve.roc_area == pytest.approx(roc_auc_score(yes, ranks))
    assert curve.average_precision == pytest.approx(average_precision_score(yes, ranks) - 2 / 5 * yes.mean())


@pytest.mark.parametrize(("form", "by_pixels"), [(Form.POINTS, False), (Form.BOXES, False), (Form.MASKS, True)])
def test_tiles_add_up_to_what_comparing_at_each_threshold_gives(form, by_pixels):
    found, scores = BOXES[2:], np.random.default_rng(0).random(8).round(2)
    truth = truth_of(shapely.centroid(BOXES[:9:2]) if form is Form.POINTS else BOXES[:9:2], form)
    counts = sum(sweep(found, scores, truth, Window(0, left, 20, left + 100), by_pixels) for left in (0, 100))
    for threshold, row in zip(THRESHOLDS, counts, strict=True):
        comparison = compare(found[scores >= threshold], truth, FRAME)
        assert tuple(row[:3]) == (comparison.pixels if by_pixels else comparison.objects)


def test_nothing_found_and_nothing_true_leave_a_curve_undefined():
    curve = Curve.of([sweep(BOXES[:0], np.empty(0), truth_of(BOXES[:0]), FRAME, False)], 0, False, 0)
    assert {*curve.precision, *curve.recall, *curve.false_positive_rate, curve.roc_area, curve.average_precision} == {
        None
    }


def test_an_object_too_large_to_judge_stays_at_every_threshold():
    origins = origins_of(np.zeros(3, int), np.array([True, True, False]), np.zeros((3, 1)))
    assert standings(Objects(BOXES[:3], np.array([0.29, 0.29999, 0.2]), origins=origins)).tolist() == [0.29, 0.29, 0.99]


@pytest.mark.parametrize(
    ("before", "after", "true", "verdict"),
    [
        ([10, 50, 80, 30], [15, 55, 85, 35], 100, "rising"),  # only pairing shows it, since the blocks differ so much
        ([10, 50, 80, 30], [10, 50, 80, 30], 100, "flat"),
        ([50, 50, 50, 50], [70, 40, 65, 45], 100, "unsure"),
        ([2, 2, 2, 2], [2, 2, 2, 2], 2, "unsure"),
        ([0, 0, 0, 0], [0, 0, 0, 0], 100, "unsure"),
    ],
)
def test_the_verdict_on_more_labels(before, after, true, verdict):
    hits = np.array([before, after])
    trend = trend_of(np.dstack([hits, true - hits, 0 * hits]), False, 0)
    assert trend.verdict == verdict
    assert (
        trend.scores[1].low <= trend.scores[1].value == 2 * sum(after) / (sum(after) + 4 * true) <= trend.scores[1].high
    )
