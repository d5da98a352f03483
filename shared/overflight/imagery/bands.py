"""Which of a file's bands are colours, and what marks the ground that it lacks."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags

from overflight.errors import ImageError
from overflight.files import Data
from overflight.imagery.datasets import SEQUENTIAL_DRIVERS, Dataset
from overflight.imagery.reading import ImageReading
from overflight.imagery.tiles import Window, whole
from overflight.imagery.turns import UNTURNED, Turn

BLACK, WHITE = 0, 255

_RGB = ["red", "green", "blue"]
_PROBE_PX = 128
_LOSSY = ("JPEG", "WEBP", "LOSSY")  # in GDAL's notes on a file's structure


class Storage(Data):
    """How a file's values become upright pixels and their validity."""

    dtype: str = "uint8"  # of the colours
    alpha: int | None = None
    masked: tuple[int, ...] = ()  # the bands whose masks count, as GDAL gives them
    nodata: float | None = None  # a value that the file does not declare
    fills: tuple[int, ...] = (BLACK,)  # colours that real ground can have too, so only a collar of them is missing
    is_lossy: bool = False  # so a collar has a noisy fringe
    has_palette: bool = False  # then the bands count a palette entry's red, green and blue
    has_other_mask: bool = False  # GDAL would weigh pixels by a mask that is not the true one, as it resamples
    turn: Turn = UNTURNED
    warped_to: str | None = None  # the CRS of control points that bend the image


class Bands(NamedTuple):
    numbers: tuple[int, ...]
    has_rgb: bool  # the first three are red, green and blue
    storage: Storage


def bands_of(dataset: Dataset, path: Path, reading: ImageReading) -> Bands:
    tags = dict(zip(dataset.indexes, (tag.name for tag in dataset.colorinterp), strict=True))
    alpha = next((band for band in reversed(tags) if tags[band] == "alpha" and len(tags) > 1), None)
    if alpha and (alpha in (reading.bands or ()) or _is_measured(dataset, alpha)):
        alpha = None
    colours = [band for band in tags if band != alpha]
    storage, count = _storage(dataset, reading, colours, alpha), dataset.count
    if storage.has_palette:
        entries = palette_of(dataset)
        colours, has_rgb, count = ([1], False, 3) if (entries[:, :3] == entries[:, :1]).all() else ([1, 2, 3], True, 3)
    else:
        colours, has_rgb = _colours_first(dataset, colours, tags)
    if reading.bands is None:
        return Bands(tuple(colours), has_rgb, storage)
    if max(reading.bands) > count:
        raise ImageError(f"--bands names band {max(reading.bands)}, but {path} has {count}.")
    return Bands(reading.bands, len(reading.bands) >= 3, storage)


def palette_of(dataset: Dataset) -> NDArray[np.uint8]:
    """Red, green, blue and opacity."""
    return np.array([*dataset.colormap(1).values()]).clip(0, 255).astype(np.uint8)


def _colours_first(dataset: Dataset, bands: list[int], tags: dict[int, str]) -> tuple[list[int], bool]:
    """Descriptions come before tags, since GDAL tags any three bands of bytes as red, green and blue."""
    described = {band: (text or "").strip().lower() for band, text in enumerate(dataset.descriptions, 1)}
    for names in (described, tags):
        if set(_RGB) <= {names[band] for band in bands}:
            rgb = [next(band for band in bands if names[band] == colour) for colour in _RGB]
            return rgb + [band for band in bands if band not in rgb], True
    # Aerial surveys put near-infrared after red, green and blue. Satellites, with deeper values, often begin with blue.
    return bands, len(bands) == 4 and dataset.dtypes[0] == "uint8"


def _is_measured(dataset: Dataset, band: int) -> bool:
    """Whether a band tagged as alpha holds light, as near-infrared does. True alpha is mostly 0 or one other value."""
    rows, cols = dataset.shape
    if dataset.driver in SEQUENTIAL_DRIVERS:  # which decode all that lies above a window
        rows = min(rows, 2**22 // cols + 1)
    seen: list[NDArray[Any]] = []
    for down, across in ((row, col) for row in (0.5, 0.2, 0.8) for col in (0.5, 0.2, 0.8)):
        top, left = int(down * rows), int(across * cols)
        probe = Window(top, left, top, left).grown(_PROBE_PX // 2).clipped(whole(dataset.shape))
        values = dataset.read(band, window=((probe.top, probe.bottom), (probe.left, probe.right)))
        if values.min() == values.max() != 0:
            return False
        seen.append(values[values != 0])
    counts = np.unique(np.concatenate(seen), return_counts=True)[1]
    return len(counts) > 8 and bool(counts.max() < counts.sum() / 2)


def _storage(dataset: Dataset, reading: ImageReading, colours: list[int], alpha: int | None) -> Storage:
    flags, structure = set(dataset.mask_flag_enums[colours[0] - 1]), dataset.tags(ns="IMAGE_STRUCTURE")
    has_palette = dataset.colorinterp[0] == ColorInterp.palette
    has_mask = flags.isdisjoint({MaskFlags.all_valid, MaskFlags.alpha, MaskFlags.nodata})
    is_bytes = dataset.dtypes[0] == "uint8" and not has_palette
    is_lossy = is_bytes and not (has_mask or alpha) and (dataset.driver == "JPEG" or _says_lossy(structure))
    value = dataset.nodata if reading.nodata is None else reading.nodata
    # Glare is pure white, and in a JPEG so is much of a shadow pure black.
    is_colour = is_bytes and (value == WHITE or (value == BLACK and is_lossy))
    by_value = MaskFlags.nodata in flags and reading.nodata is None and not is_colour
    nodata = None if is_colour or reading.nodata == "none" else reading.nodata
    gdal_has_alpha = MaskFlags.alpha in flags
    return Storage(
        dtype="uint8" if has_palette else dataset.dtypes[0],
        alpha=alpha,
        masked=tuple(colours[:4] if by_value else colours[:1] if has_mask else ()),
        nodata=nodata,
        fills=() if reading.nodata == "none" else (BLACK, WHITE) if is_colour and value == WHITE else (BLACK,),
        is_lossy=is_lossy,
        has_palette=has_palette,
        has_other_mask=gdal_has_alpha != bool(alpha) or (MaskFlags.nodata in flags and not by_value),
    )


def _says_lossy(structure: dict[str, str]) -> bool:
    reversibility = structure.get("COMPRESSION_REVERSIBILITY", "")
    return not reversibility.startswith("LOSSLESS") and any(
        word in structure.get("COMPRESSION", "") + reversibility for word in _LOSSY
    )
