import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from material import write_image
from overflight.errors import ImageError, InputError
from overflight.imagery.ground import apply
from overflight.imagery.raster import describe, find_images
from overflight.imagery.reading import ImageReading

RGB = np.full((40, 60, 3), 9, np.uint8)


@pytest.mark.parametrize(
    ("crs", "transform", "pixel_m"),
    [
        ("EPSG:32633", Affine(0.5, 0, 500_000, 0, -0.5, 5e6), (0.5, 0.5)),
        ("EPSG:32633", Affine.translation(500_000, 5e6) @ Affine.rotation(30) @ Affine.scale(0.2, -0.4), (0.4, 0.2)),
        ("EPSG:2227", Affine(1, 0, 6_000_000, 0, -1, 2_100_000), (0.3048, 0.3048)),  # US survey feet
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, 8_399_738), (0.5, 0.5)),  # 60 degrees north
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), (1.114, 0.558)),
        ('LOCAL_CS["site",UNIT["foot",0.3048]]', Affine(2, 0, 100, 0, -2, 100), (0.6096, 0.6096)),
    ],
)
def test_sizes_are_ground_metres(tmp_path, crs, transform, pixel_m):
    raster = describe(write_image(tmp_path / "a.tif", RGB, crs, transform), resolution_m=99)
    assert raster.pixel_m == pytest.approx(pixel_m, rel=3e-3)
    grid = raster.grid(0.1)
    assert grid.shape == pytest.approx((400 * pixel_m[0], 600 * pixel_m[1]), rel=5e-3)
    area_m2 = grid.areas_m2(np.array([shapely.box(*grid.frame)]))
    assert area_m2 == pytest.approx([2400 * pixel_m[0] * pixel_m[1]], rel=5e-3)


def test_the_flag_settles_a_crs_that_gdal_did_not_understand(tmp_path):
    path = write_image(
        tmp_path / "a.tif", RGB, 'LOCAL_CS["Web_Mercator",UNIT["metre",1]]', Affine(1, 0, 0, 0, -1, 8.4e6)
    )
    assert describe(path, None, ImageReading(crs="EPSG:3857")).resolution_m == pytest.approx(0.5, rel=3e-3)


def test_a_grid_covers_the_same_ground_as_its_image(tmp_path):
    transform = Affine.translation(500_000, 5e6) @ Affine.rotation(17) @ Affine.scale(0.3, -0.45)
    raster = describe(write_image(tmp_path / "a.tif", RGB, transform=transform))

    @given(st.floats(0.05, 5), st.floats(0, 1), st.floats(0, 1))
    def holds(resolution_m, across, down):
        grid, share = raster.grid(resolution_m), np.array([[across, down]])
        assert apply(grid.to_map, share * grid.shape[::-1]) == pytest.approx(
            apply(transform, share * (60, 40)), abs=1e-6
        )

    holds()


def test_an_image_with_no_place_needs_a_resolution(tmp_path):
    path = write_image(tmp_path / "photo.png", RGB, crs=None)
    with pytest.raises(ImageError, match=r"photo\.png.*--resolution"):
        describe(path)
    assert describe(path, 0.2).pixel_m == (0.2, 0.2)
    for wrong in (0, -1, float("nan")):
        with pytest.raises(InputError, match="--resolution"):
            find_images([path], wrong)


def test_a_model_of_colours_reads_the_colours_of_more_bands(tmp_path):
    raster = describe(write_image(tmp_path / "a.tif", np.zeros((9, 9, 5), np.uint8), photometric="RGB"))
    assert raster.with_bands(3, "m").bands == (1, 2, 3)
    with pytest.raises(ImageError, match=r"a\.tif has 5 band.*the model has 4"):
        raster.with_bands(4, "the model")


def test_folders_give_their_visible_images_once(tmp_path):
    for name in ("b.TIF", "a é.tif", ".hidden.tif", "b.mask.tif", "b.probability.tif", "old.tif/c.tif"):
        write_image(tmp_path / name, RGB)
    (tmp_path / "notes.txt").write_text("no image")
    assert [raster.name for raster in find_images([tmp_path, tmp_path / "b.TIF"])] == ["a é.tif", "b.TIF"]


@pytest.mark.parametrize(
    "stems",
    [
        {"2020/rgb/a.tif": "2020-a", "2021/rgb/a.tif": "2021-a", "2021/rgb/b.tif": "b"},
        {"a.png": "a-png", "a.tif": "a-tif"},
        {"A.tif": "A-tif", "a.tif": "a-tif-2"},
        {"x/a.tif": "x-a-2", "y/a.tif": "y-a", "y/x-a.tif": "x-a"},
    ],
)
def test_images_with_one_stem_are_told_apart(tmp_path, stems):
    rasters = find_images([write_image(tmp_path / name, RGB) for name in stems])
    assert {str(raster.file.path.relative_to(tmp_path)): raster.stem for raster in rasters} == stems


def test_bands_that_cannot_be_told_ask_for_the_flag(tmp_path):
    grey, deep = RGB[..., 0], np.zeros((9, 9, 4), np.uint16)
    for pixels, example in ((grey, "1,1,1"), (deep, "1,2,3")):
        path = write_image(tmp_path / "a.tif", pixels)
        with pytest.raises(ImageError, match=f"--bands.* {example}"):
            describe(path).with_bands(3, "the model")
        assert len(describe(path, None, ImageReading(bands=example)).with_bands(3, "the model").bands) == 3


@pytest.mark.parametrize(("width_m", "height_m"), [(0.5, 0.5), (0.01, 3)])
def test_imagery_far_too_coarse_is_refused_with_both_figures(tmp_path, width_m, height_m):
    raster = describe(write_image(tmp_path / "a.tif", RGB, transform=Affine(width_m, 0, 5e5, 0, -height_m, 5e6)))
    with pytest.raises(ImageError, match=f"{height_m} m wide, but the model works at 0.1 m"):
        raster.refuse_if_coarser_than(0.1, "the model")
