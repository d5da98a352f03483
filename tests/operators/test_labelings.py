import cv2
import numpy as np
import pytest
from skimage.measure import regionprops
from skimage.segmentation import watershed

from overflight.operators import Labeling, Mask, Probability
from overflight.operators.flooding import flood

ROWS, COLS = np.mgrid[:60, :90]


@pytest.fixture
def twins():
    """Two discs that overlap, as the network would draw them."""
    distance = np.minimum(np.hypot(ROWS - 30, COLS - 30), np.hypot(ROWS - 30, COLS - 55))
    outline = (abs(distance - 15) < 1) | (abs(COLS - 42.5) < 1)
    return Probability(
        *((255 * plane).astype(np.uint8) for plane in (distance < 15, outline, (1 - distance / 15).clip(0)))
    )


def clouds(seed):
    field = cv2.GaussianBlur(np.random.default_rng(seed).random((90, 70)), (0, 0), 3)
    return cv2.normalize(field, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("part_at_cores", {"level": 0.5}),
        ("part_at_outlines", {"level": 0.3}),
        ("part_at_peaks", {"spacing_m": 6}),
        ("part_at_necks", {"radius_m": 15}),
    ],
)
def test_touching_objects_are_parted_where_they_meet(run, twins, name, settings):
    mask = run("threshold", twins, level=0.5)
    assert run("components", mask).count == run("submit", mask).count == 1
    parted = run(name, mask, **settings)
    assert ((parted.ids > 0) == mask.pixels).all()
    assert set(parted.ids[:, :42].flat) | set(parted.ids[:, 44:].flat) == {0, 1, 2}
    assert set(parted.ids[:, :42].flat) & set(parted.ids[:, 44:].flat) == {0}


@pytest.mark.parametrize("turn", np.radians([0, 7, 20, 33, 45, 80]))
def test_a_strip_has_no_neck(run, twins, turn):
    along = (COLS - 45) * np.cos(turn) + (ROWS - 30) * np.sin(turn)
    across = (ROWS - 30) * np.cos(turn) - (COLS - 45) * np.sin(turn)
    mask = Mask.of((abs(along) < 26) & (abs(across) < 5), twins)
    assert np.array_equal(run("part_at_necks", mask, radius_m=10).ids, mask.pixels)


@pytest.mark.parametrize("seed", range(4))
def test_flooding_agrees_with_scikit_image(seed):
    depth = clouds(seed)
    mask, seeds = depth > 70, cv2.connectedComponents((depth > 160).view(np.uint8), connectivity=4)[1]
    expected = watershed(255 - depth, seeds, mask=mask)
    flood(seeds, depth, mask.view(np.uint8))
    assert ((seeds > 0) == (expected > 0)).all()
    assert (seeds == expected).mean() > 0.995  # they break ties differently


def elongation(region):
    longer, shorter = np.add(region.inertia_tensor_eigvals, 1 / 12)  # a pixel is a square, not a point
    return np.sqrt(longer / shorter)


@pytest.mark.parametrize(
    ("name", "settings", "is_kept"),
    [
        ("drop_small", {"least_m2": 60}, lambda region: region.area >= 60),
        ("drop_large", {"most_m2": 60}, lambda region: region.area <= 60),
        ("drop_elongated", {"most": 1.8}, lambda region: elongation(region) <= 1.8),
        ("drop_faint", {"least": 0.6}, lambda region: region.intensity_mean >= 153),
    ],
)
def test_filters_measure_as_scikit_image_does(run, name, settings, is_kept):
    labeling = run("part_at_peaks", run("threshold", Probability(clouds(0)), level=0.5), spacing_m=2)
    regions = regionprops(labeling.ids, labeling.evidence.inside)
    kept = [region.label for region in regions if is_kept(region)]
    assert 0 < len(kept) < len(regions)
    assert np.array_equal(run(name, labeling, **settings).ids, labeling.ids * np.isin(labeling.ids, kept))


def test_a_comb_is_ragged_and_convex_shapes_are_not(run, twins):
    ids = np.zeros((60, 90), np.int32)
    ids[np.hypot(ROWS - 10, COLS - 10) < 11], ids[abs(ROWS - 45) + abs(COLS - 45) < 9], ids[:3, 30:] = 1, 2, 3
    ids[30:32, 70:], ids[32:45, 70::2] = 4, 4
    assert set(run("drop_ragged", Labeling(ids, 5, twins), most=1).ids.flat) == {0, 1, 2, 3}
