"""Pixels for people: a window of an image at a level of the map, and its encoding for a browser."""

import math
from contextlib import AbstractContextManager
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.pixels import opened_file, read_from
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Shape, Window
from overflight.imagery.windows import FileWindows
from overflight.viewing.levels import TILE_PX, Levels

# Rows, columns, and up to four bands followed by opacity. The bands are multiplied by the opacity, so that averaging
# does not blend no-data into the ground beside it.
Picture = NDArray[np.uint8]
Encoded = tuple[bytes, str]  # and its MIME type

_JPEG_QUALITY = 88


def _shown_bands(raster: Raster) -> tuple[int, ...]:
    return raster.bands[:4] if len(raster.bands) >= 3 else raster.bands[:1]


def opened_image(raster: Raster) -> AbstractContextManager[FileWindows]:
    return opened_file(raster.file, raster.copy_path, raster.storage)


def colourings(raster: Raster) -> list[tuple[int, ...]]:
    """The channels of a picture that show as red, green and blue: true colour, then false if there is a fourth band."""
    count = len(_shown_bands(raster))
    in_colour: list[tuple[int, ...]] = [(0, 1, 2), (3, 0, 1)]
    return [(0, 0, 0)] if count == 1 else in_colour[: count - 2]


def draw(image: FileWindows, levels: Levels, window: Window, level: int) -> Picture:
    """A window of `levels.grid`, halved `level` times. It is read from the image's own overviews if it has any."""
    raster = levels.raster.model_copy(update={"bands": _shown_bands(levels.raster)})
    ready = [factor for factor in image.overviews if factor <= 1 << level] if level else []
    step = 1 << (max(ready, default=1).bit_length() - 1)
    rows, cols = (math.ceil(side / step) for side in levels.grid.shape)
    scaled = Window(window.top // step, window.left // step, -(-window.bottom // step), -(-window.right // step))
    pixels, valid, *_ = read_from(image, Grid(raster=raster, shape=(rows, cols)), scaled)
    factor = (1 << level) // step
    if not valid.all():
        pixels = np.asarray(cv2.copyTo(pixels, valid.view(np.uint8)), np.uint8)
    return np.dstack([_reduced(pixels, factor), _reduced(valid.view(np.uint8) * np.uint8(255), factor)])


def _reduced(pixels: NDArray[Any], factor: int) -> NDArray[Any]:
    """The mean of each square. The last row and column are repeated to fill theirs."""
    if any(lacking := [-side % factor for side in pixels.shape[:2]]):
        pixels = cv2.copyMakeBorder(pixels, 0, lacking[0], 0, lacking[1], cv2.BORDER_REPLICATE)
    while factor > 1:  # OpenCV halves far quicker than it quarters
        pixels, factor = resized(pixels, (pixels.shape[0] // 2, pixels.shape[1] // 2)), factor // 2
    return pixels


def halved(picture: Picture) -> Picture:
    return _reduced(picture, 2)


def resized(picture: Picture, shape: Shape) -> Picture:
    return np.asarray(cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)


def encode_tile(picture: Picture, colouring: tuple[int, ...]) -> Encoded:
    """What the picture lacks of a whole tile is transparent."""
    rows, cols = picture.shape[:2]
    return encode(np.pad(picture, ((0, TILE_PX - rows), (0, TILE_PX - cols), (0, 0))), colouring)


def encode(picture: Picture, colouring: tuple[int, ...]) -> Encoded:
    channels = cv2.split(picture)
    colours, opacity = [channels[index] for index in reversed(colouring)], channels[-1]
    if opacity.min() == 255:
        data = cv2.imencode(".jpg", cv2.merge(colours), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
    else:
        straight = [cv2.divide(colour, opacity, scale=255) for colour in colours]
        data = cv2.imencode(".png", cv2.merge([*straight, opacity]))[1].tobytes()
    return typed(data)


def typed(data: bytes) -> Encoded:
    return data, "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"


def decode(data: bytes) -> Picture:
    """As red, green, blue and opacity."""
    stored = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
    rgba = cv2.cvtColor(stored, cv2.COLOR_BGRA2RGBA if stored.shape[2] == 4 else cv2.COLOR_BGR2RGBA)
    return np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), np.uint8)
