"""Running a model on pixels that are already in memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from numpy.typing import NDArray

from overflight.api import detect
from overflight.errors import ImageError
from overflight.given import Place
from overflight.imagery.datasets import TILED, gdal, opened
from overflight.imagery.ground import Shapes
from overflight.learning.model import load_model


@dataclass(frozen=True)
class Found:
    """Row i of each column belongs to outline i."""

    outlines: Shapes  # in the array's pixels: x is the column, y the row
    score: NDArray[np.float64]
    area_m2: NDArray[np.float64]
    mask: NDArray[np.bool_]
    diameter_m: NDArray[np.float64] | None = None
    height_m: NDArray[np.float64] | None = None  # of roofs, like the next two; NaN where the image does not tell
    height_sd_m: NDArray[np.float64] | None = None
    eaves_m: NDArray[np.float64] | None = None
    region: NDArray[np.int64] | None = None  # of cover: the parts of a very large region share it, and its area
    region_m2: NDArray[np.float64] | None = None


def detect_array(
    pixels: NDArray[Any], model: Place, resolution: float, *, angles: Mapping[str, float | None] | None = None
) -> Found:
    """Map an array of (rows, columns, bands) whose pixels span `resolution` metres. Masked pixels are no data.

    It goes through a temporary file, so that it is tiled, stretched and resampled exactly as an image would be.
    """
    image, bands = np.ma.atleast_3d(pixels), load_model(model).about.bands
    if image.ndim != 3 or image.shape[2] != bands or not image.size or image.dtype.kind not in "uif":
        raise ImageError(
            f"The model {model} takes numbers of shape (rows, columns, {bands}), "
            f"but the array is {image.dtype} of shape {np.shape(pixels)}."
        )
    values = image.data if image.dtype == np.uint8 else image.data.astype(np.float32)
    profile = {"height": image.shape[0], "width": image.shape[1], "count": bands, "dtype": values.dtype, **TILED}
    with TemporaryDirectory(prefix="overflight-") as folder:
        path = Path(folder, "array.tif")
        with gdal(), rasterio.open(path, "w", photometric="minisblack", **profile) as file:
            file.write(values.transpose(2, 0, 1))
            if np.ma.is_masked(image):
                file.write_mask(~np.ma.getmaskarray(image).all(axis=2))
        layer, mask = detect(path, model, folder, resolution=resolution, angles=angles).images[0].files
        about, _, wkb, columns = pyogrio.raw.read(layer)
        with opened(mask) as dataset:
            return Found(
                shapely.from_wkb(wkb), mask=dataset.read(1) == 1, **dict(zip(about["fields"], columns, strict=True))
            )
