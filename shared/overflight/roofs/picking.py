"""From overlapping candidates to a map of roofs, with no labels (Ali et al., section 2.1).

Rivals for the same ground are ranked by how well each outline fits what is there. Only the winners are then asked
whether a building stands there, since half a gable casts as good a shadow as the whole.
"""

from collections.abc import Mapping

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.roofs.appearance import APPEARANCE, appearance
from overflight.roofs.buildings.heights import estimate_heights
from overflight.roofs.edges import Bytes
from overflight.roofs.evidence import EVIDENCE, HANDCRAFTED, evidence
from overflight.roofs.grouping import Grouping
from overflight.roofs.joining import joined_outlines, outline_support
from overflight.roofs.neighbours import meeting
from overflight.roofs.plane import Features, Floats, Indexes, Mask

# What each feature adds to the fit of an outline, and to the belief that it is a building's.
_WEIGHTS = {
    "handcrafted": (1.0, 0.5),
    "narrowness": (-4.5, -5.0),
    "weakest_contrast": (1.0, 0.5),
    "openest_side": (-4.0, -2.0),
    "hue_fit": (3.0, 0.0),
    "hue_spill": (0.0, -1.0),
    "brightness": (1.5, 0.5),
    "lee_brightness": (-1.0, -1.5),
    "clutter_around": (1.0, 1.0),
    "corners": (0.0, 2.0),
    "t_junctions": (2.0, 2.0),  # where ridges meet the eaves
}
_LEAST_HANDCRAFTED = 5.5
_HOUSE_WIDTH_M = 9.0  # a narrower candidate is more often a face of a roof, a drive or a car
_SUPPORT_WEIGHT, _SEAM_WEIGHT = 10.0, 3.0  # in the fit of a joined shape
_USUAL_SEAM = 0.35  # valleys give this much support to the seams of one roof
_FRINGE = 0.15  # of the smaller of two
_VERIFICATION_WEIGHT = 5.0
_TALLEST_M = 15.0  # the search for walls and shadows takes time in proportion
_LEAST_BELIEF = 3.0  # to be worth verifying
_THRESHOLD = 4.5
_SOFTNESS = 4.0  # of belief, for a factor of e in the odds


def pick(grouping: Grouping, joined: Indexes, pixels: Bytes, valid: Mask) -> tuple[Shapes, Floats]:
    """Polygons in pixels that overlap by a fringe at most, and their scores, from 0.5 at the threshold to 1.

    `joined` is from `join`, and `pixels` and `valid` are what the grouping was made from. The window's edge may cut
    a joined shape into a multipolygon.
    """
    outlines, fit, belief = _candidates(grouping, joined)
    outlines = shapely.clip_by_rect(outlines, 0, 0, valid.shape[1], valid.shape[0])
    rows = _winners(outlines, fit)
    outlines, resolution_m = outlines[rows], grouping.edges.resolution_m
    heights = estimate_heights(pixels, valid, resolution_m, outlines, outlines[:0], grouping.angles, _TALLEST_M)
    margin = belief[rows] + _VERIFICATION_WEIGHT * heights.building_evidence - _THRESHOLD
    return outlines[margin >= 0], 1 / (1 + np.exp(-margin[margin >= 0] / _SOFTNESS))


def _candidates(grouping: Grouping, joined: Indexes) -> tuple[Shapes, Floats, Floats]:
    """The likely outlines, with their fit and belief. A joined shape stands in for the member that fits best."""
    fit, belief = _weigh(grouping)
    is_likely = belief > _LEAST_BELIEF
    lead = joined[np.arange(len(joined)), np.where(joined < 0, -np.inf, fit[joined]).argmax(axis=1)]
    (together, seams), (alone, _) = outline_support(grouping, joined), outline_support(grouping, lead[:, None])
    wings = (joined >= 0).sum(axis=1) - 1
    gain = _SUPPORT_WEIGHT * (together - alone) - _SEAM_WEIGHT * wings * (seams - _USUAL_SEAM)
    is_better = is_likely[lead] & (gain > 0)
    singles, lead = shapely.polygons(grouping.parallelograms.corners[is_likely]), lead[is_better]
    return (
        np.concatenate([singles, joined_outlines(grouping, joined[is_better])]),
        np.append(fit[is_likely], fit[lead] + gain[is_better]),
        np.append(belief[is_likely], belief[lead]),
    )


def _weigh(grouping: Grouping) -> Floats:
    """(2, n): each parallelogram's fit and belief, which are minus infinity for those not worth a closer look."""
    corners = grouping.parallelograms.corners
    nine = evidence(grouping, corners)
    handcrafted = (nine * HANDCRAFTED).sum(axis=1) + grouping.scores
    rows = np.flatnonzero(handcrafted > _LEAST_HANDCRAFTED)
    features = dict(zip(EVIDENCE + APPEARANCE, [*nine[rows].T, *appearance(grouping, corners[rows]).T], strict=True))
    found = np.full((2, len(corners)), -np.inf)
    found[:, rows] = fit_and_belief(features | {"grouping_score": grouping.scores[rows]})
    return found


def fit_and_belief(features: Mapping[str, Features]) -> Floats:
    """(2, n), from columns of `ROOF_FEATURES` by name."""
    nine = np.column_stack([features[name] for name in EVIDENCE])
    terms = {
        **features,
        "handcrafted": (nine * HANDCRAFTED).sum(axis=1) + features["grouping_score"],
        "narrowness": np.maximum(np.log(_HOUSE_WIDTH_M) - features["log_width"], 0),
    }
    return np.asarray(sum(np.outer(weights, terms[name]) for name, weights in _WEIGHTS.items()))


def _winners(outlines: Shapes, fit: Floats) -> Indexes:
    """The rows, best first, that no better winner overlaps by more than a fringe or holds in a notch."""
    areas = shapely.area(outlines)
    order = np.argsort(-fit, kind="stable")
    order = order[areas[order] > 0]
    outlines, areas, bounds = outlines[order], areas[order], shapely.bounds(outlines[order])
    centres = shapely.get_coordinates(shapely.centroid(outlines))
    better, worse = meeting(bounds, bounds)
    starts = np.searchsorted(better, np.arange(len(order) + 1))
    stays = np.ones(len(order), np.bool_)
    for row, outline in enumerate(outlines):
        if stays[row]:
            rivals = worse[starts[row] : starts[row + 1]]
            rivals = rivals[(rivals > row) & stays[rivals]]
            # What is centred between a winner's wings is its yard. This also spares most of the intersections.
            stays[rivals] = ~shapely.contains_xy(outline.convex_hull, centres[rivals])
            rivals = rivals[stays[rivals]]
            common = shapely.area(shapely.intersection(outline, outlines[rivals]))
            stays[rivals] = common <= _FRINGE * np.minimum(areas[row], areas[rivals])
    return np.asarray(order[stays])
