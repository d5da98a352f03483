import numpy as np
import pytest
from scipy import ndimage
from skimage.feature import local_binary_pattern

from overflight.operators import Colour, Grey, Probability
from overflight.operators.library import BUILT_IN
from overflight.operators.patterns import PATTERNS, local_binary_patterns
from overflight.operators.templates import match_template

NOISE = np.random.default_rng(0).integers(0, 256, (150, 170), np.uint8)
INNER = np.s_[40:-40, 40:-40]


@pytest.mark.parametrize("sigma", [0.8, 1.5, 2, 3, 5, 9, 15])
def test_smoothing_is_nearly_gaussian(run, sigma):
    plane = np.zeros((150, 170), np.uint8)
    plane[60:, 75:] = 200
    expected = ndimage.gaussian_filter(plane.astype(float), sigma)
    for made in (
        run("smooth_grey", Grey(plane), sigma_m=sigma).pixels,
        run("smooth_colour", Colour(plane[..., None]), sigma_m=sigma).pixels[..., 0],
        run("smooth_belief", Probability(plane), sigma_m=sigma).inside,
    ):
        assert np.abs(made - expected).max() < 13


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("median_grey", {}, ndimage.median_filter(NOISE, 5)),
        ("dilate_grey", {"radius_m": 2}, ndimage.grey_dilation(NOISE, 5)),
        ("erode_grey", {"radius_m": 2}, ndimage.grey_erosion(NOISE, 5)),
        ("top_hat", {"radius_m": 3}, np.sqrt(255.0 * ndimage.white_tophat(NOISE, 7)).round()),
    ],
)
def test_rank_filters_agree_with_scipy(run, name, settings, expected):
    assert np.array_equal(run(name, Grey(NOISE), **settings).pixels[INNER], expected[INNER])


def test_the_median_of_colours_takes_each_band_alone(run):
    pixels = NOISE.reshape(50, 85, 6)
    expected = ndimage.median_filter(pixels, (5, 5, 1), mode="nearest")
    assert np.array_equal(run("median_colour", Colour(pixels)).pixels, expected)


def test_roughness_is_the_root_of_the_local_deviation(run):
    plane = NOISE[:30, :40] // 2
    expected = ndimage.generic_filter(plane.astype(float), np.nanstd, 7, mode="constant", cval=np.nan)
    assert run("roughness", Grey(plane), radius_m=3).pixels == pytest.approx(np.sqrt(765 * expected), abs=1.5)


def test_gradient_and_local_contrast_mark_a_step_and_nothing_else(run):
    step = Grey(np.repeat(np.uint8([[60, 110]] * 40), 40, axis=1))
    assert np.flatnonzero(run("gradient", step).pixels[20]).tolist() == [39, 40]
    contrast = run("local_contrast", step, sigma_m=4).pixels[20]
    assert contrast[[0, 39, 40, 79]] == pytest.approx([128, 100, 156, 128], abs=2)


def test_ramps_and_thresholds_make_an_even_ladder_of_cuts(run):
    levels, cuts = Grey(np.arange(256, dtype=np.uint8)[None]), {1: [], -1: []}
    for ramp in BUILT_IN["ramp"].steps(1):
        settings = dict(ramp.settings)
        for level in BUILT_IN["threshold"].grid["level"]:
            kept = run("threshold", run("ramp", levels, **settings), level=level).pixels[0]
            assert kept[-1] == (settings["sign"] > 0)
            cuts[settings["sign"]].append(np.flatnonzero(kept != kept[0])[0])
    for ladder in cuts.values():
        assert sorted(ladder) == pytest.approx(range(58, 199, 10), abs=2)


def test_belief_crosses_a_crack_and_keeps_the_networks_maps(run):
    maps = Probability(np.full((20, 20), 200, np.uint8), NOISE[:20, :20], NOISE[20:40, :20])
    maps.inside[:, 10] = 0
    spread = run("spread_belief", maps, radius_m=1)
    assert (spread.inside == 200).all()
    for made in spread, run("smooth_belief", maps, sigma_m=1):
        assert made.outline is maps.outline
        assert made.core is maps.core


@pytest.mark.parametrize("sign", [1, -1])
def test_blobs_are_bright_or_dark_discs(orchard, run, sign):
    scene = orchard()
    found = run("blobs", Grey(scene.pixels[..., 1] ^ np.uint8(255 * (sign < 0))), sign=sign, sigma_m=9).inside > 128
    assert (found & scene.is_target).sum() / (found | scene.is_target).sum() > 0.85


@pytest.mark.parametrize("are_points", [False, True])
def test_the_template_finds_its_objects_and_not_their_negatives(orchard, course_of, run, are_points):
    taught, unseen = orchard(), orchard(seed=1)
    course = course_of(taught.pixels, taught.is_target, shapes=taught.middles + 0.5 if are_points else None)
    plane, (cols, rows) = unseen.pixels[..., 1].copy(), unseen.middles.T
    beliefs = run("match_template", Grey(plane), course, radius_m=10).inside
    assert beliefs[rows, cols].min() > 250
    assert (beliefs[~unseen.is_target] > 128).mean() < 0.1
    assert run("match_template", Grey(~plane), course, radius_m=10).inside[rows, cols].max() < 5


def test_a_single_object_cannot_be_recognised_in_its_template(course_of):
    is_target = np.zeros(NOISE.shape, bool)
    is_target[50:70, 50:70] = True
    template = match_template.fit(course_of(NOISE[..., None], is_target))["template"]
    assert template.std() > 0
    assert template == pytest.approx(np.rot90(template), abs=1e-3)
    assert template == pytest.approx(template.T, abs=1e-3)


def test_texture_is_told_apart_at_equal_brightness(course_of, run):
    is_target = np.tri(*NOISE.shape, dtype=bool)
    plane = np.where(is_target, NOISE, ndimage.uniform_filter(NOISE, 7))
    beliefs = run("match_texture", Grey(plane[::-1].copy()), course_of(plane[..., None], is_target), sigma_m=5).inside
    assert ((beliefs > 128) == is_target[::-1]).mean() > 0.9


@pytest.mark.parametrize("radius", [1, 3])
def test_patterns_agree_with_scikit_image_on_every_ring(radius):
    places = (np.array([0, 0, 0, 1, 2, 2, 2, 1]), np.array([0, 1, 2, 2, 2, 1, 0, 0]))
    seen = set()
    for ring in range(256):
        patch = np.full((3, 3), 100, np.uint8)
        patch[places] = 200 * np.unpackbits(np.uint8(ring))
        # scikit-image interpolates the corners, so they must outweigh the sides.
        weighted = (patch.astype(int) - 100) * [[9, 1, 9], [1, 1, 1], [9, 1, 9]]
        code = local_binary_patterns(patch.repeat(radius, 0).repeat(radius, 1), radius)[radius, radius]
        assert code == local_binary_pattern(weighted, 8, 1, "uniform")[1, 1]
        seen.add(code)
    assert seen == set(range(PATTERNS))
