import struct
from itertools import product

import cv2
import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint

from material import PLACE, UTM, write_image
from overflight.errors import ImageError, InputError
from overflight.imagery.datasets import gdal
from overflight.imagery.ground import apply
from overflight.imagery.pixels import read
from overflight.imagery.raster import describe
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import Tiling, whole

ROWS, COLS = 48, 80
ADDRESSES = np.dstack([*np.indices((ROWS, COLS)) + 1, np.ones((ROWS, COLS))]).astype(np.uint8)  # row and column, from 1
WORLD = "0.5\n0\n0\n-0.5\n500000.25\n4999999.75\n"


@settings(max_examples=30)
@given(
    st.sampled_from([0, 90, 180, 270]) | st.floats(0, 360),
    st.floats(0.1, 2),
    st.floats(0.1, 2),
    st.sampled_from([-1, 1]),
)
def test_every_pixel_is_read_where_its_file_puts_it(tmp_path_factory, turn_deg, width_m, height_m, down):
    transform = Affine.translation(5e5, 5e6) @ Affine.rotation(turn_deg) @ Affine.scale(width_m, down * height_m)
    raster = describe(write_image(tmp_path_factory.mktemp("turned") / "a.tif", ADDRESSES, transform=transform))
    assert raster.to_map.determinant < 0
    assert raster.file_shape == (ROWS, COLS)
    for core, _ in Tiling(raster.shape, 32):
        in_file = read(raster.grid(), core).pixels[..., 1::-1].reshape(-1, 2) - 0.5
        here = np.indices(core.shape)[::-1].reshape(2, -1).T + np.array([core.left, core.top]) + 0.5
        assert np.abs(apply(raster.to_map, here) - apply(transform, in_file)).max() < 1e-6
        assert np.abs(apply(raster.from_file, in_file) - here).max() < 1e-9
        assert np.abs(apply(~raster.to_map, apply(raster.to_map, here)) - here).max() < 1e-6


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_as_opencv_turns_it(tmp_path, orientation):
    path = write_image(tmp_path / "a.jpg", ADDRESSES[..., 0] + ADDRESSES[..., 1] * 2, None)
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    path.write_bytes(b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + path.read_bytes()[2:])
    raster, seen = describe(path, 0.5), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert (raster.shape, raster.from_file) == (seen.shape, Affine.identity())
    assert np.abs(read(raster.grid(), whole(seen.shape)).pixels[..., 0] - seen.astype(int)).max() <= 1
    path.with_suffix(".jgw").write_text(WORLD)
    assert describe(path, 0.5).shape == (ROWS, COLS)


def test_a_world_file_needs_a_crs_or_a_resolution(tmp_path):
    path = write_image(tmp_path / "a.png", ADDRESSES, None)
    path.with_suffix(".pgw").write_text(WORLD)
    with pytest.raises(ImageError, match=r"--resolution.*--crs"):
        describe(path)
    path.with_suffix(".prj").write_text(pyproj.CRS(UTM).to_wkt("WKT1_ESRI"))
    assert pyproj.CRS(describe(path).crs).to_epsg() == 32633
    path.with_suffix(".shp").touch()
    assert describe(path, 1).crs is None


def test_a_prj_cannot_name_another_file(tmp_path):
    path = write_image(tmp_path / "a.png", ADDRESSES, None)
    path.with_suffix(".pgw").write_text(WORLD)
    leading = rasterio.CRS.from_string(f"+proj=utm +zone=33 +ellps=bessel +nadgrids={tmp_path}/grid.tif").to_wkt()
    assert "grid.tif" in leading
    path.with_suffix(".prj").write_text(leading)
    assert describe(path, 1).crs is None


def test_a_given_crs_leaves_an_images_own_alone(tmp_path):
    raster = describe(write_image(tmp_path / "a.tif", ADDRESSES), None, ImageReading(crs="EPSG:3857"))
    assert pyproj.CRS(raster.crs).to_epsg() == 32633


@pytest.mark.parametrize("places", [[(0, 0), (9, 9)], [(0, 0), (9, 0), (20, 0)], [*product([5], [5] * 3)]])
def test_control_points_that_fix_no_place_are_refused_or_fitted(tmp_path, places):
    with gdal(), rasterio.open(write_image(tmp_path / "a.tif", ADDRESSES, None), "r+") as file:
        file.gcps = [GroundControlPoint(y, x, *(PLACE @ (x, y))) for x, y in places], rasterio.CRS.from_string(UTM)
    if len(places) == 2:  # opposite corners, which GDAL takes to mean north up
        assert describe(tmp_path / "a.tif").to_map.almost_equals(PLACE)
    else:
        with pytest.raises(ImageError, match="3 control point"):
            describe(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        *(("bands", text) for text in ("", "0,1,2", "r,g,b", "1.5", "-1", "9" * 5000)),
        ("nodata", "white"),
        *(("crs", text) for text in ("EPSG:1", "EPSG:4978", "+init=/a/list:1", "")),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_flag_is_named(flag, text):
    with pytest.raises(InputError, match=f"^--{flag} "):
        ImageReading(**{flag: text})
