import cv2
import numpy as np
import pytest
from scipy import ndimage

from overflight.operators import Mask, Probability

SHAPES = [(1, 1), (5, 3), (40, 63), (40, 64), (33, 65), (50, 200), (3, 128)]


def speckled(shape, sigma):
    field = ndimage.gaussian_filter(np.random.default_rng(shape).standard_normal(shape), sigma)
    return Mask.of(field > 0, Probability(np.zeros(shape, np.uint8)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("name", "operation"),
    [
        ("opening", cv2.MORPH_OPEN),
        ("closing", cv2.MORPH_CLOSE),
        ("dilation", cv2.MORPH_DILATE),
        ("erosion", cv2.MORPH_ERODE),
    ],
)
def test_morphology_agrees_with_opencv(run, name, operation, shape):
    for radius in 1, 2, 3, 5, 8, 70:
        mask, disc = (
            speckled(shape, min(radius, 8)),
            cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2),
        )
        expected = Mask.of(cv2.morphologyEx(mask.pixels, operation, disc), mask.evidence)
        assert np.array_equal(run(name, mask, radius_m=radius).bits, expected.bits)


def test_closing_bridges_missing_ground_without_covering_it(run):
    valid = np.ones((9, 9), bool)
    valid[:, 4] = False
    mask = Mask.of(valid, Probability(np.zeros((9, 9), np.uint8)))
    for name in "closing", "dilation", "erosion":
        assert np.array_equal(run(name, mask, valid=valid, radius_m=2).pixels, valid)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_majority_is_five_of_nine(run, shape):
    mask = speckled(shape, 0)
    expected = ndimage.convolve(mask.pixels, np.ones((3, 3)), mode="constant") >= 5
    assert np.array_equal(run("majority", mask).pixels, expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("most", [3, 40])
def test_holes_are_filled_up_to_an_area(run, shape, most):
    mask = speckled(shape, 0)
    mask = Mask.of(mask.pixels | speckled(shape, 1).pixels[::-1], mask.evidence)
    holes, _ = ndimage.label(ndimage.binary_fill_holes(mask.pixels, np.ones((3, 3))) ^ mask.pixels, np.ones((3, 3)))
    expected = mask.pixels | (holes > 0) & (np.bincount(holes.ravel())[holes] <= most)
    assert np.array_equal(run("fill_holes", mask, most_m2=most).pixels, expected)


def test_a_long_slit_is_no_hole(run):
    pixels = np.ones((5, 80), np.uint8)
    pixels[1, 40:72], pixels[3, 40:73] = 0, 0
    made = run("fill_holes", Mask.of(pixels, Probability(pixels)), most_m2=100).pixels
    assert made.all(axis=1).tolist() == [True, True, True, False, True]


@pytest.mark.parametrize("shape", SHAPES)
def test_flood_fill_agrees_with_scipy(run, shape):
    inside = np.random.default_rng(0).integers(0, 208, shape, np.uint8)
    for radius in 2, 30:
        expected = ndimage.binary_dilation(inside > 204, iterations=2 * radius, mask=inside > 76)
        made = run("flood_fill", Probability(inside), sure=0.8, likely=0.3, radius_m=radius)
        assert np.array_equal(made.pixels, expected)
