"""Lawns, pools, sheds, beds, fences and hedges."""

import itertools

import numpy as np
import shapely

from overflight.scenes.town.roofs import METALS, SLATES, TILES, Roof, Wing, build, choose_finish
from overflight.scenes.town.works import Town
from overflight.scenes.world.chance import pick, scaled, varied
from overflight.scenes.world.frame import Frame, Rect, vertices
from overflight.scenes.world.mesh import Finish
from overflight.scenes.world.trees import scatter_mounds

PAVINGS = ((178, 174, 164), (164, 160, 154), (126, 124, 122), (180, 166, 144), (158, 136, 120))
GRASS = (106, 120, 80)
_LAWNS = (
    *[(GRASS, 0.55), ((94, 114, 74), 0.4), ((118, 126, 86), 0.75)] * 2,
    *[((134, 134, 90), 0.9), ((90, 112, 72), 0.25), ((150, 136, 104), 1.0)],
)
_SHRUB = (76, 102, 60)


def lay_lawn(town: Town, frame: Frame, area: shapely.Geometry) -> None:
    colour, wildness = pick(town.rng, _LAWNS)
    town.world.ground.fill(frame.place(area), varied(town.rng, colour, 0.04), wildness)


def stock_garden(town: Town, frame: Frame, garden: shapely.Geometry, back_m: float) -> None:
    """Fill free ground, in the frame's coordinates. Everything but plants goes behind `back_m`."""
    rng = town.rng
    spots = [place for place in town.scatter(garden, 0.05) if place.imag > back_m + 2]
    for make, chance, width_m, depth_m in (
        (_dig_pool, 0.17, rng.uniform(6, 9), rng.uniform(3.2, 4.4)),
        (_build_shed, 0.4, rng.uniform(3.4, 6), rng.uniform(3, 4)),
        (_dig_beds, 0.25, rng.uniform(4, 7), rng.uniform(3, 5)),
    ):
        if rng.random() < chance:
            for spot in spots:
                rect = Rect.around(spot, width_m, depth_m)
                if garden.contains(taken := shapely.box(*rect.grown(1.1))):
                    make(town, frame, rect)
                    garden = garden.difference(taken)
                    break
    for place in town.scatter(garden, rng.uniform(0.004, 0.024)):
        town.plant(frame.at(place).origin, rng.uniform(0.55, 1.45))
    borders = frame.place(garden.buffer(-0.5, 1).boundary)
    if not borders.is_empty:
        along = rng.random(4)[:, None] + rng.normal(0, 1.8 / borders.length, (4, int(borders.length / 35)))
        places = shapely.get_coordinates(shapely.line_interpolate_point(borders, along % 1, normalized=True))
        scatter_mounds(rng, town.world.foliage, places, 0.9, varied(rng, _SHRUB, 0.12))


def _dig_pool(town: Town, frame: Frame, rect: Rect) -> None:
    rng, ground = town.rng, town.world.ground
    rounding_m, water = pick(rng, (0.1, 0.1, 1.4)), varied(rng, (96, 166, 180))
    pool = frame.polygon(rect.grown(-rounding_m)).buffer(rounding_m, 4)
    ground.fill(pool.buffer(1, 3), varied(rng, (204, 196, 180), 0.03))
    ground.fill(pool, water)
    ground.fill(pool.buffer(-0.7), scaled(water, 0.91))
    town.treeless.append(pool)


def _build_shed(town: Town, frame: Frame, rect: Rect) -> None:
    finish = choose_finish(town.rng, METALS + SLATES + TILES[:3])
    build(town, frame, [Wing(rect)], Roof(finish, town.rng.uniform(2, 2.5), 0.35))


def _dig_beds(town: Town, frame: Frame, rect: Rect) -> None:
    town.world.ground.fill(frame.polygon(rect), varied(town.rng, (122, 102, 80)), 0.5)
    rows = [[(x, rect.front + 0.3), (x, rect.back - 0.3)] for x in np.arange(rect.left + 0.5, rect.right, 1.1)]
    town.world.ground.trace(frame.place(shapely.MultiLineString(rows)), varied(town.rng, _SHRUB))


def fence(town: Town, lines: shapely.Geometry) -> None:
    """Put a fence or a hedge along each line, in world coordinates."""
    rng = town.rng
    for line in shapely.get_parts(lines):
        if line.length < 1:
            continue
        if rng.random() < 0.36:
            xy = shapely.get_coordinates(line.segmentize(0.4))
            centres = np.concatenate([np.column_stack([xy, np.full(len(xy), height_m)]) for height_m in (0.5, 1.3)])
            colours = rng.normal(1, 0.06, (len(centres), 1)) * varied(rng, _SHRUB, 0.1)
            town.world.foliage.add(centres + rng.normal(0, 0.12, centres.shape), rng.uniform(0.5, 0.75), colours)
        else:
            boards, height_m = Finish(varied(rng, (146, 130, 112), 0.12)), rng.uniform(1, 1.7)
            for start, end in itertools.pairwise(vertices(line.simplify(0.1))):
                town.world.mesh.box(
                    Frame.between(start, end), Rect.around(0j, abs(end - start), 0.14), height_m, boards
                )
