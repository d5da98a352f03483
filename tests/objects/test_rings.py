"""What every redrawn outline promises, whether squared or smoothed."""

import numpy as np
import pytest
import shapely
from scipy.ndimage import gaussian_filter

from overflight.objects.smoothing import smooth
from overflight.objects.squaring import square
from overflight.objects.tracing import trace

FRAME = (0, 0, 32, 32)

pytestmark = pytest.mark.parametrize("redraw", [square, smooth])


@pytest.fixture(scope="module")
def blobs():
    rng = np.random.default_rng(0)
    masks = [gaussian_filter(rng.normal(size=(32, 32)), blur_px) > 0 for blur_px in [0.7, 1.5, 3, 5] * 8]
    wholes = np.array([trace(mask) for mask in masks if mask.any()])
    return np.concatenate([wholes, shapely.get_parts(wholes)])


def test_outlines_are_valid_within_the_frame_and_keep_their_place_and_area(redraw, blobs):
    outlines = redraw(blobs, FRAME)
    assert set(shapely.get_type_id(outlines)) <= {shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON}
    assert shapely.is_valid(outlines).all()
    assert shapely.covers(shapely.box(*FRAME), outlines).all()
    assert (shapely.area(shapely.intersection(outlines, blobs)) > 0.6 * shapely.area(blobs)).all()
    assert shapely.area(outlines) == pytest.approx(shapely.area(blobs), rel=0.05)


def test_other_outlines_make_no_difference(redraw, blobs):
    together = redraw(np.tile(blobs, 2), FRAME)
    assert list(together[: len(blobs)]) == list(together[len(blobs) :]) == list(redraw(blobs[::-1], FRAME)[::-1])
    assert [redraw(blobs[[index]], FRAME)[0] for index in range(20)] == list(together[:20])


def test_the_way_a_shape_is_written_makes_no_difference(redraw, blobs):
    halves = [shapely.intersection(blobs[:32], shapely.box(0, top, 32, top + 16)) for top in (0, 16)]
    joined = shapely.union(*shapely.buffer(halves, 0))
    assert list(redraw(shapely.reverse(shapely.segmentize(joined, 0.7)), FRAME)) == list(redraw(blobs[:32], FRAME))


def test_moving_a_shape_moves_its_outline(redraw, blobs):
    moved = redraw(shapely.transform(blobs, lambda xy: xy + 70_000), (70_000, 70_000, 70_032, 70_032))
    back = shapely.transform(moved, lambda xy: xy - 70_000)
    assert shapely.hausdorff_distance(back, redraw(blobs, FRAME)).max() < 1e-6


def test_an_outline_that_fills_the_frame_is_the_frame(redraw):
    frame = (0, 0, 31.5, 31.25)
    assert redraw(np.array([shapely.box(*FRAME)]), frame)[0].equals(shapely.box(*frame))


def test_no_outlines_give_none(redraw):
    assert redraw(np.array([], dtype=object), FRAME).shape == (0,)
