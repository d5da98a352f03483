"""A large image made of santa-rosa's test images."""

from itertools import cycle, product
from pathlib import Path

import rasterio
from rasterio.windows import Window

from benchmarks.harness import WORK, folder_of

SIDE_PX = 10_000


def mosaic() -> Path:
    """100 megapixels, stored as the originals are: in JPEG-compressed tiles."""
    if (path := WORK / "mosaic.tif").exists():
        return path
    WORK.mkdir(exist_ok=True)
    images = sorted((folder_of("santa-rosa") / "test" / "images").iterdir())
    with rasterio.open(images[0]) as first:
        profile, step = first.profile | {"width": SIDE_PX, "height": SIDE_PX, "jpeg_quality": 95}, first.width
    with rasterio.open(draft := WORK / "draft.tif", "w", **profile) as large:
        for (top, left), image in zip(product(range(0, SIDE_PX, step), repeat=2), cycle(images), strict=False):
            rows, cols = min(step, SIDE_PX - top), min(step, SIDE_PX - left)
            with rasterio.open(image) as small:
                large.write(small.read(window=Window(0, 0, cols, rows)), window=Window(left, top, cols, rows))
    return draft.replace(path)
