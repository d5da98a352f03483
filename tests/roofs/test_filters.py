import numpy as np
import pytest
import shapely

from overflight.errors import LabelError, ModelError
from overflight.roofs.blame import Step, trace
from overflight.roofs.filters import HANDCRAFTED_FILTERS, scores
from overflight.roofs.fitting import PartLabels, fit_filters
from overflight.roofs.grouping import group
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.roofs.truth import matches

ROOF = shapely.box(44, 50, 84, 76)


def closed(*levels):
    return {level: np.append(0 * HANDCRAFTED_FILTERS[level][1:], -1) for level in levels}


def test_learned_filters_keep_the_roofs_of_another_town_with_fewer_candidates(roof_town, other_roof_town):
    filters, again = (fit_filters([roof_town], WORKING_RESOLUTION_M) for _ in range(2))
    np.testing.assert_equal(filters, again)
    assert all(weights.dtype == np.float32 and weights.flags.c_contiguous for weights in filters.values())
    pixels, valid, _, outlines, _ = other_roof_town
    by_hand, learned = (group(pixels, valid, WORKING_RESOLUTION_M, filters=some) for some in (None, filters))
    assert len(learned.parallelograms) < 0.7 * len(by_hand.parallelograms)
    assert len(set(matches(learned.parallelograms.corners, outlines, valid.shape)[1])) > 0.88 * len(outlines)


@pytest.mark.parametrize("roofs", [0, 1])
def test_too_few_labels_leave_the_handcrafted_filters(roof_town, roofs):
    few = roof_town._replace(outlines=roof_town.outlines[:roofs], known=roof_town.known & (np.arange(512) < 100))
    np.testing.assert_equal(fit_filters([few], WORKING_RESOLUTION_M), dict(HANDCRAFTED_FILTERS))


def test_a_filter_learns_from_labelled_parts_alone(roof_town):
    lines = group(roof_town.pixels, roof_town.valid, WORKING_RESOLUTION_M).lines
    is_short = lines.features[:, 0] < np.median(lines.features[:, 0])
    filters = fit_filters([], WORKING_RESOLUTION_M, labels={"lines": PartLabels(lines.features, is_short)})
    assert ((scores(lines, filters) >= 0) == is_short).mean() > 0.9


def test_filters_and_labels_of_the_wrong_shape_are_refused(grouped):
    with pytest.raises(ModelError, match="lines has shape"):
        grouped(filters={"lines": np.zeros(3)})
    with pytest.raises(LabelError, match="'line'"):
        fit_filters([], 0.45, labels={"line": PartLabels(np.zeros((2, 7)), np.ones(2, bool))})


def test_a_found_roof_is_traced_to_its_parts(grouped):
    found = trace(grouped((ROOF, 200)), ROOF)
    assert found.step == Step.FOUND
    assert [len(rows) for rows in found.parts.values()] == [4, 4, 1, 2, 1]


@pytest.mark.parametrize(
    ("level", "step"),
    [
        ("lines", Step.LINES_FILTERED),
        ("pairs", Step.PAIRS_FILTERED),
        ("us", Step.US_FILTERED),
        ("parallelograms", Step.PARALLELOGRAM_FILTERED),
    ],
)
def test_a_missed_roof_is_traced_to_the_filter_that_lost_it(grouped, level, step):
    assert trace(grouped((ROOF, 200), filters=closed(level)), ROOF).step == step


def test_a_missed_roof_is_traced_to_what_the_image_lacks(grouped):
    assert trace(grouped(), ROOF).step == Step.NO_EDGES
    assert trace(grouped((shapely.box(44, 50, 84, 51.5), 250)), ROOF).step == Step.NO_JUNCTION
