from itertools import pairwise, product

import cv2
import numpy as np
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st

from material import PLACE, write_image
from overflight.errors import ImageError, InputError
from overflight.files import COPIES
from overflight.imagery.pixels import prepared, read, read_valid
from overflight.imagery.raster import Raster, describe, find_images
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import Tiling, Window, whole

PIXELS = cv2.GaussianBlur(np.random.default_rng(0).integers(1, 255, (90, 120, 3), np.uint8), (0, 0), 0.7)
cuts = st.lists(st.integers(1, 89), min_size=1, max_size=2, unique=True).map(sorted)


def tile(path, top, left, pixels=PIXELS, scale=1, **options):
    return write_image(path, pixels, transform=PLACE @ Affine.translation(left, top) @ Affine.scale(scale), **options)


def mosaics(folder):
    return find_images([folder], None, ImageReading(mosaic=True))


def everything(raster):
    patch = read(raster.grid(), whole(raster.shape))
    assert (read_valid(raster.grid(), whole(raster.shape)) == patch.valid).all()
    return patch


@settings(max_examples=10)
@given(cuts, cuts, st.sampled_from([0.5, 0.21, 0.37, 0.8, 1.3]))
def test_tiles_read_as_the_image_that_they_were_cut_from(tmp_path_factory, rows, cols, resolution_m):
    folder = tmp_path_factory.mktemp("cut")
    for (top, bottom), (left, right) in product(pairwise([0, *rows, 90]), pairwise([0, *cols, 120])):
        tile(folder / "tiles" / f"{top}-{left}.tif", top, left, PIXELS[top:bottom, left:right])
    (mosaic,), one = mosaics(folder / "tiles"), describe(write_image(folder / "one.tif", PIXELS)).grid(resolution_m)
    grid = Raster.model_validate_json(mosaic.model_dump_json()).grid(resolution_m)
    assert (grid.shape, grid.to_map, grid.raster.stem) == (one.shape, one.to_map, "mosaic")
    for core, _ in Tiling(grid.shape, 160):
        assert np.abs(read(grid, core).pixels - read(one, core).pixels.astype(int)).max() <= 1


def test_each_stretch_of_ground_is_a_mosaic_and_gaps_are_missing(tmp_path):
    for name, (top, left) in {
        "a": (0, 0),
        "b": (0, 120),
        "c": (90, 0),
        "d": (900, 0),
        "e": (990, 0),
        "f": (5000, 0),
    }.items():
        tile(tmp_path / f"{name}.tif", top, left)
    rasters = mosaics(tmp_path)
    assert {each.stem: each.shape for each in rasters} == {
        "mosaic-1": (180, 240),
        "mosaic-2": (180, 120),
        "f": (90, 120),
    }
    valid = everything(rasters[0]).valid
    assert (valid.sum(), valid[90:, 120:].sum()) == (3 * 90 * 120, 0)


def test_members_with_other_pixels_leave_no_gap(tmp_path):
    left = 0
    for name, (cols, scale) in enumerate([(120, 1), (120, 1), (84, 0.6), (84, 0.6), (120, 1)]):
        tile(tmp_path / f"{name}.tif", 0, left, PIXELS[:, :cols], scale)
        left += cols * scale
    assert everything(*mosaics(tmp_path)).valid[:54].all()


def test_members_may_be_stored_in_different_ways(tmp_path):
    tile(tmp_path / "a.png", 0, 0, np.dstack([PIXELS, np.full((90, 120), 255, np.uint8)]))
    write_image(tmp_path / "b.tif", PIXELS[::-1], transform=PLACE @ Affine(1, 0, 120, 0, -1, 90))
    tile(tmp_path / "c.tif", 0, 240, PIXELS.repeat(2, axis=0).repeat(2, axis=1), 0.5)
    patch = everything(*mosaics(tmp_path))
    assert (patch.pixels[:, :240] == np.hstack([PIXELS, PIXELS])).all()
    assert np.abs(patch.pixels[:, 240:] - PIXELS.astype(int)).mean() < 4


def test_one_members_collar_does_not_hide_anothers_ground(tmp_path):
    tile(tmp_path / "a.tif", 0, 0, PIXELS[:, :70])
    tile(tmp_path / "b.tif", 0, 30, PIXELS[:, 30:] * (np.arange(90) >= 30)[:, None])
    patch = everything(*mosaics(tmp_path))
    assert (patch.pixels == PIXELS).all()
    assert patch.valid.all()


def test_a_mosaic_has_one_stretch(tmp_path):
    ramp = np.tile(np.linspace(100, 2500, 600).astype(np.uint16), (50, 1))
    for left in (0, 300):
        tile(tmp_path / f"{left}.tif", 0, left, ramp[:, left : left + 300])
    pixels = everything(prepared(*mosaics(tmp_path), tmp_path)).pixels
    assert pixels[0, :, 0] == pytest.approx(np.linspace(24, 244, 600), abs=2)


def test_a_window_opens_only_its_members_and_finds_them_elsewhere(tmp_path):
    for left in (0, 120, 240):
        tile(tmp_path / "here" / f"{left}.tif", 0, left)
    (mosaic,), asked = mosaics(tmp_path / "here"), []
    (tmp_path / "here").rename(tmp_path / "there")
    with pytest.raises(InputError, match=r"0\.tif cannot be read"):
        everything(mosaic)
    token = COPIES.set(lambda path, by_window: asked.append(path.name) or tmp_path / "there" / path.name)
    try:
        assert (read(mosaic.grid(), Window(0, 240, 90, 360)).pixels == PIXELS).all()
    finally:
        COPIES.reset(token)
    assert asked == ["240.tif"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pixels": PIXELS[..., 0]}, "bands. Pick some with --bands"),
        ({"pixels": PIXELS * np.uint16(8)}, "uint8 values, and the other uint16"),
        ({"transform": PLACE @ Affine.rotation(10)}, "turned against each other"),
        ({"crs": None}, r"b\.tif has no georeferencing"),
    ],
)
def test_images_that_cannot_be_joined_are_named(tmp_path, options, message):
    write_image(tmp_path / "a.tif", PIXELS)
    write_image(tmp_path / "b.tif", **{"pixels": PIXELS} | options)
    with pytest.raises(ImageError, match=message):
        find_images([tmp_path], 0.5, ImageReading(mosaic=True))
