"""Operators that correct, smooth or coarsen an image, and keep its bands."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.pixels import QUANTILE_SHARES, quantiles_of
from overflight.operators.axes import lightness_of
from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.curves import LEVELS, mapped, rounded, through
from overflight.operators.neighbourhoods import RESAMPLING_HALO_PX, Pixels, by_bands, coarsened, median, smoothed
from overflight.operators.samples import sample
from overflight.operators.tokens import Colour

_UNIT_GAIN = 64  # gains are 8-bit, so they stop short of 4
_EVENING = 0.7  # 1 would leave no trace of the light, nor of any broad dark object


def _fit_quantiles(course: Course) -> Arrays:
    """Those of the lessons' whole scenes, so that the scene that was trained on is left as it is."""
    scenes = [lesson.patch.quantiles for lesson in course.lessons if lesson.patch.quantiles is not None]
    quantiles = np.mean(scenes, axis=0) if scenes else quantiles_of(sample(course).pixels[0])
    return {"quantiles": np.ascontiguousarray(quantiles)}


@numba.njit(cache=True, nogil=True)
def _each_mapped(pixels: Pixels, curves: NDArray[np.uint8]) -> Pixels:
    made = np.empty(pixels.shape, np.uint8)
    for row in range(len(pixels)):
        for band, curve in enumerate(curves):
            for col in range(pixels.shape[1]):
                made[row, col, band] = curve[pixels[row, col, band]]
    return made


@operator(cost=2, fit=_fit_quantiles, needs_scene=True)
def balance(image: Colour, context: Context) -> Colour:
    """Give each band of the scene the spread of values that it had in training."""
    assert context.quantiles is not None
    pairs = zip(context.quantiles, context.fitted["balance"]["quantiles"], strict=True)
    return Colour(_each_mapped(image.pixels, np.stack([through(own, wanted) for own, wanted in pairs])))


@operator(cost=1, needs_scene=True)
def equalise(image: Colour, context: Context) -> Colour:
    """Spread the scene's values evenly from black to white, with one curve for all bands."""
    assert context.quantiles is not None
    pooled = np.quantile(context.quantiles, QUANTILE_SHARES)
    curve = through(pooled, 255 * QUANTILE_SHARES)
    return Colour(by_bands(lambda group: mapped(group, curve), image.pixels))


def _fit_gains(course: Course) -> Arrays:
    usual = max(float(lightness_of(sample(course).pixels).mean()), 1)
    return {"gains": rounded(_UNIT_GAIN * (usual / np.maximum(LEVELS, 1)) ** _EVENING)}


@operator(cost=2, halo_px=RESAMPLING_HALO_PX, fit=_fit_gains, sigma_m=(0.3,))
def even_light(image: Colour, context: Context, sigma_m: float) -> Colour:
    """Lift shadows and dim glare towards the usual brightness, keeping hues."""
    light = smoothed(lightness_of(image.pixels), context.valid, sigma_m / context.resolution_m)
    gains = mapped(light, context.fitted["even_light"]["gains"])

    def lit(group: Pixels) -> Pixels:
        return np.asarray(cv2.multiply(group, cv2.merge([gains] * group.shape[2]), scale=1 / _UNIT_GAIN), np.uint8)

    return Colour(by_bands(lit, image.pixels))


@operator(cost=2, halo_px=RESAMPLING_HALO_PX, sigma_m=(0.04, 0.1))
def smooth_colour(image: Colour, context: Context, sigma_m: float) -> Colour:
    """Blur every band."""
    return Colour(smoothed(image.pixels, context.valid, sigma_m / context.resolution_m))


@operator(cost=3, halo_px=4)
def median_colour(image: Colour, context: Context) -> Colour:
    """Remove speckle and keep edges, with a median of 5 by 5 pixels."""
    return Colour(median(image.pixels, context.valid, 2))


@operator(cost=1.5, halo_px=RESAMPLING_HALO_PX, factor=(2, 4))
def coarsen(image: Colour, context: Context, factor: float) -> Colour:
    """See the image at a lower resolution."""
    return Colour(coarsened(image.pixels, context.valid, int(factor)))
