"""The forest beyond the landscape, which is never seen but throws its shadows into the image when the sun is low."""

import numpy as np
import shapely

from overflight.imagery.sun import Sun
from overflight.scenes.forest.landscape import Landscape, draw_landscape
from overflight.scenes.forest.stands import plant_stands
from overflight.scenes.forest.thinning import thin
from overflight.scenes.world.foliage import Foliage
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.trees import Tree

# The tallest tree's shadow, with the sun 17° high.
_REACH_M = 75


def plant_surroundings(rng: np.random.Generator, image: Grid, landscape: Landscape, cover: float | None) -> list[Tree]:
    """Trees whose crowns lie wholly outside the landscape."""
    wider = draw_landscape(rng, image, _REACH_M)
    trees = plant_stands(rng, wider)
    if cover is not None:
        trees = thin(rng, trees, wider, wider.grid, cover)
    edge_m = landscape.grid.half_m
    return [tree for tree in trees if max(abs(tree.position.real), abs(tree.position.imag)) > edge_m + tree.radius_m]


def grow_shading(seed: int, trees: list[Tree], foliage: Foliage, landscape: Landscape, sun: Sun) -> None:
    """Grow only the trees whose shadows reach the landscape. Each has its own generator, and so one shape all day."""
    east, north, up = sun.direction
    feet = np.array([tree.position for tree in trees], complex)
    tips = feet - np.array([tree.height_m for tree in trees]) * complex(east, north) / up
    shadows = shapely.linestrings(np.column_stack([feet, tips]).view(float).reshape(-1, 2, 2))
    for number in np.flatnonzero(shapely.intersects(shadows, landscape.grid.square())).tolist():
        trees[number].grow(np.random.default_rng([seed, 4, number]), foliage)
