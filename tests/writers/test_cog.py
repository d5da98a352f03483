import numpy as np
import pytest
import rasterio

from material import PLACE, UTM, write_image
from overflight.imagery.datasets import gdal
from overflight.imagery.raster import describe
from overflight.writers.cog import UNKNOWN, windows_of, write_cog


def offsets(file, name, levels):
    return [int(file.get_tag_item(name, "TIFF", bidx=1, ovr=level)) for level in levels]


@pytest.mark.parametrize("crs", [UTM, None])
def test_a_plane_is_a_cog_with_overviews_and_unknown_where_no_window_was_given(tmp_path, crs):
    values = (np.indices((601, 4201)).sum(axis=0) // 50 % 2).astype(np.uint8)
    raster = describe(write_image(tmp_path / "a.tif", values, crs), 0.5)
    first, left_out, last = (tile.core for tile in windows_of(raster))
    write_cog(((window, values[window.slices]) for window in (first, last)), raster, tmp_path / "b.tif", "mask")
    values[left_out.slices] = UNKNOWN
    with gdal(), rasterio.open(tmp_path / "b.tif") as file:
        assert (file.crs, file.transform.is_identity or file.transform, file.nodata) == (crs, not crs or PLACE, UNKNOWN)
        assert (file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"], file.block_shapes) == ("COG", [(512, 512)])
        assert (file.read(1) == values).all()
        levels = [None, *range(len(file.overviews(1)))]
        headers, blocks = offsets(file, "IFD_OFFSET", levels), offsets(file, "BLOCK_OFFSET_0_0", levels)
        assert headers + blocks[::-1] == sorted(headers + blocks)
    for level in range(4):
        with gdal(), rasterio.open(tmp_path / "b.tif", overview_level=level) as file:
            assert (file.read(1) == values[:: 2 << level, :: 2 << level]).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tif", "b.tif"]
