import numpy as np
import pytest
import shapely
from scipy.ndimage import gaussian_filter

from overflight.objects.smoothing import smooth
from overflight.objects.tracing import trace

FRAME = (0, 0, 200, 200)


def pixelated(shape):
    y, x = np.mgrid[: int(shape.bounds[3]) + 1, : int(shape.bounds[2]) + 1] + 0.5
    return trace(shapely.contains_xy(shape, x, y))


def smoothed(shape):
    return smooth(np.array([pixelated(shape)]), FRAME)[0]


def test_a_disc_comes_back_round_with_few_vertices():
    disc = shapely.Point(30.3, 30.6).buffer(15)
    outline = smoothed(disc)
    assert shapely.hausdorff_distance(outline.exterior, disc.exterior) < 0.4
    assert len(outline.exterior.coords) < 40


@pytest.mark.parametrize("diameter_px", [4, 8, 20])
def test_crowns_neither_shrink_nor_grow(diameter_px):
    discs = shapely.buffer(shapely.points(15 + np.random.default_rng(0).random((100, 2))), diameter_px / 2)
    pixels = np.array([pixelated(disc) for disc in discs])
    outlines = smooth(pixels, FRAME)
    bounds = shapely.bounds(outlines)
    assert shapely.area(outlines) == pytest.approx(shapely.area(pixels))
    assert (bounds[:, 2:] - bounds[:, :2]).mean() == pytest.approx(diameter_px, abs=0.1)


@pytest.mark.parametrize("end", [(80, 10.5), (80, 31), (80, 80)])
def test_a_thin_strip_stays_in_one_piece_and_keeps_its_length(end):
    strip = shapely.LineString([(10, 10.5), end]).buffer(0.8)
    outline = smoothed(strip)
    assert outline.geom_type == "Polygon"
    assert shapely.hausdorff_distance(outline, strip) < 2


def test_a_cut_crown_is_flush_with_the_frame():
    outline = smoothed(shapely.Point(0, 30).buffer(12))
    assert (outline & shapely.box(*FRAME).exterior).length == pytest.approx(24, abs=0.2)


def test_ground_cover_keeps_every_hole():
    mask = gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 1.5) > -0.12
    cover = max(shapely.get_parts(trace(mask)), key=shapely.area)
    outline = smooth(np.array([cover]), FRAME)[0]
    assert len(outline.interiors) == len(cover.interiors) > 100
    assert outline.area == pytest.approx(cover.area)
