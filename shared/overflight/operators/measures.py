"""Operators that measure one thing about each pixel's colour.

Each measure is scaled to the training pixels, so that the same cuts suit any of them on any imagery.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.axes import MEAN_LEVEL, Axis, fisher, lightness, projected, standardised
from overflight.operators.contract import Arrays, Context, Course, Fit, operator
from overflight.operators.curves import LEVELS, mapped
from overflight.operators.neighbourhoods import Floats, Pixels, blanked
from overflight.operators.samples import sample
from overflight.operators.tokens import Colour, Grey

Measure = Callable[[Pixels], NDArray[Any]]  # gives rows, columns and one or more channels

_RED, _GREEN, _BLUE, _INFRARED = range(4)
_DARK = 8  # levels added below an index's line, or noise would rule in the shadows


def _grey(values: NDArray[Any], axis: Axis, context: Context) -> Grey:
    return Grey(blanked(projected(values, axis), context.valid, MEAN_LEVEL))


def _scaling(measure: Measure) -> Fit:
    """Fits an axis for each of a measure's channels."""

    def fit(course: Course) -> Arrays:
        values = measure(sample(course).pixels)
        return {"axes": np.stack([standardised(values, channel) for channel in np.eye(values.shape[2])])}

    return fit


def _converted(pixels: Pixels, conversion: int) -> Pixels:
    visible = pixels if pixels.shape[2] <= 4 else np.ascontiguousarray(pixels[..., :3])
    return np.asarray(cv2.cvtColor(visible, conversion), np.uint8)


def _lab(pixels: Pixels) -> Pixels:
    return _converted(pixels, cv2.COLOR_RGB2Lab)


def _hsv(pixels: Pixels) -> Pixels:
    return _converted(pixels, cv2.COLOR_RGB2HSV_FULL)


@numba.njit(inline="always")
def _contrast(values: Pixels, bands: int, high: int, low: int, also_low: int, index: Floats) -> None:
    for pixel in range(len(index)):
        more = np.float32(2) * np.float32(values[np.uint64(pixel * bands + high)])
        less = np.float32(values[np.uint64(pixel * bands + low)] + values[np.uint64(pixel * bands + also_low)])
        index[pixel] = np.float32(255) * (more - less) / (more + less + np.float32(_DARK))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _index(pixels: Pixels, high: int, low: int, also_low: int) -> Floats:
    """The normalised difference between one band and the mean of two others, from -255 to 255."""
    rows, cols, bands = pixels.shape
    index = np.empty(rows * cols, np.float32)
    _contrast(pixels.ravel(), bands, high, low, also_low, index)
    return index.reshape(rows, cols, 1)


def _greenness(pixels: Pixels) -> Floats:
    return _index(pixels, _GREEN, _RED, _BLUE)


def _vegetation(pixels: Pixels) -> Floats:
    return _index(pixels, _INFRARED, _RED, _RED)


def _water(pixels: Pixels) -> Floats:
    return _index(pixels, _GREEN, _INFRARED, _INFRARED)


def fit_brightness(course: Course) -> Arrays:
    pixels = sample(course).pixels
    return {"axis": standardised(pixels, lightness(pixels.shape[2]))}


@operator(cost=0.5, fit=fit_brightness)
def brightness(image: Colour, context: Context) -> Grey:
    """The mean of the visible bands."""
    return _grey(image.pixels, context.fitted["brightness"]["axis"], context)


@operator(cost=5, fit=_scaling(_lab), bands=3, channel=(1, 2))
def chroma(image: Colour, context: Context, channel: float) -> Grey:
    """Green to red (channel 1) or blue to yellow (channel 2), in the Lab colour space."""
    return _grey(_lab(image.pixels), context.fitted["chroma"]["axes"][int(channel)], context)


def _fit_hue(course: Course) -> Arrays:
    """The circle of hues is cut opposite the usual one, where the fewest pixels feel the jump."""
    hues = _hsv(sample(course).pixels)[..., :1]
    usual = np.angle(np.bincount(hues.ravel(), minlength=256) @ np.exp(2j * np.pi * LEVELS / 256)) / (2 * np.pi)
    turned = ((LEVELS - round(256 * float(usual)) + MEAN_LEVEL) % 256).astype(np.uint8)
    return {"curve": projected(turned.reshape(1, 256, 1), standardised(turned[hues], np.ones(1)))[0]}


@operator(cost=2, fit=_fit_hue, bands=3)
def hue(image: Colour, context: Context) -> Grey:
    """The place on the colour wheel, whatever the light."""
    hues = mapped(cv2.extractChannel(_hsv(image.pixels), 0), context.fitted["hue"]["curve"])
    return Grey(blanked(hues, context.valid, MEAN_LEVEL))


@operator(cost=2, fit=_scaling(_hsv), bands=3)
def saturation(image: Colour, context: Context) -> Grey:
    """How far a colour is from grey."""
    return _grey(_hsv(image.pixels), context.fitted["saturation"]["axes"][1], context)


@operator(cost=2, fit=_scaling(_greenness), bands=3)
def excess_green(image: Colour, context: Context) -> Grey:
    """Green against red and blue: a vegetation index for ordinary cameras."""
    return _grey(_greenness(image.pixels), context.fitted["excess_green"]["axes"][0], context)


@operator(cost=2, fit=_scaling(_vegetation), bands=4)
def ndvi(image: Colour, context: Context) -> Grey:
    """Near-infrared against red: the normalised difference vegetation index."""
    return _grey(_vegetation(image.pixels), context.fitted["ndvi"]["axes"][0], context)


@operator(cost=2, fit=_scaling(_water), bands=4)
def ndwi(image: Colour, context: Context) -> Grey:
    """Green against near-infrared: the normalised difference water index."""
    return _grey(_water(image.pixels), context.fitted["ndwi"]["axes"][0], context)


def _fit_discriminant(course: Course) -> Arrays:
    """Scaled with balanced classes, or a rare target would lie beyond every cut."""
    known = sample(course)
    return {"axis": standardised(known.pixels, fisher(known), known.balanced)}


@operator(cost=0.5, fit=_fit_discriminant)
def discriminant(image: Colour, context: Context) -> Grey:
    """The mix of bands that best tells the labelled target from its background (Fisher's)."""
    return _grey(image.pixels, context.fitted["discriminant"]["axis"], context)
