"""The height of any roof outline from one image, and the evidence that a building stands under it."""

from dataclasses import dataclass, fields

import numpy as np
import shapely

from overflight.imagery.angles import Angles
from overflight.imagery.ground import Shapes
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.roofs.buildings.fitting import WALL_WEIGHT, Fit, fit_roofs
from overflight.roofs.buildings.rays import NO_DATA, OPEN, ROOF, Bytes, Flags, Floats
from overflight.roofs.buildings.rims import rims_of
from overflight.roofs.buildings.sight import TALLEST_M, Sight, sight_of

# What it takes to give a height.
_LEAST_VOTES = 3.5
_LEAST_SHARE = 0.27  # of the votes that nothing hides
_LEAST_RIM_CONTRAST = 0.14
_MOST_RELATIVE_SD = 0.3

_EDGE_SD_PX = 0.5
_RISE_SD = 0.12  # as a share of the roof's rise
_STRAY_SD = 0.7  # as a share of the height, if a single vote were behind it
_UNKNOWN_LEAN_SD = 0.1  # metres a metre


@dataclass(frozen=True)
class Heights:
    """A value for each outline. The three lengths are NaN together, where the image does not tell.

    Evidence runs from -1, for flat ground, through 0, where nothing can be known, to 1 for a building.
    """

    height_m: Floats  # of the ridge or the parapet
    height_sd_m: Floats  # one standard deviation
    eaves_m: Floats  # of the outline itself, which is what leans away from the footprint
    shadow_evidence: Floats
    wall_evidence: Floats
    building_evidence: Floats  # of both

    def columns(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def estimate_heights(
    pixels: Bytes,
    valid: Flags,
    resolution_m: float,
    outlines: Shapes,
    neighbours: Shapes,
    angles: Angles,
    tallest_m: float = TALLEST_M,
) -> Heights:
    """Measure roofs by their shadows and, off nadir, by their walls. The ground is taken to be level.

    Args:
        pixels: (rows, cols, bands), red, green and blue first, or grey.
        valid: (rows, cols), false for no-data.
        outlines: Polygons in pixels, x to the right and y down. They may overlap, and be a pixel or two off.
        neighbours: All the roofs in the window, `outlines` too if they are roofs. They hide the ground.
        angles: A shadow gives a height only with the sun's elevation. An unknown view is taken to be near nadir.
    """
    sight = sight_of(angles, resolution_m, tallest_m)
    columns = np.zeros((len(fields(Heights)), len(outlines)))
    columns[:3] = np.nan
    measurable = shapely.area(outlines) > 1
    if measurable.any() and (sight.shadow or sight.lean):
        colours = np.ascontiguousarray(pixels if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]])
        cover = np.where(valid, np.uint8(OPEN), np.uint8(NO_DATA))
        cover[(burn(neighbours[shapely.area(neighbours) > 0], whole(cover.shape)) > 0) & valid] = ROOF
        fit = fit_roofs(colours, cover, rims_of(outlines[measurable]), sight)
        columns[:, measurable] = *_lengths_m(fit, sight, angles), *_evidence(fit)
    return Heights(*columns.round(3))


def _lengths_m(fit: Fit, sight: Sight, angles: Angles) -> Floats:
    wall_votes = WALL_WEIGHT * fit.wall_for
    votes = np.maximum(fit.shadow_for + wall_votes, 1e-6)
    px_per_m = (fit.shadow_for * abs(sight.shadow - sight.lean) + wall_votes * abs(sight.lean)) / votes
    px_per_m = np.maximum(px_per_m, 1e-6)
    unknown_lean_px = _UNKNOWN_LEAN_SD / sight.resolution_m * fit.eaves_m * (angles.lean_per_m is None)
    errors_m = [
        fit.spread_m,
        np.hypot(_EDGE_SD_PX, unknown_lean_px) / px_per_m,
        _RISE_SD * (fit.height_m - fit.eaves_m),
        _STRAY_SD * fit.height_m / votes,
    ]
    sd_m = np.linalg.norm(errors_m, axis=0)
    known = (
        (angles.shadow_per_m is not None or bool(sight.lean))
        & (votes > np.maximum(_LEAST_VOTES, _LEAST_SHARE * (fit.shadow_open + WALL_WEIGHT * fit.wall_open)))
        & (fit.rim_contrast > _LEAST_RIM_CONTRAST)
        & (sd_m < _MOST_RELATIVE_SD * fit.height_m)
    )
    return np.where(known, [fit.height_m, sd_m, fit.eaves_m], np.nan)


def _evidence(fit: Fit) -> Floats:
    """Votes for, less votes against, as a share of all that an unhidden building would cast."""
    shadow, walls = fit.shadow_for - fit.shadow_against, fit.wall_for - fit.wall_against
    margins = np.array([shadow, walls, shadow + WALL_WEIGHT * walls])
    possible = [fit.shadow_all, fit.wall_all, fit.shadow_all + WALL_WEIGHT * fit.wall_all]
    return np.asarray(margins / np.maximum(possible, 1))
