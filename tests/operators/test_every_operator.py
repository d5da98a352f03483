"""What the graph and the tiling rely on, of all operators alike. The network and the grouping have their own tests."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from overflight.imagery.tiles import Window
from overflight.operators import Colour, Context, Grey, Labeling, Mask, Probability
from overflight.operators.library import BUILT_IN
from overflight.operators.tokens import packed

OPERATORS = {name: operator for name, operator in BUILT_IN.items() if name not in ("network", "group_roofs")}
FITTED = [name for name, operator in OPERATORS.items() if operator.fit]
CASES = [
    (name, bands)
    for name, operator in OPERATORS.items()
    for bands in ((1, 2, 3, 4, 6) if Colour in operator.takes else (3,))
    if bands >= operator.bands
]


@cache
def clouds(shape, seed):
    """Detail at every scale."""
    rng = np.random.default_rng(seed)
    field = sum(sigma * cv2.GaussianBlur(rng.standard_normal(shape, "f4"), (0, 0), sigma) for sigma in (1, 3, 3, 7, 7))
    return (110 + 90 * field).clip(0, 255).astype(np.uint8)


def token_of(kind, planes, valid):
    if kind is Colour:
        return Colour(np.dstack(planes))
    if kind is Grey:
        return Grey(planes[0].copy())
    maps = Probability(planes[0].copy())
    mask = Mask.of((maps.inside > 128) & valid, maps)
    count, ids = cv2.connectedComponents(mask.pixels, connectivity=4)
    return {Probability: maps, Mask: mask, Labeling: Labeling(ids, count - 1, maps)}[kind]


def arrays_of(token):
    return (*token.content, *(token.evidence.content if isinstance(token, Mask | Labeling) else ()))


@pytest.fixture(scope="module")
def checked(orchard, course_of):
    """Runs a step on planes of levels, checks the result, and gives it as an array."""

    @cache
    def fitted(name, bands):
        pixels = np.dstack([clouds((120, 130), band) for band in range(bands)])
        fit = OPERATORS[name].fit
        return {name: fit(course_of(pixels, pixels[..., 0] > 140))} if fit else {}

    quantiles = cache(lambda bands: orchard(bands).quantiles)

    def run(step, planes, valid):
        operator = OPERATORS[step.operator]
        token = token_of(operator.takes[0], planes, valid)
        context = Context(1, valid.copy(), fitted(operator.name, len(planes)), quantiles(len(planes)))
        given = (*arrays_of(token), context.valid, context.valid_bits)
        before = [array.copy() for array in given]
        made = operator.run(token, context, step)
        assert all(map(np.array_equal, given, before))
        assert all(array.flags.c_contiguous for array in made.content)
        if isinstance(made, Mask | Labeling):
            assert not (made.bits & ~packed(valid)).any()
        if isinstance(made, Labeling):
            assert 0 <= made.ids.min() <= made.ids.max() <= made.count
        return made.pixels if isinstance(made, Mask) else made.content[0]

    return run


def same_objects(one, other):
    pairs = np.unique(one.astype(np.int64) << 32 | other)
    return ((one > 0) == (other > 0)).all() and len(pairs) == len(np.unique(one)) == len(np.unique(other))


@pytest.mark.parametrize("size_px", [15, 31, 64])
@pytest.mark.parametrize(("name", "bands"), CASES)
def test_a_pixel_is_the_same_in_every_tiling(checked, name, bands, size_px):
    planes, valid = [clouds((330, 421), band) for band in range(bands)], np.ones((330, 421), bool)
    valid[:9, :30] = False  # outside the crop, which so takes the quick way for whole ground
    if size_px == 31:
        valid[150:170, 100:200] = False
    crop = np.s_[16:315, 48:387]
    for step in OPERATORS[name].steps(size_px):
        expected = checked(step, planes, valid)[crop]
        made = checked(step, [plane[crop] for plane in planes], valid[crop])
        reach = OPERATORS[name].reach_px(step, 1)
        inner = Window(reach, reach, made.shape[0] - reach, made.shape[1] - reach).slices
        if OPERATORS[name].gives is Labeling:
            parts, rim = token_of(Labeling, [planes[0][crop]], valid[crop]).ids, np.ones(made.shape, bool)
            rim[inner][1:-1, 1:-1] = False
            is_whole = ~np.isin(parts, parts[rim])
            assert is_whole.any()
            assert same_objects(made[is_whole], expected[is_whole]), step
        else:
            assert made[inner].size
            assert np.array_equal(made[inner], expected[inner]), step


@pytest.mark.parametrize(("name", "bands"), CASES)
def test_any_window_will_do(checked, name, bands):
    for shape in (1, 1), (5, 3), (4, 1), (1, 70), (3, 64), (17, 129):
        cloudy = [clouds(shape, band) for band in range(bands)]
        for planes in cloudy, [np.full(shape, 255, np.uint8)] * bands:
            for valid in np.ones(shape, bool), np.zeros(shape, bool), clouds(shape, 9) % 2 == 0:
                for step in OPERATORS[name].steps(15) + OPERATORS[name].steps(64):
                    checked(step, planes, valid)


@pytest.mark.parametrize(("name", "bands"), CASES)
def test_what_missing_pixels_hold_changes_nothing(checked, name, bands):
    valid = clouds((90, 100), 8) < 150
    for step in OPERATORS[name].steps(24):
        if OPERATORS[name].gives is not Labeling:
            dark, bright = (
                checked(step, [np.where(valid, clouds(valid.shape, band), level) for band in range(bands)], valid)
                for level in np.uint8([0, 255])
            )
            assert np.array_equal(dark[valid], bright[valid]), step


@pytest.mark.parametrize("name", [name for name, each in OPERATORS.items() if each.gives in (Colour, Grey)])
def test_the_edge_of_missing_ground_leaves_no_mark(checked, name):
    valid, planes = np.tri(80, 90, dtype=bool), [np.full((80, 90), level, np.uint8) for level in (120, 150, 90, 200)]
    for step in OPERATORS[name].steps(24):
        made, expected = checked(step, planes, valid), checked(step, planes, np.ones_like(valid))
        assert np.abs(made.astype(int) - expected)[valid].max() <= 6, step


@pytest.mark.parametrize("name", FITTED)
def test_fits_see_only_known_ground_in_the_core(orchard, course_of, name):
    scene, core, known = orchard(4), Window(16, 32, 190, 200), np.ones((200, 232), bool)
    known[70:105, 50:140] = False
    is_seen = np.zeros_like(known)
    is_seen[core.slices] = known[core.slices]
    spoiled = np.where(is_seen[..., None], scene.pixels, ~scene.pixels)
    one, other = (
        OPERATORS[name].fit(course_of(each, scene.is_target, known, core)) for each in (scene.pixels, spoiled)
    )
    assert one.keys() == other.keys()
    for key, array in one.items():
        assert np.array_equal(array, other[key])
        assert array.flags.c_contiguous
        assert array.nbytes <= 32_768


@pytest.mark.parametrize("case", ["no target", "no background", "nothing known", "flat", "one pixel", "256 bands"])
@pytest.mark.parametrize("name", FITTED)
def test_fits_make_do_with_poor_lessons(run, course_of, name, case):
    shape = (1, 1) if case == "one pixel" else (40, 50)
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 256 if case == "256 bands" else 4), np.uint8)
    is_target = np.full(shape, case != "no target") if case.startswith("no ") else np.tri(*shape, dtype=bool)
    course = course_of(pixels * (case != "flat"), is_target, np.full(shape, case != "nothing known"))
    course = replace(course, lessons=[*course.lessons] * 2)
    assert all(np.isfinite(array).all() for array in OPERATORS[name].fit(course).values())
    token = Colour(pixels) if Colour in OPERATORS[name].takes else Grey(pixels[..., 0].copy())
    for step in OPERATORS[name].steps(20):
        run(name, token, course, quantiles=np.zeros((pixels.shape[2], 32)), **dict(step.settings))
