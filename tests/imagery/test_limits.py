import subprocess
import sys
import zlib

import numpy as np
import pytest
import rasterio
from affine import Affine

from material import PLACE, UTM, write_image
from overflight.errors import ImageError
from overflight.imagery.datasets import gdal
from overflight.imagery.raster import describe, find_images
from overflight.imagery.reading import ImageReading

UNDER_A_CAP = """
import pathlib, resource, sys
from overflight.errors import ImageError
from overflight.imagery.pixels import prepared
from overflight.imagery.raster import describe
held = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in map(pathlib.Path, sys.argv[1:]):
    try:
        prepared(describe(path, 1), path.parent)
    except ImageError as error:
        print(error)
"""


def hollow(path, rows, cols, bands=3, transform=PLACE, **options):
    """A header whose blocks were never written."""
    options = {"dtype": "uint8", "compress": "deflate", "sparse_ok": True, "bigtiff": "yes"} | options
    with gdal(), rasterio.open(path, "w", "GTiff", cols, rows, bands, UTM, transform, **options):
        return path


def tiles(side):
    return {"tiled": True, "blockxsize": side, "blockysize": side}


def claiming(path, rows, cols):
    data = bytearray(write_image(path, np.ones((64, 64, 3), np.uint8), None).read_bytes())
    data[16:24] = cols.to_bytes(4) + rows.to_bytes(4)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    path.write_bytes(data)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_small_files_that_claim_to_be_huge_are_refused_under_a_cap(tmp_path):
    reasons = {
        hollow(tmp_path / "long.tif", 16, 2_000_001, **tiles(4096)): "2,000,001 pixels across; the limit is 2,000,000",
        hollow(tmp_path / "vast.tif", 10**6, 10**6, **tiles(8192)): "1,000 gigapixels; the limit is 500",
        hollow(tmp_path / "deep.tif", 64, 64, 257): "257 bands",
        hollow(tmp_path / "one tile.tif", 20_000, 20_000, **tiles(16384)): "1,024 MB at a time",
        hollow(tmp_path / "one strip.tif", 15_000, 15_000, dtype="uint16", blockysize=15_000): "MB at a time",
        claiming(tmp_path / "wide.png", 400_000, 900_000): "MB at a time",
        claiming(tmp_path / "empty.png", 60_000, 60_000): "truncated or damaged",
    }
    assert max(path.stat().st_size for path in reasons) < 2**20
    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *reasons], capture_output=True, text=True, timeout=600)
    assert (run.returncode, run.stderr) == (0, "")
    for line, (path, reason) in zip(run.stdout.splitlines(), reasons.items(), strict=True):
        assert line.startswith(str(path))
        assert reason in line


def test_a_county_and_a_hyperspectral_scene_are_within_the_limits(tmp_path):
    assert describe(hollow(tmp_path / "a.tif", 600_000, 600_000, **tiles(2048))).shape == (600_000, 600_000)
    path = hollow(tmp_path / "b.tif", 1000, 1000, 224, dtype="int16")
    assert describe(path, None, ImageReading(bands="29 20 12")).with_bands(3, "m").bands == (29, 20, 12)
    with pytest.raises(ImageError, match=r"--bands names band 225, but .*b\.tif has 224"):
        describe(path, None, ImageReading(bands=[225]))


def test_a_mosaic_has_the_limits_of_an_image(tmp_path):
    for left in (0, 1_500_000):
        hollow(
            tmp_path / f"{left}.tif",
            16,
            1_500_000,
            1,
            PLACE @ Affine.scale(0.01) @ Affine.translation(left, 0),
            **tiles(2048),
        )
    with pytest.raises(ImageError, match=r"^mosaic is 3,000,000 pixels across"):
        find_images([tmp_path], None, ImageReading(mosaic=True))
