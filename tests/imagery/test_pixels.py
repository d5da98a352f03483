import cv2
import numpy as np
import pytest
import rasterio
from rasterio.enums import ColorInterp

from material import write_image
from overflight.errors import ImageError
from overflight.imagery import datasets
from overflight.imagery.pixels import prepared, read, read_valid
from overflight.imagery.raster import describe
from overflight.imagery.tiles import Tiling, Window, whole

PIXELS = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (300, 260, 3), np.uint8), (0, 0), 0.7)


def read_all(path, folder):
    grid = prepared(describe(path, 0.5), folder).grid()
    patch = read(grid, whole(grid.shape))
    assert (read_valid(grid, whole(grid.shape)) == patch.valid).all()
    return patch


@pytest.mark.parametrize(("name", "bands"), [("a.tif", 1), ("a.tif", 3), ("a.tif", 7), ("a.png", 1), ("a.png", 3)])
def test_a_window_has_the_pixels_that_were_written(tmp_path, name, bands):
    pixels = PIXELS[..., np.arange(bands) % 3]
    patch = read(describe(write_image(tmp_path / name, pixels, None), 1).grid(), Window(10, 20, 50, 90))
    assert (patch.pixels == pixels[10:50, 20:90]).all()
    assert patch.valid.all()


@pytest.mark.parametrize("resolution_m", [0.21, 0.37, 0.8, 1.3])
def test_resampled_tiles_meet_without_a_seam(tmp_path, resolution_m):
    grid = describe(write_image(tmp_path / "a.tif", PIXELS)).grid(resolution_m)
    together = read(grid, whole(grid.shape)).pixels
    assert np.abs(together - cv2.resize(PIXELS, grid.shape[::-1], interpolation=cv2.INTER_AREA).astype(int)).mean() < 8
    for core, _ in Tiling(grid.shape, 64):
        assert (read(grid, core).pixels == together[core.slices]).all()


@pytest.mark.parametrize("convention", ["nodata", "alpha", "mask", "nan"])
def test_missing_ground_is_invalid_under_every_convention(tmp_path, convention):
    valid, pixels, path = np.ones(PIXELS.shape[:2], bool), PIXELS.clip(1), tmp_path / "a.tif"
    valid[:40, :70] = False
    pixels[100, 100] = (255, 0, 0)
    if convention == "nodata":
        write_image(path, pixels * valid[..., None], nodata=0)
    elif convention == "alpha":
        write_image(path, np.dstack([pixels, valid * np.uint8(255)]), photometric="RGB", alpha="YES")
    elif convention == "nan":
        write_image(path, np.where(valid[..., None], pixels, np.nan).astype(np.float32))
    else:
        with rasterio.open(write_image(path, pixels), "r+") as file:
            file.write_mask(valid)
    patch = read_all(path, tmp_path)
    assert (patch.valid == valid).all()
    assert patch.pixels.shape == PIXELS.shape


def test_tagged_colours_come_in_the_order_red_green_blue(tmp_path):
    with rasterio.open(write_image(tmp_path / "a.tif", PIXELS[..., ::-1], photometric="minisblack"), "r+") as file:
        file.colorinterp = [ColorInterp.blue, ColorInterp.green, ColorInterp.red]
    assert (read_all(tmp_path / "a.tif", tmp_path).pixels == PIXELS).all()


def test_a_deep_image_has_one_stretch_for_all_windows(tmp_path):
    ramp = np.tile(np.linspace(100, 2500, 600).astype(np.uint16), (50, 1))
    grid = prepared(describe(write_image(tmp_path / "a.tif", ramp)), tmp_path).grid()
    halves = [read(grid, Window(0, left, 50, left + 300)).pixels for left in (0, 300)]
    assert np.hstack(halves)[0, :, 0] == pytest.approx(np.linspace(0, 255, 600), abs=2)


def test_a_large_jpeg_is_decoded_once_into_tiles(tmp_path, monkeypatch):
    path = write_image(tmp_path / "a.jpg", PIXELS, None)
    direct = read_all(path, tmp_path)
    monkeypatch.setattr(datasets, "_SMALL_PX", 1000)
    assert prepared(describe(path, 1), tmp_path).copy_path.exists()
    assert (read_all(path, tmp_path).pixels == direct.pixels).all()


@pytest.mark.parametrize("name", ["a.tif", "a.jpg", "a.png"])
def test_a_truncated_image_is_an_error_not_blank_ground(tmp_path, name):
    path = write_image(tmp_path / name, PIXELS, None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ImageError, match=name):
        read_all(path, tmp_path)
