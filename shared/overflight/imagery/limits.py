"""What an image may not be. All of it is told from the header, before a pixel is decoded."""

from pathlib import Path

from overflight.errors import ImageError
from overflight.imagery.datasets import Dataset, bytes_at_once
from overflight.imagery.tiles import Shape

MAX_SIDE_PX = 2_000_000
MAX_PIXELS = 500 * 10**9  # 5,000 square kilometres at 10 cm
MAX_BANDS = 256
MAX_BYTES_AT_ONCE = 2**29


def refuse_too_large(shape: Shape, name: Path | str) -> None:
    if max(shape) > MAX_SIDE_PX:
        raise ImageError(f"{name} is {max(shape):,} pixels across; the limit is {MAX_SIDE_PX:,}.")
    if (size_px := shape[0] * shape[1]) > MAX_PIXELS:
        raise ImageError(f"{name} has {size_px / 1e9:,.0f} gigapixels; the limit is {MAX_PIXELS // 10**9}.")


def refuse_unusable(dataset: Dataset, path: Path) -> None:
    if not 1 <= dataset.count <= MAX_BANDS:
        raise ImageError(f"{path} has {dataset.count} bands; an image may have 1 to {MAX_BANDS}.")
    refuse_too_large(dataset.shape, path)
    if dataset.dtypes[0].startswith("complex"):
        raise ImageError(f"{path} holds complex numbers, not brightness.")
    if len(kinds := sorted(set(dataset.dtypes))) > 1:
        raise ImageError(f"{path} has bands of {' and '.join(kinds)}. Give them one type with `gdal_translate -ot`.")
    if (size := bytes_at_once(dataset)) > MAX_BYTES_AT_ONCE:
        raise ImageError(
            f"{path} can only be decoded {size >> 20:,} MB at a time; the limit is {MAX_BYTES_AT_ONCE >> 20} MB. "
            "Save it in tiles, with `gdal_translate -co TILED=YES`."
        )
