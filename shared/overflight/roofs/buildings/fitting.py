"""The height of the eaves and the form of the roof that together explain shadow, walls and shading."""

import math
from typing import NamedTuple

import numba
import numpy as np

from overflight.roofs.buildings.pitch import SLOPES, added_heights_m, find_eaves, runs_px, shading_misfits
from overflight.roofs.buildings.rays import Bytes, Floats
from overflight.roofs.buildings.rims import POINTS, Places, Rim, snapped
from overflight.roofs.buildings.sight import Sight
from overflight.roofs.buildings.votes import Votes, shadow_votes, wall_votes

# A log likelihood is a sum of the votes of shadow and walls, less the misfit of the shading, with these weights.
WALL_WEIGHT = 0.6
_SHADING_WEIGHT = 24.0
_NEGLIGIBLE = 4.5  # below the best log likelihood
_LOWEST_EAVES_M = 1.8
_USUAL_EAVES_M, _RARITY = 7.0, 3.0  # higher buildings are rarer, by this power of their height
_USUAL_SLOPE, _SLOPE_SD = 0.55, 0.35
_HIGH_RISE_M = 4.5  # wide roofs are shallow


class Fit(NamedTuple):
    """Each field has a value for every roof. Votes are counted in points of the rim."""

    height_m: Floats
    spread_m: Floats  # of the heights that fit
    eaves_m: Floats
    rim_contrast: Floats
    shadow_for: Floats
    shadow_against: Floats
    shadow_open: Floats  # not hidden
    shadow_all: Floats
    wall_for: Floats
    wall_against: Floats
    wall_open: Floats
    wall_all: Floats


def fit_roofs(pixels: Bytes, cover: Bytes, rims: tuple[Places, Places, Floats], sight: Sight) -> Fit:
    figures = np.zeros((len(rims[0]), len(Fit._fields)))
    _fit_each(pixels, cover, *rims, sight, figures)
    return Fit(*figures.T)


@numba.njit(cache=True, nogil=True)
def _fit_each(
    pixels: Bytes, cover: Bytes, points: Places, normals: Places, spacings_px: Floats, sight: Sight, figures: Floats
) -> None:
    for roof in range(len(points)):
        rim, rim_contrast = snapped(pixels, cover, Rim(points[roof], normals[roof], spacings_px[roof]))
        shadows, walls = shadow_votes(pixels, cover, rim, sight), wall_votes(pixels, cover, rim, sight)
        lowest = int(_LOWEST_EAVES_M / sight.step_m)
        steps = max(shadows.ends.max(), walls.ends.max(), lowest + 1)
        by_shadow, by_roof, rises_m = _try_forms(pixels, cover, rim, shadows, sight, steps)
        by_walls = np.zeros(steps)
        _tally(walls, np.zeros(POINTS), sight.step_m, by_walls)
        estimates, form, height = _weigh(by_shadow, by_walls, by_roof, rises_m, sight.step_m, lowest)
        found = (*estimates, rim_contrast, *_counts(shadows, by_shadow[form, height], height))
        for field, value in enumerate((*found, *_counts(walls, by_walls[height], height))):
            figures[roof, field] = value


@numba.njit(cache=True, nogil=True)
def _try_forms(
    pixels: Bytes, cover: Bytes, rim: Rim, shadows: Votes, sight: Sight, steps: int
) -> tuple[Floats, Floats, Floats]:
    """For each form: the shadow's votes for each height of the eaves, how likely the roof is alone, and its rise."""
    forms = 2 * len(SLOPES)
    by_shadow, by_roof, rises_m = np.zeros((forms, steps)), np.zeros(forms), np.zeros(forms)
    eaves, inner, middles = find_eaves(cover, rim)
    for kind in range(2):
        run_px = runs_px(rim, eaves[kind], middles)[0].max()
        misfits = shading_misfits(pixels, cover, inner, runs_px(rim, eaves[kind], inner)[1], sight)
        added_m = added_heights_m(rim, eaves[kind], run_px, shadows.weights, sight)
        for slope in range(len(SLOPES)):
            form = kind * len(SLOPES) + slope
            rises_m[form] = SLOPES[slope] * run_px * sight.resolution_m
            _tally(shadows, added_m[slope], sight.step_m, by_shadow[form])
            by_roof[form] = -_SHADING_WEIGHT * misfits[slope] - max(rises_m[form] - _HIGH_RISE_M, 0.0) ** 2 / 2
            if slope:
                by_roof[form] -= ((SLOPES[slope] - _USUAL_SLOPE) / _SLOPE_SD) ** 2 / 2 if run_px else np.inf
    return by_shadow, by_roof, rises_m


@numba.njit(cache=True, nogil=True)
def _tally(votes: Votes, added_m: Floats, step_m: float, totals: Floats) -> None:
    for point in range(POINTS):
        shift = round(added_m[point] / step_m)
        for height in range(max(-shift, 0), min(len(totals), votes.ends[point] - shift)):
            totals[height] += votes.weights[point] * votes.shares[point, height + shift]


@numba.njit(cache=True, nogil=True)
def _weigh(
    by_shadow: Floats, by_walls: Floats, by_roof: Floats, rises_m: Floats, step_m: float, lowest: int
) -> tuple[tuple[float, float, float], int, int]:
    """The mean and spread of the top's height and the mean of the eaves', and the likeliest form and step."""
    scores, best, best_form, best_height = np.empty_like(by_shadow), -np.inf, 0, lowest
    for height in range(lowest, len(by_walls)):
        by_eaves = WALL_WEIGHT * by_walls[height] - _RARITY * math.log(max(height * step_m / _USUAL_EAVES_M, 1.0))
        for form in range(len(by_roof)):
            scores[form, height] = by_shadow[form, height] + by_eaves + by_roof[form]
            if scores[form, height] > best + 1e-6:
                best, best_form, best_height = scores[form, height], form, height
    total, tops, squares, eaves = 0.0, 0.0, 0.0, 0.0
    for each in range(len(by_roof)):
        for step in range(lowest, len(by_walls)):
            if scores[each, step] > best - _NEGLIGIBLE:
                weight = math.exp(scores[each, step] - best) - math.exp(-_NEGLIGIBLE)
                top_m = step * step_m + rises_m[each]
                total += weight
                tops += weight * top_m
                squares += weight * top_m**2
                eaves += weight * step * step_m
    spread_m = math.sqrt(max(squares / total - (tops / total) ** 2, 0.0))
    return (tops / total, spread_m, eaves / total), best_form, best_height


@numba.njit(cache=True, nogil=True)
def _counts(votes: Votes, in_favour: float, height: int) -> tuple[float, float, float, float]:
    against, unhidden, everything = 0.0, 0.0, 0.0
    for point in range(POINTS):
        against += votes.weights[point] * votes.against[point]
        unhidden += votes.weights[point] * (votes.open_steps[point] > height)
        everything += votes.weights[point]
    return in_favour, against, unhidden, everything
