"""A town while it is being built."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.scenes.world import World
from overflight.scenes.world.chance import pick
from overflight.scenes.world.trees import BEECH, BIRCH, COPPER_BEECH, OAK, PINE, SPRUCE, Species, Tree

_GARDEN_SPECIES = (OAK, BEECH, BIRCH, PINE, SPRUCE) * 4 + (OAK, OAK, BEECH, COPPER_BEECH)
# A crown may reach this share of its radius over a roof: enough to fray an edge, never enough to hide a building.
_OVERHANG = 0.2


class Building(NamedTuple):
    footprint: shapely.Polygon
    # For each wing, (n, 3) east, north and up: points whose convex hull is its roof.
    tops: list[NDArray[np.float64]]

    @property
    def height_m(self) -> float:
        return max(float(top[:, 2].max()) for top in self.tops)


@dataclass
class Town:
    """Trees wait in `saplings` until it is known where the buildings and the `treeless` areas are."""

    rng: np.random.Generator
    world: World
    buildings: list[Building] = field(default_factory=list)
    treeless: list[shapely.Polygon] = field(default_factory=list)
    saplings: list[Tree] = field(default_factory=list)

    def plant(self, position: complex, size: float, species: Species | None = None) -> None:
        """Ask for a tree `size` times as wide as is usual for its species."""
        species = species or pick(self.rng, _GARDEN_SPECIES)
        self.saplings.append(Tree(species, position, size * species.radius_m, 0.62 * size * species.height_m))

    def grow_trees(self) -> None:
        obstacles = shapely.STRtree([building.footprint for building in self.buildings] + self.treeless)
        for tree in self.saplings:
            trunk = shapely.Point(tree.position.real, tree.position.imag)
            if not len(obstacles.query(trunk, "dwithin", (1 - _OVERHANG) * tree.radius_m)):
                tree.grow(self.rng, self.world.foliage)

    def scatter(self, area: shapely.Geometry, per_m2: float) -> list[complex]:
        """Random places within an area."""
        if area.is_empty:
            return []
        west, south, east, north = area.bounds
        count = self.rng.poisson(per_m2 * (east - west) * (north - south))
        xy = self.rng.uniform((west, south), (east, north), (count, 2))
        return [complex(x, y) for x, y in xy[shapely.contains_xy(area, xy)]]
