"""Operators that match colours against the histograms of the labelled target and its background."""

from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.axes import projected, telling_axes
from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.curves import LEVELS, mapped, rounded
from overflight.operators.neighbourhoods import RESAMPLING_HALO_PX, Floats, Pixels, Valid, blanked, enlarged
from overflight.operators.samples import sample
from overflight.operators.tokens import Colour, Plane, Probability

_BINS = (8, 32)  # along each of three axes
_UNSEEN = 1e-6  # a share added to the background's in every bin, so that new colours are not believed

_PARTS = (4, 2, 2)  # of each axis, for the histograms of windows
_WINDOW_BINS = 16
_CELL_PX = 4
_WIDEST_CELLS = 31  # the radius whose counts still fit 16 bits


def _shares(bins: NDArray[Any], count: int) -> NDArray[np.float64]:
    return np.bincount(bins, minlength=count) / max(len(bins), 1)


def _blurred(cube: NDArray[np.float64]) -> NDArray[np.float64]:
    for _ in range(3):
        padded = np.concatenate([cube[:1], cube, cube[-1:]])
        cube = np.moveaxis(padded[:-2] + 4 * cube + padded[2:], 0, -1) / 6
    return cube


def _fit_colours(course: Course) -> Arrays:
    known = sample(course)
    axes = telling_axes(known)
    levels = np.stack([projected(known.pixels, axis)[0] for axis in axes])
    fitted: dict[str, NDArray[Any]] = {"axes": axes}
    for bins in _BINS:
        cube = (bins,) * 3
        places = np.ravel_multi_index(tuple(levels // (256 // bins)), cube)
        yes, no = (_blurred(_shares(places[of], bins**3).reshape(cube)) for of in (known.is_target, ~known.is_target))
        fitted[f"beliefs_{bins}"] = rounded(255 * yes / (yes + no + _UNSEEN))
    return fitted


@numba.njit(cache=True, nogil=True)
def _looked_up(cube: NDArray[np.uint8], shift: int, first: Plane, second: Plane, third: Plane) -> Plane:
    found, entries, bits = np.empty(first.shape, np.uint8), cube.ravel(), 8 - shift
    places = np.empty(first.shape[1], np.uint16)
    for row in range(len(found)):
        for col in range(len(places)):
            plane = (first[row, col] >> shift) << bits | second[row, col] >> shift
            places[col] = plane << bits | third[row, col] >> shift
        for col in range(len(places)):
            found[row, col] = entries[places[col]]
    return found


@operator(cost=2, fit=_fit_colours, bins=_BINS)
def match_colours(image: Colour, context: Context, bins: float) -> Probability:
    """Believe each pixel by how much commoner its colour was on the target than off it."""
    fitted = context.fitted["match_colours"]
    first, second, third = (projected(image.pixels, axis) for axis in fitted["axes"])
    beliefs = _looked_up(fitted[f"beliefs_{bins:g}"], 9 - int(bins).bit_length(), first, second, third)
    return Probability(blanked(beliefs, context.valid))


def _binned(pixels: Pixels, fitted: Arrays) -> Plane:
    pairs = zip(fitted["axes"], fitted["curves"], strict=True)
    first, second, third = (mapped(projected(pixels, axis), curve) for axis, curve in pairs)
    return first + second + third


def _fit_histograms(course: Course) -> Arrays:
    """Each axis is cut into parts that hold equal shares of the pixels."""
    known = sample(course)
    axes, curves, stride = telling_axes(known), [], _WINDOW_BINS
    for axis, parts in zip(axes, _PARTS, strict=True):
        shares = np.bincount(projected(known.pixels, axis)[0], known.balanced, len(LEVELS))
        ranks = (shares.cumsum() - shares / 2) / shares.sum()
        stride //= parts
        curves.append(rounded(stride * np.minimum(ranks * parts // 1, parts - 1)))
    fitted: dict[str, NDArray[Any]] = {"axes": axes, "curves": np.stack(curves)}
    bins = _binned(known.pixels, fitted)[0]
    histograms = [_shares(bins[of], _WINDOW_BINS) for of in (known.is_target, ~known.is_target)]
    return fitted | {"histograms": np.array(histograms, np.float32)}


@numba.njit(cache=True, nogil=True)
def _counted(bins: Plane, valid: Valid) -> NDArray[np.uint8]:
    """Bins, and the rows and columns of cells."""
    rows, cols = bins.shape
    counts = np.zeros((_WINDOW_BINS, -(-rows // _CELL_PX), -(-cols // _CELL_PX)), np.uint8)
    for row in range(rows):
        for col in range(cols):
            counts[bins[row, col], row // _CELL_PX, col // _CELL_PX] += valid[row, col]
    return counts


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _leaning(counts: NDArray[np.uint16], yes: Floats, no: Floats) -> Plane:
    """The intersection with the target's histogram less that with the background's, as a belief."""
    _, rows, cols = counts.shape
    most = max(np.abs(yes - no).sum() / 2, 0.05)
    beliefs = np.empty((rows, cols), np.uint8)
    totals, leads = np.empty(cols, np.float32), np.empty(cols, np.float32)
    for row in range(rows):
        totals[:], leads[:] = 1e-3, 0
        for colour in range(_WINDOW_BINS):
            for col in range(cols):
                totals[col] += np.float32(counts[colour, row, col])
        for colour in range(_WINDOW_BINS):
            on, off = yes[colour], no[colour]
            for col in range(cols):
                count = np.float32(counts[colour, row, col])
                leads[col] += min(count, on * totals[col]) - min(count, off * totals[col])
        for col in range(cols):
            beliefs[row, col] = min(max(128 + 127 * leads[col] / (totals[col] * most), 0), 255)
    return beliefs


@operator(cost=5, halo_px=RESAMPLING_HALO_PX + 2, fit=_fit_histograms, radius_m=(0.15,))
def match_histograms(image: Colour, context: Context, radius_m: float) -> Probability:
    """Believe each pixel by whether the colours around it are more like the target's or the background's."""
    fitted = context.fitted["match_histograms"]
    side = 2 * min(context.px(radius_m / _CELL_PX), _WIDEST_CELLS) + 1
    cells = _counted(_binned(image.pixels, fitted), context.valid)
    windows = np.empty(cells.shape, np.uint16)
    for counts, sums in zip(cells, windows, strict=True):
        cv2.boxFilter(counts, cv2.CV_16U, (side, side), sums, normalize=False, borderType=cv2.BORDER_CONSTANT)
    beliefs = _leaning(windows, fitted["histograms"][0], fitted["histograms"][1])
    return Probability(blanked(enlarged(beliefs, _CELL_PX, context.valid.shape), context.valid))
