"""A photograph of a world from straight above."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.scenes.optics.depth import LEAF_OFFSETS, DepthBuffer, look
from overflight.scenes.optics.light import skylight, sunlight
from overflight.scenes.optics.view import View
from overflight.scenes.sun import Sun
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
    """(rows, cols, 3) pixels, and on a finer grid the number of the tree that is seen in each cell."""

    pixels: NDArray[np.uint8]
    fine_grid: Grid
    owners: NDArray[np.int32]


def photograph(rng: np.random.Generator, world: World, sun: Sun) -> Photograph:
    grid = world.ground.grid
    fine = Grid(grid.size_px * _SAMPLES, grid.resolution_m / _SAMPLES)
    facets, clumps = world.mesh.facets(), world.foliage.clumps()
    seen = look(View.covering(fine, 0, (0, 0, 1)), facets, clumps)
    direct = sunlight(fine, seen, facets, clumps, sun)
    diffuse = skylight(grid, _resized(np.maximum(seen.nearness_m, 0), grid))

    # The exposure makes up for most of what a low sun takes away.
    exposure = (0.2 + 0.8 * sun.direction[2] / 0.8) ** -0.8
    bands = []
    for colour, sun_power, sky_power, haze in zip(
        _colours(rng, world, seen, facets, clumps, fine), _SUN, _SKY, _HAZE, strict=True
    ):
        # Squaring stands for the sRGB curve, and the root below undoes it.
        albedo = np.square(colour / 255)
        light = sun_power * _resized(albedo * direct, grid) + sky_power * diffuse * _resized(albedo, grid)
        bands.append(cv2.GaussianBlur(np.sqrt(exposure * light + haze), (0, 0), _BLUR_PX))
    picture = 255 * np.stack(bands, axis=-1)
    picture += _NOISE * rng.standard_normal(picture.shape, np.float32)

    owners = np.concatenate([np.full(1 + len(facets.corners), NOBODY, np.int32), clumps.owners])
    return Photograph(np.rint(picture.clip(0, 255)).astype(np.uint8), fine, owners[seen.parts])


def _colours(
    rng: np.random.Generator, world: World, seen: DepthBuffer, facets: Facets, clumps: Clumps, fine: Grid
) -> Iterator[NDArray[np.float32]]:
    """The red, green and blue of each cell before it is lit."""
    gains = rng.normal(1, 0.07, len(LEAF_OFFSETS)).astype(np.float32)[seen.leaves]
    built = np.flatnonzero((seen.parts > 0) & (seen.parts <= len(facets.corners)))
    if len(built):
        gains.reshape(-1)[built] = _finish(rng, facets, seen.parts.take(built) - 1, built, fine)
    ground, bare = world.ground.weathered(rng), seen.parts == 0
    palettes = np.concatenate([np.zeros((1, 3)), facets.colours, clumps.colours], dtype=np.float32).T.copy()
    for band, palette in enumerate(palettes):
        yield _resized(ground[..., band], fine) * bare + palette[seen.parts] * gains


def _finish(
    rng: np.random.Generator, facets: Facets, facet: NDArray[np.int32], cells: NDArray[np.intp], fine: Grid
) -> NDArray[np.float64]:
    """The gain that ribs and grime put on the given cells."""
    edges = facets.corners[:, 1, :2] - facets.corners[:, 0, :2]
    lengths_m = np.maximum(np.linalg.norm(edges, axis=1), 1e-9)
    east, north = edges.T * (2 * math.pi * fine.resolution_m / lengths_m / facets.rib_spacing_m)
    row, col = np.divmod(cells, fine.size_px)
    ribs = np.sin((east[facet] * col - north[facet] * row).astype(np.float32))
    grime = noise(rng, fine, 6, 0.35, 0.9).take(cells)
    return np.asarray(1 + facets.ribs[facet] * ribs + facets.grime[facet] * grime)


def _resized(band: NDArray[np.floating], grid: Grid) -> NDArray[np.float32]:
    # Halving by linear interpolation is the mean of four cells.
    return np.asarray(cv2.resize(band, (grid.size_px, grid.size_px), interpolation=cv2.INTER_LINEAR), np.float32)
