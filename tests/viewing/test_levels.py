import pytest
from affine import Affine
from numpy import uint8, zeros

from material import write_image
from overflight.imagery.raster import describe
from overflight.imagery.tiles import Window
from overflight.viewing.levels import Levels


def levels_of(folder, shape, **options):
    return Levels(describe(write_image(folder / "a.tif", zeros(shape, uint8), **options)))


@pytest.mark.parametrize(("side", "top"), [(1, 0), (256, 0), (257, 1), (512, 1), (513, 2)])
def test_the_top_level_is_the_first_with_one_tile(tmp_path, side, top):
    levels = levels_of(tmp_path, (1, side))
    assert levels.top == top
    assert levels.window(top, 0, 0) == Window(0, 0, 1, side)


def test_tiles_end_where_the_image_does(tmp_path):
    levels = levels_of(tmp_path, (300, 600))
    assert levels.window(0, 2, 1) == Window(256, 512, 300, 600)
    assert levels.window(1, 1, 0) == Window(0, 512, 300, 600)
    for absent in [(0, 3, 0), (0, 0, 2), (0, -1, 0), (0, 0, -1), (-1, 0, 0), (3, 0, 0)]:
        assert levels.window(*absent) is None


def test_oblong_pixels_are_shown_square(tmp_path):
    assert levels_of(tmp_path, (100, 60), transform=Affine(0.5, 0, 500_000, 0, -1.5, 5e6)).grid.shape == (300, 60)
