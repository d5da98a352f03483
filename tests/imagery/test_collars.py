import zlib

import cv2
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from material import PLACE, write_image
from overflight.imagery.pixels import read, read_valid
from overflight.imagery.raster import describe
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import Tiling, Window, whole
from overflight.labels.drawing import burn

SHAPE = 480, 600
GROUND = np.random.default_rng(0).integers(60, 200, (*SHAPE, 3), np.uint8)
ALL = whole(SHAPE)


def patch_of(path, resolution_m=None, **reading):
    grid = describe(path, None, ImageReading(**reading)).grid(resolution_m)
    patch = read(grid, whole(grid.shape))
    assert (read_valid(grid, whole(grid.shape)) == patch.valid).all()
    return patch


def painted(colour, *shapes):
    flags = burn(np.array(shapes), ALL) > 0
    return np.where(flags[..., None], np.uint8(colour), GROUND), flags


@pytest.mark.parametrize("resolution_m", [None, 0.8])
def test_a_white_roof_is_whole_where_255_means_no_data(tmp_path, resolution_m):
    roofs = shapely.box(200, 200, 400, 320), shapely.box(0, 300, 60, 380), shapely.box(500, 50, 501, 51)
    pixels, _ = painted(255, *roofs)
    clean = patch_of(write_image(tmp_path / "clean.tif", pixels), resolution_m)
    tagged = patch_of(write_image(tmp_path / "a.tif", pixels, nodata=255), resolution_m)
    assert tagged.valid.all()
    assert (tagged.pixels == clean.pixels).all()
    assert patch_of(write_image(tmp_path / "b.tif", pixels.astype(np.uint16), nodata=255), resolution_m).valid.all()


def test_a_pngs_transparent_colour_is_missing(tmp_path):
    pixels, magenta = painted((255, 0, 255), shapely.box(0, 0, 90, 480))
    path = write_image(tmp_path / "a.png", pixels)
    png, chunk = path.read_bytes(), b"tRNS\0\xff\0\0\0\xff"
    path.write_bytes(png[:33] + b"\0\0\0\x06" + chunk + zlib.crc32(chunk).to_bytes(4) + png[33:])
    assert (patch_of(path).valid == ~magenta).all()


def test_alpha_that_lost_its_tag_is_a_mask_and_no_band(tmp_path):
    hidden = painted(0, shapely.box(0, 0, 90, 480))[1]
    pixels = np.dstack([GROUND, ~hidden * np.uint8(255)])
    patch = patch_of(write_image(tmp_path / "a.tif", pixels, photometric="minisblack"))
    assert (patch.pixels == GROUND).all()
    assert (patch.valid == ~hidden).all()


def test_a_white_collar_does_not_make_infrared_pass_for_alpha(tmp_path):
    pixels = painted(255, shapely.box(0, 0, 400, 480))[0][..., [0, 1, 2, 0]]
    assert describe(write_image(tmp_path / "a.tif", pixels, photometric="RGB", alpha="YES")).bands == (1, 2, 3, 4)


def test_white_that_pads_the_image_is_missing(tmp_path):
    corner, side = shapely.Polygon([(0, 0), (30, 0), (0, 12)]), shapely.box(590, 100, 600, 300)
    pixels, white = painted(255, corner, side, shapely.box(40, 200, 450, 230))  # the last is 205 m long
    assert (patch_of(write_image(tmp_path / "a.tif", pixels, nodata=255)).valid == ~white).all()
    assert patch_of(write_image(tmp_path / "b.tif", pixels)).valid.all()


def test_black_is_a_shadow_unless_it_pads_the_image(tmp_path):
    collar, shadows = (
        shapely.Polygon([(0, 0), (400, 0), (0, 9)]),
        (shapely.box(100, 100, 200, 150), shapely.box(590, 50, 600, 70)),
    )
    path = write_image(tmp_path / "a.tif", painted(0, collar, *shadows)[0])
    assert (patch_of(path).valid == ~painted(0, collar)[1]).all()
    assert patch_of(path, nodata="none").valid.all()
    assert (patch_of(path, nodata=0).valid == ~painted(0, collar, *shadows)[1]).all()


def test_a_wrong_no_data_value_can_be_set_aside(tmp_path):
    pixels, _ = painted(128, shapely.box(100, 100, 200, 150))
    path = write_image(tmp_path / "a.tif", pixels, nodata=128)
    assert (~patch_of(path).valid).sum() == 5000
    assert patch_of(path, nodata="none").valid.all()


@pytest.mark.parametrize("resolution_m", [0.2, 0.8, 2.5])
def test_resampling_leaves_no_dark_rim(tmp_path, resolution_m):
    pixels = np.full((*SHAPE, 3), 150, np.uint8)
    pixels[painted(0, shapely.Polygon([(0, 0), (400, 0), (0, 300)]))[1]] = 0
    patch = patch_of(write_image(tmp_path / "a.tif", pixels), resolution_m)
    assert np.abs(patch.pixels[patch.valid] - 150.0).max() <= 5
    assert patch.valid.mean() == pytest.approx(1 - 400 * 300 / 2 / 480 / 600, abs=0.04)


@pytest.mark.parametrize(("colour", "options"), [(0, {}), (255, {"nodata": 255})])
def test_every_window_judges_a_patch_alike(tmp_path, colour, options):
    blotches = cv2.GaussianBlur(np.random.default_rng(1).normal(size=SHAPE), (0, 0), 9) > 0.015
    pixels = np.where(blotches[..., None], np.uint8(colour), GROUND)
    path = write_image(tmp_path / "a.tif", pixels, transform=PLACE @ Affine.scale(3), tiled=True, **options)
    grid, together = describe(path).grid(), patch_of(path).valid
    assert 0.1 < (~together).sum() / blotches.sum() < 0.9

    @given(st.integers(0, 479), st.integers(0, 599), st.integers(1, 150), st.integers(1, 150))
    def holds(top, left, rows, cols):
        window = Window(top, left, top + rows, left + cols).clipped(ALL)
        assert (read(grid, window).valid == together[window.slices]).all()

    holds()
    assert all((read_valid(grid, core) == together[core.slices]).all() for core, _ in Tiling(SHAPE, 256))
