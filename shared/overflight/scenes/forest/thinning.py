"""Opening a stand until its crowns cover a given share of the ground."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.errors import InputError
from overflight.scenes.forest.landscape import Landscape
from overflight.scenes.world.chance import noise
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.trees import Tree

_CELL_M = 0.4
_SUBPIXEL_BITS = 4
# A ragged crown's outline holds as much ground as a disc of this share of its radius.
_FULLNESS = 0.85
_TOLERANCE = 0.05


def check_cover(cover: float, trees: Sequence[Tree], image: Grid) -> None:
    """Refuse a cover that no thinning of these trees comes near."""
    if not 0 < cover <= 1:
        raise InputError(f"A forest's cover is a share of the image, above 0 and at most 1, but it is {cover}.")
    most = np.mean(_first_over(trees, _cells(image)) < len(trees))
    if cover > most + _TOLERANCE:
        raise InputError(
            f"This forest cannot be thinned to a cover of {cover}: all its crowns cover {most:.2f} of the image. "
            "Ask for less, or for another seed."
        )


def thin(rng: np.random.Generator, trees: Sequence[Tree], landscape: Landscape, plot: Grid, cover: float) -> list[Tree]:
    """Fell trees all over the landscape until those that are left cover this share of the plot in its middle."""
    xy = np.array([tree.position for tree in trees], complex).view(float).reshape(-1, 2)
    # Neighbours tend to share a fate, which leaves clumps; each tree's own luck leaves singles between them.
    luck = landscape.sample(noise(rng, landscape.grid, 20, 10), xy) + rng.normal(0, 0.8, len(xy))
    # The plot's tallest tree of each species is the last to go, so that the stand stays mixed.
    inside = np.flatnonzero(abs(xy).max(axis=1) < plot.half_m).tolist()
    tallest = {trees[number].species: number for number in sorted(inside, key=lambda number: trees[number].height_m)}
    luck[list(tallest.values())] = np.inf

    ranked = [trees[number] for number in np.argsort(-luck, kind="stable")]
    first = _first_over(ranked, _cells(plot))
    covers = np.cumsum(np.bincount(first.ravel() + 1, minlength=len(trees) + 1))[: len(trees) + 1] / first.size
    return ranked[: np.argmin(abs(covers - cover))]


def grassed(landscape: Landscape, trees: Sequence[Tree]) -> Landscape:
    """Let the glades spread over the ground that these trees leave open."""
    is_open = _first_over(trees, landscape.grid) == len(trees)
    clearance_m = cv2.distanceTransform(is_open.astype(np.uint8), cv2.DIST_L2, 3) * landscape.grid.resolution_m
    return replace(landscape, openness=np.maximum(landscape.openness, 0.2 * np.minimum(clearance_m, 3) - 0.5))


def _cells(plot: Grid) -> Grid:
    size_px = round(2 * plot.half_m / _CELL_M)
    return Grid(size_px, 2 * plot.half_m / size_px)


def _first_over(trees: Sequence[Tree], grid: Grid) -> NDArray[np.int32]:
    """In each cell the number of the first tree whose crown is over it, or else the count of the trees."""
    first = np.full((grid.size_px,) * 2, len(trees), np.int32)
    xy = np.array([tree.position for tree in trees], complex).view(float).reshape(-1, 2)
    centres = np.rint(grid.to_pixels(xy) * 2**_SUBPIXEL_BITS).astype(int).tolist()
    for number in reversed(range(len(trees))):
        radius = round(_FULLNESS * trees[number].radius_m / grid.resolution_m * 2**_SUBPIXEL_BITS)
        cv2.circle(first, centres[number], radius, (number,), cv2.FILLED, cv2.LINE_8, _SUBPIXEL_BITS)
    return first
