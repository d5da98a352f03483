import cv2
import numpy as np
import pytest
from skimage.segmentation import watershed

from overflight.operators.flooding import flood
from overflight.operators.library import LIBRARY
from overflight.operators.operator import Context
from overflight.operators.tokens import Labeling, Mask, Probability

ROWS, COLS = np.mgrid[:60, :90]
CONTEXT = Context(0.5, np.ones((60, 90), bool), {})


def apply(name, token, context=CONTEXT, **settings):
    return LIBRARY[name].apply(token, context, **settings)


@pytest.fixture
def twins():
    """Two discs that overlap, as the network would draw them."""
    distance = np.minimum(np.hypot(ROWS - 30, COLS - 30), np.hypot(ROWS - 30, COLS - 55))
    outline = (abs(distance - 15) < 1) | (abs(COLS - 42.5) < 1)
    return Probability(
        *((255 * plane).astype(np.uint8) for plane in (distance < 15, outline, (1 - distance / 15).clip(0)))
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("part_at_cores", {"level": 0.5}), ("part_at_outlines", {"level": 0.3}), ("part_at_peaks", {"spacing_m": 3})],
)
def test_touching_objects_are_parted_where_they_meet(twins, name, settings):
    mask = apply("threshold", twins, level=0.5)
    assert apply("components", mask).count == 1
    parted = apply(name, mask, **settings)
    assert ((parted.ids > 0) == mask.pixels).all()
    assert set(parted.ids[:, :42].flat) | set(parted.ids[:, 44:].flat) == {0, 1, 2}
    assert set(parted.ids[:, :42].flat) & set(parted.ids[:, 44:].flat) == {0}


@pytest.mark.parametrize("seed", range(4))
def test_flooding_agrees_with_scikit_image(seed):
    rng = np.random.default_rng(seed)
    depth = cv2.normalize(cv2.GaussianBlur(rng.random((90, 70)), (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    mask, seeds = depth > 70, cv2.connectedComponents((depth > 160).view(np.uint8), connectivity=4)[1]
    expected = watershed(255 - depth, seeds, mask=mask)
    flood(seeds, depth, mask.view(np.uint8))
    assert ((seeds > 0) == (expected > 0)).all()
    assert (seeds == expected).mean() > 0.995  # they break ties differently


def test_nothing_is_found_on_missing_ground(twins):
    context = Context(0.5, COLS != 30, {})
    mask = apply("closing", apply("threshold", twins, context, level=0.5), context, radius_m=1)
    assert mask.pixels[:, 29].any()
    assert not mask.pixels[:, 30].any()


def test_opening_removes_specks_and_closing_fills_pinholes(twins):
    pixels = np.zeros((60, 90), np.uint8)
    pixels[10:40, 10:40], pixels[25, 25], pixels[50, 70] = 1, 0, 1
    opened, closed = (apply(name, Mask(pixels, twins), radius_m=0.5).pixels for name in ("opening", "closing"))
    assert (opened[50, 70], opened[20, 20], closed[25, 25], closed[50, 50]) == (0, 1, 1, 0)


def test_small_objects_go_by_their_ground_area(twins):
    ids = np.zeros((60, 90), np.int32)
    ids[:4, :4], ids[10:13, :5] = 1, 2
    assert set(apply("drop_small", Labeling(ids, 2, twins), least_m2=4).ids.flat) == {0, 1}
    assert ids.max() == 2


def test_grids_scale_with_the_size_of_objects():
    assert [str(step) for step in LIBRARY["drop_small"].steps(10)] == [
        "drop_small(least_m2=4)",
        "drop_small(least_m2=15)",
    ]
    assert [str(step) for step in LIBRARY["opening"].steps(10)] == ["opening(radius_m=0.8)"]
    assert LIBRARY["threshold"].steps(10) == LIBRARY["threshold"].steps(1)
