import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import rasterio
from affine import Affine

from ingesting import added, shown
from material import write_image
from overflight.errors import ImageError
from overflight.imagery import datasets
from overflight.imagery.pixels import read
from overflight.imagery.tiles import whole
from overflight.viewing import pyramid
from overflight.viewing.levels import Levels
from overflight.viewing.pictures import Pictures

ROWS, COLS = 530, 1100
WAVES = np.dstack(
    [
        128 + 100 * np.sin(np.arange(ROWS)[:, None] / a + np.arange(COLS) / b)
        for a, b in [(90, 70), (-60, 110), (80, -95)]
    ]
).astype(np.uint8)
TILED = {"tiled": True}


def level_shown(pictures, level, **options):
    rows, cols = (-(-side // (256 << level)) for side in Levels(pictures.raster).grid.shape)
    assert pictures.tile(level, cols, 0) is pictures.tile(level, 0, rows) is None
    tiles = [[shown(pictures.tile(level, x, y, **options)) for x in range(cols)] for y in range(rows)]
    assert {tile.shape for row in tiles for tile in row} == {(256, 256, 4)}
    return np.vstack([np.hstack(row) for row in tiles])


def assert_every_level_shows(pictures, rgb, **options):
    for level in range(Levels(pictures.raster).top + 1):
        seen = level_shown(pictures, level, **options)
        rows, cols = (side >> level for side in rgb.shape[:2])
        expected = cv2.resize(rgb[: rows << level, : cols << level], (cols, rows), interpolation=cv2.INTER_AREA)
        assert np.abs(seen[:rows, :cols, :3] - expected).mean() < 2.5
        rows, cols = (-(-side >> level) for side in rgb.shape[:2])
        assert (seen[:rows, :cols, 3] == 255).all()
        assert np.count_nonzero(seen[..., 3]) == rows * cols


@pytest.mark.parametrize(
    ("name", "pixels", "options", "rgb"),
    [
        ("rgb.tif", WAVES, TILED, WAVES),
        ("grey.tif", WAVES[..., 0], TILED, WAVES[..., [0, 0, 0]]),
        ("float.tif", WAVES.astype(np.float32) / 255, TILED, WAVES),
        ("unplaced.jpg", WAVES, {"crs": None, "quality": 98}, WAVES),
        ("wavelets.jp2", WAVES[:300, :300], {"quality": 100, "reversible": True}, WAVES[:300, :300]),
        ("tiny.png", WAVES[:9, :13], {}, WAVES[:9, :13]),
        ("one.tif", WAVES[:1, :1], {}, WAVES[:1, :1]),
    ],
)
def test_every_level_shows_the_image(tmp_path, name, pixels, options, rgb):
    assert_every_level_shows(added(write_image(tmp_path / name, pixels, **options), tmp_path / "out", 0.5), rgb)


def test_parts_that_were_drawn_apart_meet(tmp_path, monkeypatch):
    monkeypatch.setattr(pyramid, "_PART_LEVEL", 1)
    assert_every_level_shows(added(write_image(tmp_path / "a.tif", WAVES), tmp_path / "out"), WAVES)


def test_a_deep_image_is_shown_stretched(tmp_path):
    pictures = added(write_image(tmp_path / "a.tif", WAVES * np.uint16(40) + 500, **TILED), tmp_path / "out")
    assert_every_level_shows(pictures, (24 + (WAVES - 28.0) * 220 / 199).astype(np.uint8))


def test_a_fourth_band_shows_only_in_false_colour(tmp_path):
    four = np.dstack([WAVES, 255 - WAVES[..., 2]])
    pictures = added(write_image(tmp_path / "a.tif", four, photometric="minisblack", **TILED), tmp_path / "out")
    assert_every_level_shows(pictures, WAVES)
    assert_every_level_shows(pictures, four[..., [3, 0, 1]], false_colour=True)


def test_oblong_pixels_are_drawn_square(tmp_path):
    path = write_image(tmp_path / "a.tif", WAVES[:200], transform=Affine(0.5, 0, 5e5, 0, -1.5, 5e6), **TILED)
    assert_every_level_shows(added(path, tmp_path / "out"), cv2.resize(WAVES[:200], (COLS, 600)))


def test_coarse_levels_come_from_the_images_own_overviews(tmp_path):
    with rasterio.open(write_image(tmp_path / "a.tif", WAVES, **TILED), "r+") as file:
        file.build_overviews([2, 4], rasterio.enums.Resampling.average)
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.write(np.zeros((3, ROWS, COLS), np.uint8))
    seen = level_shown(added(tmp_path / "a.tif", tmp_path / "out"), 2)[:132, :275, :3]
    assert np.abs(seen - cv2.resize(WAVES[:528], (275, 132), interpolation=cv2.INTER_AREA)).mean() < 2.5


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize("convention", ["nodata", "alpha", "mask", "nan"])
def test_missing_ground_is_transparent_and_darkens_nothing(tmp_path, monkeypatch, convention, is_copied):
    valid, path, options = np.ones((300, 600), bool), tmp_path / "a.tif", {} if is_copied else TILED
    valid[:101, :203] = False
    pixels = np.full((300, 600, 3), 200, np.uint8) * valid[..., None]
    if convention == "nodata":
        write_image(path, pixels, nodata=0, **options)
    elif convention == "alpha":
        write_image(path, np.dstack([pixels, valid * np.uint8(255)]), photometric="RGB", alpha="YES", **options)
    elif convention == "nan":
        write_image(path, np.where(valid[..., None], pixels, np.nan).astype(np.float32), **options)
    else:
        with rasterio.open(write_image(path, pixels, **options), "r+") as file:
            file.write_mask(valid)
    monkeypatch.setattr(datasets, "_SMALL_PX", 1000)
    pictures = added(path, tmp_path / "out")
    assert bool(pictures.raster.copy_path) == is_copied
    assert (read(pictures.raster.grid(), whole(valid.shape)).valid == valid).all()
    for level in range(3):
        seen = level_shown(pictures, level)
        assert seen[..., 3].sum() / 255 == pytest.approx(valid.sum() / 4**level, rel=0.001)
        assert not seen[: 101 >> level, : 203 >> level, 3].any()
        assert np.abs(seen[seen[..., 3] > 0, :3] - 200).max() <= 4


@pytest.mark.parametrize(
    ("rows", "cols", "shape"), [(ROWS, COLS, (231, 480)), (500, 250, (480, 240)), (9, 13, (9, 13))]
)
def test_the_thumbnail_is_the_whole_image(tmp_path, rows, cols, shape):
    seen = shown(added(write_image(tmp_path / "a.tif", WAVES[:rows, :cols], **TILED), tmp_path / "out").thumbnail())
    assert seen.shape[:2] == shape
    assert np.abs(seen[..., :3] - cv2.resize(WAVES[:rows, :cols], shape[::-1])).mean() < 3


def test_threads_get_the_same_tiles(tmp_path):
    pictures = added(write_image(tmp_path / "a.tif", WAVES, None, **TILED), tmp_path / "out", 1)
    wanted = list(itertools.product(range(3), range(2), range(1))) * 8
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda each: pictures.tile(*each), wanted)) == [pictures.tile(*each) for each in wanted]


def test_a_folder_restored_elsewhere_still_works(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_SMALL_PX", 1000)
    before = added(write_image(tmp_path / "out" / "tiled.tif", WAVES), tmp_path / "out").tile(0, 1, 1)
    shutil.copytree(tmp_path / "out", tmp_path / "moved", copy_function=shutil.copyfile)
    shutil.rmtree(tmp_path / "out")
    pictures = Pictures(tmp_path / "moved")
    os.utime(tmp_path / "moved" / "tiled.tif", (1, 1))
    assert pictures.tile(0, 1, 1) == before
    assert (read(pictures.raster.grid(), whole(WAVES.shape)).pixels == WAVES).all()


def test_an_outside_image_that_changed_or_vanished_is_an_error(tmp_path):
    pictures = added(write_image(tmp_path / "a.tif", WAVES[:50, :50]), tmp_path / "out")
    os.utime(tmp_path / "a.tif", (1, 1))
    with pytest.raises(ImageError, match=r"a\.tif has changed since it was added"):
        pictures.tile(0, 0, 0)
    (tmp_path / "a.tif").unlink()
    with pytest.raises(ImageError, match=r"a\.tif cannot be read"):
        Pictures(tmp_path / "out")
