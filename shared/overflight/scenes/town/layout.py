"""From streets to blocks, and from blocks to lots."""

import itertools
from collections.abc import Callable

import numpy as np
import shapely

from overflight.scenes.town.estates import build_flats, build_halls, lay_park
from overflight.scenes.town.gardens import GRASS, fence
from overflight.scenes.town.houses import FOOTWAY_M, build_house, build_terrace
from overflight.scenes.town.network import plan_streets
from overflight.scenes.town.streets import ASPHALT, pave_streets
from overflight.scenes.town.works import Town
from overflight.scenes.world import World
from overflight.scenes.world.chance import pick, varied
from overflight.scenes.world.frame import Frame, frames_along
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.ground import Ground
from overflight.scenes.world.trees import BEECH, BIRCH, OAK

# What stands this far outside the image still throws its shadow into it.
_MARGIN_M = 12
# Blocks are planned well past the edge, so that those in the image have their true shape.
_PLANNED_MARGIN_M = 80
_CORNER_M = 5


def build_town(rng: np.random.Generator, grid: Grid) -> Town:
    town = Town(rng, World(Ground(grid, ASPHALT)))
    streets = plan_streets(rng, 1.42 * grid.half_m + _MARGIN_M)
    pave_streets(town, streets)
    roads = shapely.union_all([street.roadway() for street in streets])
    islands = shapely.get_parts(grid.square(_PLANNED_MARGIN_M).difference(roads))
    islands = shapely.get_parts(shapely.buffer(shapely.buffer(islands, -_CORNER_M), _CORNER_M, quad_segs=5))
    islands = islands[shapely.intersects(islands, grid.square(_MARGIN_M))]

    # Uses are dealt like cards from the centre outwards, so that a few blocks already show most of them.
    deck = [_build_houses] * 3 + [_build_terraces, build_halls] * 2 + [build_flats, lay_park]
    uses = itertools.chain.from_iterable((deck[card] for card in rng.permutation(len(deck))) for _ in islands)
    distances_m = shapely.distance(islands, shapely.Point(0, 0))
    for number in np.argsort(distances_m):
        for block in _lay_footway(town, islands[number]):
            # Homes at the centre give even the smallest image some buildings, and only homes fit round a close.
            homes_only = distances_m[number] < 12 or block.area < 0.88 * block.convex_hull.area
            use = _build_houses if homes_only else next(uses)
            use(town, block)
    town.grow_trees()
    return town


def _lay_footway(town: Town, island: shapely.Polygon) -> list[shapely.Polygon]:
    """Lay the kerb, verge and pavement round an island between streets, and return the blocks within."""
    rng, ground = town.rng, town.world.ground
    concrete = varied(rng, (172, 168, 160), 0.03)
    ground.fill(island.buffer(0.3), (88, 88, 86))
    ground.fill(island, concrete)
    if rng.random() < 0.7:
        ground.fill(island.buffer(-0.55), GRASS, 0.9)
        ground.fill(island.buffer(-1.9), concrete)
    species, share = pick(rng, (OAK, BEECH, BEECH, BIRCH)), pick(rng, (0.08, 0.3, 0.7))
    nearby = ground.grid.square(_MARGIN_M)
    for frame in frames_along(shapely.orient_polygons(island).exterior, 12):
        if rng.random() < share and shapely.contains_xy(nearby, frame.origin.real, frame.origin.imag):
            town.plant(frame.at(1.1j).origin, rng.uniform(0.75, 1.2), species)
    inner = shapely.orient_polygons(shapely.get_parts(island.buffer(-FOOTWAY_M)))
    for block in inner:
        ground.fill(block, GRASS, 0.8)
    return [block for block in inner if block.area > 200]


def _build_houses(town: Town, block: shapely.Polygon) -> None:
    _build_lots(town, block, town.rng.uniform(16, 20), build_house)


def _build_terraces(town: Town, block: shapely.Polygon) -> None:
    _build_lots(town, block, 36, build_terrace)


def _build_lots(
    town: Town, block: shapely.Polygon, frontage_m: float, build: Callable[[Town, Frame, shapely.Polygon], None]
) -> None:
    """Give each of a ring of homes the ground that is nearest to it, and turn it to face its street."""
    rings = shapely.get_rings(shapely.get_parts(block.buffer(-10)))
    homes = [frame.origin for ring in rings for frame in frames_along(ring, frontage_m)]
    if len(homes) < 2:
        lay_park(town, block)
        return
    sites = shapely.points([(home.real, home.imag) for home in homes])
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=block, ordered=True))
    nearby, edge = town.world.ground.grid.square(_MARGIN_M), block.exterior
    for site, lot in zip(sites, shapely.intersection(cells, block), strict=True):
        if lot.intersects(nearby):
            along_m = (edge.project(site) + np.array([-2, 2])) % edge.length
            start, end = shapely.get_coordinates(shapely.line_interpolate_point(edge, along_m))
            frame = Frame.between(complex(*start), complex(*end))
            build(town, frame, frame.localise(lot))
    borders = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=block, only_edges=True)
    fence(town, borders.intersection(block.buffer(-3).intersection(nearby)))
