"""The direction of a scene's shadows, from its pixels alone."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from overflight.imagery.angles import Angles
from overflight.imagery.pixels import Patch, read
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tiling
from overflight.roofs.buildings.heights import estimate_heights
from overflight.roofs.edges import BRIGHTNESS, STRENGTH, UNSEEN, Bytes, Edges
from overflight.roofs.grouping import Grouping, group
from overflight.roofs.joining import join
from overflight.roofs.patches import beside, look_at
from overflight.roofs.picking import pick
from overflight.roofs.plane import Floats, Mask, length, sides, turned, unit
from overflight.roofs.settings import WORKING_RESOLUTION_M

_SAMPLES, _SAMPLE_PX = 9, 352
_ROOFS_A_SAMPLE = 15
_PLOT_M = 20.0  # each plot has one vote of each kind
_LEAST_VOTES = 12
_CLEAR = 4.0  # standard errors
_SURE_SCORE = 3.5
_DISTANCES_M = (-1.5, 0, 0.5, 1, 1.5, 2, 3, 4.5)  # the roof, four where a shadow may lie, three of ground


def with_estimated_sun(raster: Raster) -> Raster:
    """A `prepared` image with the sun's azimuth that a sample of its windows shows, if they agree on one."""
    grid = raster.grid(max(WORKING_RESOLUTION_M, raster.resolution_m))
    tiling = Tiling(grid.shape, _SAMPLE_PX)
    patches = [read(grid, tiling[n].core) for n in np.random.default_rng(0).permutation(len(tiling))[:_SAMPLES]]
    towards_deg = estimate_shadow_direction(((patch.pixels, patch.valid) for patch in patches), grid.resolution_m)
    if towards_deg is None:
        return raster
    angles = raster.angles.completed_by(Angles(sun_azimuth_deg=(towards_deg + 180) % 360))
    if angles.shadow_per_m:
        angles = _sharpened(angles, patches, grid.resolution_m)
    return raster.model_copy(update={"angles": angles})


def _sharpened(angles: Angles, patches: list[Patch], resolution_m: float) -> Angles:
    """Heights need the azimuth within a few degrees. The right one lets the clearest roofs' shadows fit best."""
    clearest = []
    for patch in patches:
        grouping = group(patch.pixels, patch.valid, resolution_m, angles)
        outlines, scores = pick(grouping, join(grouping), patch.pixels, patch.valid)
        clearest.append((patch, outlines[np.argsort(-scores, kind="stable")[:_ROOFS_A_SAMPLE]], outlines))

    def fit(turned: Angles) -> float:
        found = (estimate_heights(p.pixels, p.valid, resolution_m, own, others, turned) for p, own, others in clearest)
        return sum(float(each.shadow_evidence.sum()) for each in found)

    for turns_deg in ((0, -15, 15, -30, 30, -45, 45, -60, 60), (0, -4, 4, -8, 8)):
        azimuths_deg = [((angles.sun_azimuth_deg or 0) + turn) % 360 for turn in turns_deg]
        angles = max((angles.model_copy(update={"sun_azimuth_deg": each}) for each in azimuths_deg), key=fit)
    return angles


def estimate_shadow_direction(windows: Iterable[tuple[Bytes, Mask]], resolution_m: float) -> float | None:
    """The azimuth towards which shadows fall, clockwise from up, or None. The sun's azimuth is 180° from it.

    `windows` are the pixels and the valid mask of a few places in one scene. Off nadir, this is the direction from a
    roof as the image shows it to its shadow, so it takes in the lean.
    """
    slopes, roofs = [np.zeros((0, 2))], [np.zeros((0, 2))]
    for pixels, valid in windows:
        grouping = group(pixels, valid, resolution_m)
        slopes.append(_slope_votes(grouping.edges))
        roofs.append(_roof_votes(grouping))
    by_slopes, by_roofs = _verdict(np.concatenate(slopes)), _verdict(np.concatenate(roofs))
    if length(by_slopes) < _CLEAR:
        return None
    # Bright flat roofs fall into shadow more steeply than the shadow ends, which turns the slopes' verdict round.
    x, y = -by_slopes if by_roofs @ unit(by_slopes) < -_CLEAR else by_slopes
    return math.degrees(math.atan2(x, -y)) % 360


def _verdict(votes: Floats) -> Floats:
    """The mean vote, in standard errors."""
    if len(votes) < _LEAST_VOTES:
        return np.zeros(2)
    return np.asarray(votes.mean(axis=0) / math.sqrt((votes.var(axis=0).mean() + 1e-3) / len(votes)))


def _slope_votes(edges: Edges) -> Floats:
    """Going away from the sun, crowns and pitched roofs darken gently, and then their shadows end at a stroke."""
    side_px = max(1, round(_PLOT_M / edges.resolution_m))
    rows, cols = (n // side_px for n in edges.heading.shape)
    brightness = np.ascontiguousarray(edges.planes[..., BRIGHTNESS])
    slope = np.stack([cv2.Sobel(brightness, cv2.CV_64F, dx, 1 - dx) for dx in (1, 0)], axis=-1, dtype=np.float64)
    # Compression leaves a dark fringe along no data.
    weight = length(slope) * cv2.erode((edges.planes[..., STRENGTH] != UNSEEN).astype(np.uint8), np.ones((15, 15)))
    steep = (slope * weight[..., None])[: rows * side_px, : cols * side_px]
    votes = steep.reshape(rows, side_px, cols, side_px, 2).sum(axis=(1, 3)).reshape(-1, 2)
    votes = votes[votes.any(axis=1)]
    return np.asarray(votes / (length(votes)[:, None] + np.median(length(votes)))) if len(votes) else votes


def _roof_votes(grouping: Grouping) -> Floats:
    """The best candidate of each plot votes for the sides that have a dark band between the roof and the ground."""
    order = np.argsort(-grouping.scores, kind="stable")[: np.count_nonzero(grouping.scores > _SURE_SCORE)]
    corners = grouping.parallelograms.corners[order]
    plots = corners.mean(axis=1) * grouping.edges.resolution_m // _PLOT_M
    corners = corners[np.unique(plots, axis=0, return_index=True)[1]]
    looks = look_at(
        grouping.edges, corners, [side for out_m in _DISTANCES_M for side in beside([out_m], 6, (0.2, 0.8))]
    )
    flanks = looks.mean[:, BRIGHTNESS].reshape(len(_DISTANCES_M), 4, len(corners))
    depth = np.clip(np.minimum(flanks[0], flanks[5:].max(axis=0)) - flanks[1:5].min(axis=0), 0, 1.5)
    votes = -(turned(unit(sides(corners))) * depth.T[..., None]).sum(axis=1)
    return np.asarray(votes / (length(votes)[:, None] + 0.5))
