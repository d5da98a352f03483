"""Operators that filter a grey image."""

import cv2
import numpy as np

from overflight.operators.axes import MEAN_LEVEL
from overflight.operators.contract import Context, operator
from overflight.operators.curves import LEVELS, mapped, rounded
from overflight.operators.neighbourhoods import (
    RESAMPLING_HALO_PX,
    coarsened,
    highest,
    lowest,
    mean_and_deviation,
    median,
    mended,
    smoothed,
)
from overflight.operators.tokens import Grey

_ROOT = rounded(np.sqrt(255 * LEVELS))  # magnitudes crowd near zero; this moves them to where the cuts are


@operator(cost=1, halo_px=RESAMPLING_HALO_PX, sigma_m=(0.05, 0.12))
def smooth_grey(grey: Grey, context: Context, sigma_m: float) -> Grey:
    """Blur."""
    return Grey(smoothed(grey.pixels, context.valid, sigma_m / context.resolution_m))


@operator(cost=1, halo_px=4)
def median_grey(grey: Grey, context: Context) -> Grey:
    """Remove speckle and keep edges, with a median of 5 by 5 pixels."""
    return Grey(median(grey.pixels, context.valid, 2))


@operator(cost=1, halo_px=RESAMPLING_HALO_PX, sigma_m=(0.5,))
def local_contrast(grey: Grey, context: Context, sigma_m: float) -> Grey:
    """How far each pixel is above or below its surroundings."""
    around = smoothed(grey.pixels, context.valid, sigma_m / context.resolution_m)
    return Grey(np.asarray(cv2.addWeighted(grey.pixels, 1.25, around, -1.25, MEAN_LEVEL), np.uint8))


@operator(cost=0.5, halo_px=RESAMPLING_HALO_PX, factor=(4,))
def coarsen_grey(grey: Grey, context: Context, factor: float) -> Grey:
    """See it at a lower resolution."""
    return Grey(coarsened(grey.pixels, context.valid, int(factor)))


@operator(cost=3, halo_px=1, radius_m=(0.08, 0.2))
def roughness(grey: Grey, context: Context, radius_m: float) -> Grey:
    """Texture, as the standard deviation around each pixel."""
    _, deviations = mean_and_deviation(grey.pixels, context.valid, context.px(radius_m))
    return Grey(mapped(cv2.convertScaleAbs(deviations, alpha=3), _ROOT))


@operator(cost=1, halo_px=2)
def gradient(grey: Grey, context: Context) -> Grey:
    """The strength of edges."""
    across, down = cv2.spatialGradient(mended(grey.pixels, context.valid, 1), borderType=cv2.BORDER_REPLICATE)
    slopes = cv2.add(cv2.convertScaleAbs(across, alpha=0.5), cv2.convertScaleAbs(down, alpha=0.5))
    return Grey(mapped(slopes, _ROOT))


@operator(cost=0.2, halo_px=1, radius_m=(0.08,))
def dilate_grey(grey: Grey, context: Context, radius_m: float) -> Grey:
    """Take the highest value nearby, which closes dark gaps."""
    return Grey(highest(grey.pixels, context.valid, context.px(radius_m)))


@operator(cost=0.2, halo_px=1, radius_m=(0.08,))
def erode_grey(grey: Grey, context: Context, radius_m: float) -> Grey:
    """Take the lowest value nearby, which widens dark gaps."""
    return Grey(lowest(grey.pixels, context.valid, context.px(radius_m)))


@operator(cost=2, halo_px=1, radius_m=(0.5,))
def top_hat(grey: Grey, context: Context, radius_m: float) -> Grey:
    """Keep bright things no wider than an object, and level the ground between them."""
    radius_px = context.px(radius_m)
    ground = highest(lowest(grey.pixels, context.valid, radius_px), context.valid, radius_px)
    return Grey(mapped(cv2.subtract(grey.pixels, ground), _ROOT))
