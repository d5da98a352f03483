"""Large images that repeat small ones."""

from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks.harness import WORK, folder_of

SIDE_PX = 10_000


def mosaic(side_px: int = SIDE_PX) -> Path:
    """Of santa-rosa's test images, and stored as they are: in JPEG-compressed tiles. By default 100 megapixels."""
    if (path := WORK / ("mosaic.tif" if side_px == SIDE_PX else f"mosaic-{side_px}.tif")).exists():
        return path
    squares = []
    for image in sorted((folder_of("santa-rosa") / "test" / "images").iterdir(), reverse=True):
        with rasterio.open(image) as small:
            squares.insert(0, small.read())
            profile = small.profile  # the first one's, in the end
    return repeated(squares, side_px, profile | {"jpeg_quality": 95}, path)


def repeated(squares: Sequence[np.ndarray], side_px: int, profile: dict[str, Any], path: Path) -> Path:
    """`squares` have their bands first, and are of one size."""
    WORK.mkdir(exist_ok=True)
    step, draft = squares[0].shape[1], path.with_name(f"draft-{path.name}")
    with rasterio.open(draft, "w", **profile | {"width": side_px, "height": side_px, "bigtiff": "if_safer"}) as large:
        for (top, left), square in zip(product(range(0, side_px, step), repeat=2), cycle(squares), strict=False):
            part = square[:, : side_px - top, : side_px - left]
            large.write(part, window=Window(left, top, part.shape[2], part.shape[1]))
    return draft.replace(path)
