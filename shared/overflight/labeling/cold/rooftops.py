"""Roof candidates from the grouping, with its features, and the handcrafted rules as their prior."""

import numpy as np
import shapely

from overflight.imagery.pixels import Patch
from overflight.labeling.cold.guesses import Guesses
from overflight.roofs.features import ROOF_FEATURES
from overflight.roofs.filters import Filters
from overflight.roofs.grouping import group
from overflight.roofs.joining import joined_outlines, outline_support
from overflight.roofs.offer import Offer, coarsened
from overflight.roofs.picking import fit_and_belief

_EVEN, _SOFTNESS = 15.5, 3.3  # the sum of fit and belief at an even chance, and its step for a factor of e in the odds
_MOST_A_MEGAPIXEL = 6000


def rooftops(patch: Patch, resolution_m: float, filters: Filters | None = None) -> Guesses:
    pixels, valid, scale = coarsened(patch.pixels, patch.valid, resolution_m)
    grouping = group(pixels, valid, resolution_m * scale, patch.angles, filters=filters)
    offer = Offer(grouping, pixels, valid, scale, patch.valid)
    if not len(offer.members):
        return Guesses(shapely.empty(0), np.zeros((0, len(ROOF_FEATURES) + 7)))
    fit, belief = fit_and_belief(dict(zip(ROOF_FEATURES, offer.features.T, strict=True)))
    rows = np.sort(np.argsort(-fit - belief, kind="stable")[: 1 + valid.size * _MOST_A_MEGAPIXEL // 10**6])
    members = offer.members[rows]
    wings = (members >= 0).sum(axis=1) - 1
    outlines = shapely.polygons(grouping.parallelograms.corners[members[:, 0]])
    outlines[wings > 0] = joined_outlines(grouping, members[wings > 0])
    log_area = np.log(offer.candidates.areas_px[rows] * resolution_m**2 / 200)
    prior = ((fit + belief)[rows] - _EVEN) / _SOFTNESS
    own = prior, belief[rows], wings, log_area, log_area**2, *outline_support(grouping, members)
    return Guesses(shapely.transform(outlines, lambda xy: xy * scale), np.column_stack([*own, offer.features[rows]]))
