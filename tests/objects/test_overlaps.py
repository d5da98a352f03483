import numpy as np
import shapely
from shapely import box

from overflight.objects.overlaps import part


def parted(outlines, scores):
    return part(np.array(outlines, dtype=object), np.array(scores, dtype=float))


def test_the_higher_score_keeps_the_ground():
    low, high = parted([box(0, 0, 11, 10), box(10, 0, 20, 10)], [0.6, 0.9])
    assert low.hausdorff_distance(box(0, 0, 10, 10)) < 1e-3
    assert high == box(10, 0, 20, 10)


def test_outlines_that_touch_get_a_hair_between_them_and_others_are_returned_as_they_are():
    outlines = [box(0, 0, 10, 10), box(10, 2, 20, 8), box(50, 50, 60, 60)]
    low, high, apart = parted(outlines, [1, 2, 3])
    assert 0 < low.distance(high) < 1e-3
    assert high is outlines[1]
    assert apart is outlines[2]


def test_a_crumb_that_is_cut_off_is_dropped_but_a_small_part_elsewhere_is_not():
    island = box(30, 0, 31, 1)
    low, _ = parted([box(0, 0, 12, 2) | island, box(10, -5, 11, 5)], [0, 1])
    assert low.hausdorff_distance(box(0, 0, 10, 2) | island) < 1e-3


def test_a_covered_outline_survives_and_its_neighbour_gives_way():
    small, large = parted([box(4, 4, 6, 6), box(0, 0, 10, 10)], [0, 1])
    assert small == box(4, 4, 6, 6)
    assert large.hausdorff_distance(box(0, 0, 10, 10) - small) < 1e-3


def test_no_outlines_give_none():
    assert parted([], []).shape == (0,)


def test_a_crowd_with_tied_scores_is_parted_the_same_way_in_any_order():
    rng = np.random.default_rng(0)
    centres = np.mgrid[:8, :8].reshape(2, -1).T * 10 + rng.normal(0, 1.5, (64, 2))
    crowns, scores, order = shapely.buffer(shapely.points(centres), 6), rng.integers(0, 3, 64), rng.permutation(64)
    outlines = parted(crowns, scores)
    assert shapely.is_valid(outlines).all()
    assert not shapely.is_empty(outlines).any()
    assert abs(shapely.area(outlines).sum() - shapely.union_all(outlines).area) < 1e-6
    assert shapely.union_all(outlines).area > 0.995 * shapely.union_all(crowns).area
    assert list(parted(crowns[order], scores[order])) == list(outlines[order])
