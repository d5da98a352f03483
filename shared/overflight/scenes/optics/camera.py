"""A photograph of a world from straight above or at a slant, rectified to the ground."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.sun import Sun
from overflight.scenes.optics.depth import LEAF_OFFSETS, DepthBuffer, look
from overflight.scenes.optics.light import skylight, sunlight
from overflight.scenes.optics.view import View
from overflight.scenes.viewpoint import NADIR, Viewpoint
from overflight.scenes.world import World
from overflight.scenes.world.chance import noise
from overflight.scenes.world.foliage import NOBODY, Clumps
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.mesh import Facets

_SAMPLES = 2
# Red, green and blue in linear light. Sun and sky add up to about white on level ground.
_SUN = (1.16, 1.1, 0.98)
_SKY = (0.16, 0.2, 0.28)
_HAZE = (0.009, 0.012, 0.018)
_BLUR_PX = 0.38
_NOISE = 1.5


@dataclass(frozen=True)
class Photograph:
    """(rows, cols, 3) pixels, and for each cell of a finer grid which tree is seen there, and how high up."""

    pixels: NDArray[np.uint8]
    fine_grid: Grid
    owners: NDArray[np.int32]
    heights_m: NDArray[np.float32]


def photograph(rng: np.random.Generator, world: World, sun: Sun, viewpoint: Viewpoint = NADIR) -> Photograph:
    grid = world.ground.grid
    fine = Grid(grid.size_px * _SAMPLES, grid.resolution_m / _SAMPLES)
    facets, clumps = world.mesh.facets(), world.foliage.clumps()
    lean = viewpoint.lean
    seen = look(View.rectified(fine, lean), facets, clumps)
    heights_m = np.maximum(seen.nearness_m, 0)
    direct = sunlight(fine, seen, lean, facets, clumps, sun)

    # What leans into the image stands outside it, so the view from above has to reach that far.
    reach_px = lean * float(heights_m.max()) / grid.resolution_m
    sides_px = (-reach_px.imag, reach_px.imag, reach_px.real, -reach_px.real)
    north, south, west, east = (_SAMPLES * max(round(side_px), 0) for side_px in sides_px)
    above = look(View.rectified(fine, 0).padded(north, south, west, east), facets, clumps) if lean else seen
    corner = north // _SAMPLES, west // _SAMPLES
    diffuse = skylight(grid, _halved(heights_m), lean, _halved(np.maximum(above.nearness_m, 0)), corner)

    gains = rng.normal(1, 0.07, len(LEAF_OFFSETS)).astype(np.float32)[seen.leaves]
    # Whether the generator moves on must not depend on the viewpoint, or the ground would weather differently.
    any_built = len(_built(above.parts[north:, west:][: fine.size_px, : fine.size_px], facets)) > 0
    _finish(rng if any_built else rng.spawn(1)[0], gains, seen, lean, facets, fine)
    colours = _colours(world.ground.weathered(rng), gains, seen, facets, clumps)

    # The exposure makes up for most of what a low sun takes away.
    exposure = (0.2 + 0.8 * sun.direction[2] / 0.8) ** -0.8
    bands = []
    for colour, sun_power, sky_power, haze in zip(colours, _SUN, _SKY, _HAZE, strict=True):
        # Squaring stands for the sRGB curve, and the root below undoes it.
        albedo = np.square(colour / 255)
        light = sun_power * _halved(albedo * direct) + sky_power * diffuse * _halved(albedo)
        bands.append(cv2.GaussianBlur(np.sqrt(exposure * light + haze), (0, 0), _BLUR_PX))
    picture = 255 * np.stack(bands, axis=-1)
    picture += _NOISE * rng.standard_normal(picture.shape, np.float32)

    owners = np.concatenate([np.full(1 + len(facets.corners), NOBODY, np.int32), clumps.owners])
    return Photograph(np.rint(picture.clip(0, 255)).astype(np.uint8), fine, owners[seen.parts], heights_m)


def _colours(
    ground: NDArray[np.float32], gains: NDArray[np.float32], seen: DepthBuffer, facets: Facets, clumps: Clumps
) -> Iterator[NDArray[np.float32]]:
    """The red, green and blue of each cell before it is lit."""
    bare = seen.parts == 0
    palettes = np.concatenate([np.zeros((1, 3)), facets.colours, clumps.colours], dtype=np.float32).T.copy()
    for band, palette in enumerate(palettes):
        yield _resized(ground[..., band], _SAMPLES) * bare + palette[seen.parts] * gains


def _built(parts: NDArray[np.int32], facets: Facets) -> NDArray[np.intp]:
    """The flat indices of the cells that show a facet."""
    return np.flatnonzero((parts > 0) & (parts <= len(facets.corners)))


def _finish(
    rng: np.random.Generator, gains: NDArray[np.float32], seen: DepthBuffer, lean: complex, facets: Facets, fine: Grid
) -> None:
    """Set the gain of the cells that show a facet to that of its ribs and grime."""
    cells = _built(seen.parts, facets)
    facet = seen.parts.take(cells) - 1
    edges = facets.corners[:, 1, :2] - facets.corners[:, 0, :2]
    lengths_m = np.maximum(np.linalg.norm(edges, axis=1), 1e-9)
    east, north = edges.T * (2 * math.pi * fine.resolution_m / lengths_m / facets.rib_spacing_m)
    # The patterns are read at each point's foot, so that they stay on the facet when it leans.
    heights_px = seen.nearness_m.take(cells) / fine.resolution_m
    row = cells // fine.size_px + np.rint(lean.imag * heights_px).astype(int)
    col = cells % fine.size_px - np.rint(lean.real * heights_px).astype(int)
    ribs = np.sin((east[facet] * col - north[facet] * row).astype(np.float32))
    grime = noise(rng, fine, 6, 0.35, 0.9)[row % fine.size_px, col % fine.size_px]
    gains.reshape(-1)[cells] = 1 + facets.ribs[facet] * ribs + facets.grime[facet] * grime


def _halved(cells: NDArray[np.floating]) -> NDArray[np.float32]:
    # Halving by linear interpolation is the mean of four cells.
    return _resized(cells, 1 / _SAMPLES)


def _resized(band: NDArray[np.floating], factor: float) -> NDArray[np.float32]:
    rows, cols = (round(length * factor) for length in band.shape)
    return np.asarray(cv2.resize(band, (cols, rows), interpolation=cv2.INTER_LINEAR), np.float32)
