"""Turning deeper values into 8 bits, with one stretch for a whole scene."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Stretch = tuple[float, float]  # the values that become 0 and 255

_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**11 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # of reflectance, and of sensors
_FILLED = 0.9
_USUAL_LEVELS = 24.0, 244.0  # the ends of most 8-bit aerial imagery, whose shadows are not black
_FEWEST_LEVELS = 32  # fewer could lie on a lattice by chance


def marker_in(values: NDArray[np.float64]) -> float | None:
    """From (pixels, bands): a value that no light gives, so that it marks missing ground though no tag says so."""
    for marker in (values.min(initial=0), values.max(initial=0)):
        is_marked = (values == marker).all(axis=1)
        is_far = marker <= -9999 or (marker >= 2**16 - 1 and values[~is_marked].max(initial=0) < marker / 4)
        if is_far and is_marked.any():
            return float(marker)
    return None


def ends_of(values: NDArray[np.float64]) -> Stretch:
    """The darkest and brightest values but for a few."""
    low, high = np.percentile(values, [0.1, 99.9]).tolist()
    return low, high if high > low else low + 1


def evident_stretch(values: NDArray[np.float64]) -> Stretch | None:
    """Where the values themselves show what is black and what is white. All bands share it, to keep their balance."""
    for white in (1.0, 255.0):
        levels = values * (255 / white)
        if np.allclose(levels, np.rint(levels).clip(0, 255), atol=1e-3):
            return 0, white
    if step := _step_of_bytes(np.unique(values)):
        return 0, 255 * step
    # Values that fill their bits were made to be looked at, as 8-bit ones are. A sensor's own use a part of them.
    (low, high), highest = ends_of(values), values.max()
    return next(((0, white) for white in _WHITES if low >= 0 and high >= _FILLED * white and highest <= white), None)


def stretch_between(ends: Stretch, levels: Stretch | None = None) -> Stretch:
    """The stretch that takes an image's `ends` to these 8-bit levels."""
    (low, high), (dark, bright) = ends, levels or _USUAL_LEVELS
    step = (high - low) / (bright - dark)
    return low - dark * step, high + (255 - bright) * step


def _step_of_bytes(levels: NDArray[np.float64]) -> float | None:
    """The factor, if these levels are 8-bit ones that were multiplied and perhaps rounded."""
    if not _FEWEST_LEVELS <= len(levels) <= 256 or levels[0] < 0:
        return None
    gaps = np.diff(levels)
    rough = gaps[gaps < 1.5 * np.median(gaps)].mean()
    bytes_ = np.rint(levels[0] / rough) + np.concatenate([[0], np.rint(gaps / rough).cumsum()])
    step = float(levels @ bytes_ / (bytes_ @ bytes_))
    return step if bytes_[-1] <= 255 and np.abs(levels / step - bytes_).max() < 0.3 else None


def stretched(pixels: NDArray[Any], stretch: Stretch) -> NDArray[np.uint8]:
    low, high = stretch
    with np.errstate(over="ignore"):
        scaled = np.nan_to_num(pixels.astype(np.float32), copy=False, nan=low).clip(low, high)
    return np.asarray(np.rint((scaled - low) * (255 / (high - low))), np.uint8)
