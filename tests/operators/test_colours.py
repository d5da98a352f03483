from dataclasses import replace

import numpy as np
import pytest
from skimage.color import rgb2hsv, rgb2lab
from skimage.measure import block_reduce
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from overflight.imagery.pixels import quantiles_of
from overflight.operators import Colour

NOISE = np.random.default_rng(0).integers(60, 200, (96, 96, 4), np.uint8)
RED, GREEN, BLUE, INFRARED = NOISE.transpose(2, 0, 1).astype(float)
HALF = np.tri(96, dtype=bool)


def correlation(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def test_balance_undoes_a_cast(orchard, run):
    scene = orchard()
    cast = (scene.pixels * (0.7, 0.9, 1.3) + (20, 0, 5)).round().astype(np.uint8)
    balanced = run("balance", Colour(cast), scene.course, quantiles=quantiles_of(cast.reshape(-1, 3)))
    assert np.abs(balanced.pixels.astype(int) - scene.pixels).mean() < 0.6


def test_balance_leaves_the_training_scene_alone_however_little_was_labelled(orchard, course_of, run):
    scene = orchard()
    course = course_of(scene.pixels, scene.is_target, known=scene.is_target)
    lesson = replace(course.lessons[0], patch=course.lessons[0].patch._replace(quantiles=scene.quantiles))
    balanced = run("balance", Colour(scene.pixels), replace(course, lessons=[lesson]), quantiles=scene.quantiles)
    assert np.array_equal(balanced.pixels, scene.pixels)


def test_equalise_spreads_values_evenly(run):
    pixels = np.random.default_rng(0).normal(80, 20, (100, 100, 3)).clip(0).astype(np.uint8)
    equalised = run("equalise", Colour(pixels), quantiles=quantiles_of(pixels.reshape(-1, 3))).pixels
    assert np.quantile(equalised, [0.1, 0.5, 0.9]) == pytest.approx([25, 128, 230], abs=5)


def test_even_light_lifts_a_shadow_and_keeps_its_hue(course_of, run):
    pixels = np.full((96, 96, 3), (160, 120, 80), np.uint8)
    course = course_of(pixels.copy(), HALF)
    pixels[:, 48:] //= 2
    lit = run("even_light", Colour(pixels), course, sigma_m=5).pixels
    assert lit[48, 10].tolist() == [160, 120, 80]
    assert lit[48, 85] == pytest.approx(2**0.7 * pixels[48, 85], abs=1)


@pytest.mark.parametrize("factor", [2, 4])
def test_coarsening_keeps_only_the_means_of_cells(run, factor):
    means = block_reduce(NOISE, (factor, factor, 1), np.mean).round().astype(np.uint8)
    blocks = means.repeat(factor, 0).repeat(factor, 1)
    one, other = (run("coarsen", Colour(pixels), factor=factor).pixels for pixels in (NOISE, blocks))
    assert np.abs(one.astype(int) - other).max() <= 2  # each halving rounds
    assert correlation(one, blocks) > 0.8


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("brightness", {}, RED + GREEN + BLUE),
        ("chroma", {"channel": 1}, rgb2lab(NOISE[..., :3])[..., 1]),
        ("chroma", {"channel": 2}, rgb2lab(NOISE[..., :3])[..., 2]),
        ("saturation", {}, rgb2hsv(NOISE[..., :3])[..., 1]),
        ("excess_green", {}, (2 * GREEN - RED - BLUE) / (2 * GREEN + RED + BLUE)),
        ("ndvi", {}, (INFRARED - RED) / (INFRARED + RED)),
        ("ndwi", {}, (GREEN - INFRARED) / (GREEN + INFRARED)),
    ],
)
def test_measures_follow_their_formulas_on_a_standard_scale(course_of, run, name, settings, expected):
    grey = run(name, Colour(NOISE), course_of(NOISE, HALF), **settings).pixels
    assert correlation(grey, expected) > 0.999
    assert (grey.mean(), grey.std()) == pytest.approx((128, 40), abs=1)


def test_hue_does_not_jump_among_the_usual_colours(course_of, run):
    reds = NOISE[..., :3] // 2 + np.uint8([130, 0, 0])
    grey = run("hue", Colour(reds), course_of(reds, HALF)).pixels
    assert correlation(grey, (rgb2hsv(reds)[..., 0] + 0.5) % 1) > 0.99


def test_the_discriminant_is_fishers(course_of, run):
    pixels = NOISE // 4 + NOISE[..., :1] // 2 + HALF[..., None] * np.uint8([0, 20, 5, 0])
    expected = LinearDiscriminantAnalysis().fit(pixels.reshape(-1, 4), HALF.ravel())
    grey = run("discriminant", Colour(pixels), course_of(pixels, HALF)).pixels
    assert correlation(grey, expected.decision_function(pixels.reshape(-1, 4))) > 0.999


def test_the_discriminant_puts_mid_grey_between_a_rare_target_and_its_background(orchard, run):
    scene = orchard()
    assert np.array_equal(run("discriminant", Colour(scene.pixels), scene.course).pixels > 128, scene.is_target)


@pytest.mark.parametrize("bands", [2, 3, 40])
@pytest.mark.parametrize(
    ("name", "settings"),
    [("match_colours", {"bins": 8}), ("match_colours", {"bins": 32}), ("match_histograms", {"radius_m": 3})],
)
def test_colours_are_matched_on_unseen_ground(orchard, run, name, settings, bands):
    unseen = orchard(bands, seed=1)
    found = run(name, Colour(unseen.pixels), orchard(bands).course, **settings).inside > 128
    assert (found & unseen.is_target).sum() / (found | unseen.is_target).sum() > 0.8


def test_colours_are_matched_where_no_line_parts_them_and_new_ones_are_not(course_of, run):
    pixels = np.tile(np.uint8([40, 120, 120, 200]), (8, 1))[..., None]
    course = course_of(pixels, pixels[..., 0] == 120)
    beliefs = run("match_colours", Colour(np.uint8([[[40], [120], [200], [255]]])), course, bins=32).inside
    assert beliefs.tolist() == [[0, 255, 0, 0]]
