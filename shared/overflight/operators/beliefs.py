"""Operators that read a grey image as belief, and those that tidy a belief."""

from dataclasses import replace
from functools import lru_cache

import cv2

from overflight.operators.axes import MEAN_LEVEL
from overflight.operators.contract import Context, operator
from overflight.operators.curves import mapped, sigmoid
from overflight.operators.neighbourhoods import RESAMPLING_HALO_PX, blanked, highest, lowest, smoothed
from overflight.operators.tokens import Grey, Probability

_RAMP_LEVELS = 24  # the five thresholds then cut about 10 levels apart, and the three centres continue that ladder
_BLOB_LEVELS = 6
_BLOB_CONTRAST = 6  # the lead over its surroundings that makes a spot an even chance

_sigmoid = lru_cache(sigmoid)


@operator(cost=0.5, sign=(1, -1), centre=(78, 128, 178))
def ramp(grey: Grey, context: Context, sign: float, centre: float) -> Probability:
    """Believe what is above the centre (sign 1) or below it (sign -1)."""
    return Probability(blanked(mapped(grey.pixels, _sigmoid(centre, sign * _RAMP_LEVELS)), context.valid))


@operator(cost=2, halo_px=RESAMPLING_HALO_PX, sign=(1, -1), sigma_m=(0.45,))
def blobs(grey: Grey, context: Context, sign: float, sigma_m: float) -> Probability:
    """Believe bright (sign 1) or dark (sign -1) spots of an object's size, by a difference of Gaussians."""
    sigma_px = sigma_m / context.resolution_m
    spot, around = (smoothed(grey.pixels, context.valid, sigma) for sigma in (sigma_px / 4, sigma_px))
    lead = cv2.addWeighted(spot, sign, around, -sign, MEAN_LEVEL)
    return Probability(blanked(mapped(lead, _sigmoid(MEAN_LEVEL + _BLOB_CONTRAST, _BLOB_LEVELS)), context.valid))


@operator(cost=1, halo_px=RESAMPLING_HALO_PX, sigma_m=(0.05, 0.12))
def smooth_belief(maps: Probability, context: Context, sigma_m: float) -> Probability:
    """Blur the belief, so that neighbours outvote a stray pixel."""
    inside = smoothed(maps.inside, context.valid, sigma_m / context.resolution_m)
    return replace(maps, inside=blanked(inside, context.valid))


@operator(cost=0.4, halo_px=1, radius_m=(0.08,))
def spread_belief(maps: Probability, context: Context, radius_m: float) -> Probability:
    """Carry belief across narrow gaps of doubt."""
    radius_px = context.px(radius_m)
    inside = lowest(highest(maps.inside, context.valid, radius_px), context.valid, radius_px)
    return replace(maps, inside=blanked(inside, context.valid))
