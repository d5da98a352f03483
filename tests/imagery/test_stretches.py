import numpy as np
import pytest
from affine import Affine

from material import PLACE, UTM, write_image
from overflight.imagery.pixels import prepared
from overflight.imagery.raster import describe


def test_the_tiles_of_a_deep_scene_share_a_stretch_which_another_sensor_does_not(tmp_path):
    def deep(name, brightest, place):
        pixels = np.random.default_rng(0).integers(150, brightest, (64, 64, 3), np.uint16)
        return prepared(describe(write_image(tmp_path / f"{name}.tif", pixels, UTM, place)), tmp_path)

    tiles = [deep(n, brightest, PLACE @ Affine.translation(64 * n, 0)) for n, brightest in enumerate((400, 700, 1400))]
    other = deep("other", 1500, PLACE @ Affine.scale(2))
    stretches = [each.among([*tiles, other]).stretched_like(None, (20, 240)).stretch for each in (*tiles, other)]
    assert stretches[0] == stretches[1] == stretches[2]
    assert stretches[0] == pytest.approx(tiles[1].stretched_like(None, (20, 240)).stretch, abs=2)
    assert stretches[3] == other.stretched_like(None, (20, 240)).stretch != stretches[0]
