import numpy as np
import pytest
import shapely
from scipy.ndimage import gaussian_filter
from shapely import Polygon, affinity, box

from overflight.objects.squaring import square
from overflight.objects.tracing import trace

FRAME = (0, 0, 1000, 1000)
ANGLES = [0, 4, 17, 45, 71]
RECTANGLE = box(0, 0, 32, 20)


def placed(shape, degrees, centre_px=50):
    turned = affinity.rotate(shape, degrees)
    return affinity.translate(turned, centre_px + 0.2 - turned.centroid.x, centre_px + 0.1 - turned.centroid.y)


def squared(truth):
    """Square the blob that a network would see: rounded at the corners, with wobbling walls."""
    y, x = np.mgrid[: int(truth.bounds[3]) + 8, : int(truth.bounds[2]) + 8] + 0.5
    wobble = gaussian_filter(np.random.default_rng(0).normal(size=x.shape), 2.5)
    blob = gaussian_filter(shapely.contains_xy(truth, x, y).astype(float), 1.5) + 0.08 * wobble / wobble.std() > 0.5
    return square(np.array([trace(blob)]), FRAME)[0]


def walls(ring):
    return np.diff(shapely.get_coordinates(ring) @ [1, 1j])


def turns_deg(ring):
    return np.abs(np.angle(walls(ring) / np.roll(walls(ring), 1), deg=True))


def error_deg(wall, degrees):
    return np.abs((np.angle(wall, deg=True) - degrees + 45) % 90 - 45)


def iou(one, other):
    return (one & other).area / (one | other).area


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize(
    ("shape", "corners"),
    [
        pytest.param(RECTANGLE, [4], id="rectangle"),
        pytest.param(box(0, 0, 36, 30) - box(18, 14, 36, 30), [6], id="L"),
        pytest.param(box(0, 0, 40, 12) | box(14, 0, 26, 30), [8], id="T"),
        pytest.param(box(0, 0, 40, 30) - box(13, 12, 27, 30), [8], id="U"),
        pytest.param(box(0, 0, 44, 40) - box(12, 12, 30, 28), [4, 4], id="courtyard"),
    ],
)
def test_square_buildings_get_their_true_corners(shape, corners, degrees):
    truth = placed(shape, degrees)
    outline = squared(truth)
    for ring, count in zip(shapely.get_rings(outline), corners, strict=True):
        assert turns_deg(ring) == pytest.approx([90] * count)
        assert error_deg(walls(ring), degrees).max() < 2.5
    assert iou(outline, truth) > 0.92


def test_wobble_puts_no_steps_in_long_walls():
    outline = squared(placed(box(0, 0, 700, 300), 11, centre_px=400))
    assert turns_deg(outline.exterior) == pytest.approx([90] * 4)
    assert error_deg(walls(outline.exterior), 11).max() < 0.1


@pytest.mark.parametrize("degrees", ANGLES)
def test_an_oblique_wall_stays_oblique(degrees):
    outline = squared(placed(Polygon([(0, 0), (44, 0), (30, 22), (0, 22)]), degrees))
    turns = sorted(turns_deg(outline.exterior))
    assert turns == pytest.approx([57.5, 90, 90, 122.5], abs=5)
    assert turns[1:3] == pytest.approx([90, 90])


@pytest.mark.parametrize("radius_px", [10, 16, 40])
def test_a_round_building_stays_round(radius_px):
    truth = shapely.Point(50, 50).buffer(radius_px)
    outline = squared(truth)
    assert turns_deg(outline.exterior).max() < 70
    assert iou(outline, truth) > 0.9


@pytest.mark.parametrize("size_px", [(1, 1), (3, 3), (3, 5), (2, 30), (20, 31)])
def test_a_block_of_pixels_keeps_its_shape(size_px):
    block = box(10, 10, 10 + size_px[0], 10 + size_px[1])
    outline = square(np.array([block]), FRAME)[0]
    assert turns_deg(outline.exterior) == pytest.approx([90] * 4)
    assert iou(outline, block) > 0.9


@pytest.mark.parametrize("degrees", [12, 30, 70])
def test_a_cut_roof_is_flush_with_the_frame_and_keeps_its_direction(degrees):
    truth = affinity.translate(placed(box(0, 0, 50, 36), degrees), -50) & box(*FRAME)
    outline = squared(truth)
    assert (outline & box(*FRAME).exterior).length == pytest.approx((truth & box(*FRAME).exterior).length, abs=3)
    assert max(error_deg(wall, degrees) for wall in walls(outline.exterior) if wall.real) < 2


def test_a_hole_close_behind_a_wall_is_kept():
    roof = (box(10, 10, 60, 40) | box(33, 8, 36, 10)) - box(34, 9, 35, 11)
    assert len(square(np.array([roof]), FRAME)[0].interiors) == 1


@pytest.mark.parametrize("side_px", [300, 900])
def test_a_district_that_was_run_together_keeps_its_ground(side_px):
    rows, cols = np.mgrid[:side_px, :side_px]
    district = trace(((rows % 24 < 12) | (cols < 12)) & ((rows % 24 > 3) | (cols % 20 < 10)))
    (redrawn,) = square(np.array([district]), FRAME)
    assert redrawn.is_valid
    assert redrawn.area == pytest.approx(district.area, rel=1e-3)
    assert (redrawn & district).area > 0.85 * district.area
