"""Which trees stand where."""

import numpy as np
from scipy.spatial import KDTree

from overflight.scenes.forest.landscape import Landscape
from overflight.scenes.world.chance import noise
from overflight.scenes.world.trees import BEECH, BIRCH, LARCH, OAK, PINE, SNAG, SPRUCE, Tree

_SHARES = {OAK: 0.13, BEECH: 0.16, BIRCH: 0.14, PINE: 0.12, SPRUCE: 0.3, LARCH: 0.15}
_DEAD_SHARE = 0.015
# Trunks stand at least this share of the sum of their crowns' radii apart, so crowns meet and overlap.
_SPACING = 0.67


def plant_stands(rng: np.random.Generator, landscape: Landscape) -> list[Tree]:
    """Offer many seedlings, and keep each that finds room."""
    xy = landscape.scatter(rng, per_m2=0.25, clearance_m=3.4)
    openness = landscape.sample(landscape.openness, xy)
    xy = xy[rng.random(len(xy)) < np.clip(-4 * openness, 0.008, 1)]

    # Each species has ground that suits it, which makes stands that mix at their edges.
    suitability = np.array([landscape.sample(noise(rng, landscape.grid, 55, 25), xy) for _ in _SHARES]).T
    choices = np.argmax(1.5 * suitability + np.log(list(_SHARES.values())) + rng.gumbel(size=suitability.shape), axis=1)
    living = list(_SHARES)
    species = [SNAG if rng.random() < _DEAD_SHARE else living[choice] for choice in choices]
    maturity = landscape.sample(noise(rng, landscape.grid, 50, 25), xy)
    sizes = np.clip(np.exp(0.1 * maturity + rng.normal(0, 0.2, len(xy))), 0.55, 1.5)
    radii_m = sizes * [kind.radius_m for kind in species]
    heights_m = sizes**0.55 * [kind.height_m for kind in species] * rng.uniform(0.9, 1.1, len(xy))

    neighbours = KDTree(xy)
    widest_m = radii_m.max(initial=0)
    crowded = np.zeros(len(xy), bool)
    trees = []
    # Big trees tend to go first, or the small would leave no room for them.
    for seedling in np.argsort(-radii_m * rng.uniform(0.1, 1, len(xy)) ** 2):
        if not crowded[seedling]:
            place, radius_m = xy[seedling], float(radii_m[seedling])
            trees.append(Tree(species[seedling], complex(*place), radius_m, float(heights_m[seedling])))
            near = neighbours.query_ball_point(place, _SPACING * (radius_m + widest_m))
            crowded[near] |= np.hypot(*(xy[near] - place).T) < _SPACING * (radius_m + radii_m[near])
    return trees
