import numpy as np
import pytest
import shapely
from rasterio.features import shapes

from overflight.imagery.tiles import Window
from overflight.objects.tracing import trace, untraced


def drawn(*rows):
    return np.array([[character == "#" for character in row] for row in rows])


def test_a_block_is_a_box_at_its_place_in_the_image():
    outline = trace(drawn("....", ".###", ".###"), row=10, col=200)
    assert outline.normalize() == shapely.box(201, 11, 204, 13).normalize()


def test_a_hole_that_touches_the_outside_at_a_corner_is_still_a_hole():
    outline = trace(drawn("##.", "#.#", "###"))
    assert outline.is_valid
    assert [shapely.Polygon(ring).bounds for ring in outline.interiors] == [(1, 1, 2, 2)]


def test_pixels_that_meet_at_a_corner_are_separate_parts():
    outline = trace(drawn("#.#", ".#.", "#.#"))
    assert outline.is_valid
    assert [part.area for part in outline.geoms] == [1] * 5


def test_an_island_in_a_hole_is_a_part():
    outline = trace(drawn("#####", "#...#", "#.#.#", "#...#", "#####"))
    assert sorted((part.area, len(part.interiors)) for part in outline.geoms) == [(1, 0), (16, 1)]


def test_no_pixels_give_an_empty_outline():
    assert trace(np.zeros((3, 3), dtype=bool)).is_empty


@pytest.mark.parametrize("density", [0.3, 0.55, 0.8])
def test_random_masks_agree_with_gdal(density):
    rng = np.random.default_rng(0)
    for _ in range(40):
        mask = (rng.random(rng.integers(1, 20, 2)) < density).T
        mask[0, 0] = True
        parts = [shapely.geometry.shape(part) for part, _ in shapes(mask.astype(np.uint8), mask, connectivity=4)]
        outline = trace(mask)
        assert outline.is_valid
        assert outline.area == mask.sum()
        assert shapely.get_num_geometries(outline) == len(parts)
        assert outline.equals(shapely.union_all(parts))


@pytest.mark.parametrize("window", [Window(0, 0, 50, 60), Window(12, 25, 31, 70), Window(80, 0, 90, 9)])
def test_outlines_give_their_pixels_back_in_any_window(window):
    pixels = np.zeros((90, 90), bool)
    pixels[5:45, 7:57] = np.random.default_rng(0).random((40, 50)) < 0.6
    overlapping = np.array([trace(pixels[:26]), trace(pixels[25:], 25)])
    assert (untraced(overlapping, window) == pixels[window.slices]).all()
