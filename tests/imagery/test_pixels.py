import cv2
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.enums import ColorInterp, Resampling

from material import PLACE, write_image
from overflight.errors import ImageError
from overflight.imagery import datasets
from overflight.imagery.datasets import gdal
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
    assert np.hstack(halves)[0, :, 0] == pytest.approx(np.linspace(24, 244, 600), abs=2)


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


@pytest.mark.parametrize("has_overviews", [False, True])
def test_fine_stripes_average_out_and_overviews_are_read_where_there_are_any(tmp_path, has_overviews):
    stripes = np.tile(np.array([40, 220], np.uint8), (3000, 1500))  # wider than one piece
    path = write_image(tmp_path / "a.tif", stripes, transform=PLACE @ Affine.scale(0.04), tiled=True)
    if has_overviews:
        with rasterio.open(path, "r+") as file:
            file.build_overviews([2, 4], Resampling.average)
        with rasterio.open(path, "r+") as file:
            file.write(np.ones((1, 3000, 3000), np.uint8))
    grid = describe(path).grid(0.1)
    assert grid.shape == (600, 600)
    assert np.abs(read(grid, whole(grid.shape)).pixels[2:-2, 2:-2] - 130.0).max() <= 2


@pytest.mark.parametrize("resolution_m", [0.37, 0.8])
def test_infrared_that_is_tagged_as_alpha_is_a_band_and_weighs_nothing(tmp_path, resolution_m):
    four = np.dstack([PIXELS, (PIXELS[..., 0] > 110) * PIXELS[..., 1]])
    as_alpha = describe(write_image(tmp_path / "a.tif", four, photometric="RGB", alpha="YES")).grid(resolution_m)
    clean = describe(write_image(tmp_path / "b.tif", four, photometric="minisblack")).grid(resolution_m)
    ours, theirs = (read(grid, whole(grid.shape)) for grid in (as_alpha, clean))
    assert (ours.pixels == theirs.pixels).all()
    assert ours.valid.all()


def test_feathered_alpha_is_still_alpha(tmp_path):
    alpha = np.tile(np.arange(260).clip(20, 60) * 255 // 40 - 127, (300, 1)).astype(np.uint8)
    patch = read_all(write_image(tmp_path / "a.tif", np.dstack([PIXELS, alpha])), tmp_path)
    assert patch.pixels.shape == PIXELS.shape
    assert (patch.valid == (alpha > 0)).all()


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize("is_grey", [False, True])
def test_a_palette_gives_colours_and_transparency(tmp_path, monkeypatch, is_grey, is_copied):
    entries = np.array([[9, 9, 9, 0], [50, 50, 50, 255], [200, 200, 200 if is_grey else 10, 255]], np.uint8)
    numbers = PIXELS[..., 0] % 3
    with gdal(), rasterio.open(tmp_path / "a.png", "w", "PNG", 260, 300, 1, dtype="uint8") as file:
        file.write(numbers, 1)
        file.write_colormap(1, dict(enumerate(map(tuple, entries.tolist()))))
    if is_copied:
        monkeypatch.setattr(datasets, "_SMALL_PX", 1000)
    patch = read_all(tmp_path / "a.png", tmp_path)
    assert (patch.pixels == entries[numbers, : 1 if is_grey else 3]).all()
    assert (patch.valid == (numbers > 0)).all()


def test_a_vrt_over_a_large_jpeg_is_decoded_once_too(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_SMALL_PX", 1000)
    for name, options in {"a.jpg": {}, "b.tif": {"tiled": True}}.items():
        rasterio.shutil.copy(write_image(tmp_path / name, PIXELS, **options), tmp_path / f"{name}.vrt", driver="VRT")
        assert describe(tmp_path / f"{name}.vrt").needs_copy == (name == "a.jpg")


def test_fewer_bits_than_eight_reach_white(tmp_path):
    patch = read_all(write_image(tmp_path / "a.tif", PIXELS // 16, nbits=4), tmp_path)
    assert (patch.pixels == PIXELS // 16 * 17).all()
