"""Asphalt, markings and traffic."""

import numpy as np
import shapely

from overflight.scenes.town.cars import park_car
from overflight.scenes.town.network import Street
from overflight.scenes.town.works import Town
from overflight.scenes.world.chance import pick, ramp, scaled, varied
from overflight.scenes.world.frame import Frame, Rect, frames_along

ASPHALT = (116, 116, 114)
ROAD_PAINT = (190, 190, 184)


def pave_streets(town: Town, streets: list[Street]) -> None:
    rng, ground = town.rng, town.world.ground
    roadways = [street.roadway() for street in streets]
    # Avenues come first in the plan, and are laid last so that their asphalt runs through the junctions.
    for street, roadway in zip(streets[::-1], roadways[::-1], strict=True):
        asphalt = varied(rng, scaled(ASPHALT, 0.9 if street.is_avenue else 1.05), 0.05)
        ground.fill(roadway, asphalt)
        for frame in frames_along(street.line, 16):
            if rng.random() < 0.22:
                patch = Rect.around(1j * rng.uniform(-2, 2), rng.uniform(1.5, 9), rng.uniform(0.8, 2.2))
                ground.fill(frame.polygon(patch), varied(rng, scaled(asphalt, 0.92), 0.05))
    lanes = shapely.multilinestrings([street.line for street in streets])
    ground.wash(0.13 * ramp(abs(ground.distance_m(lanes) - 1.7), 1.2, 0), (70, 70, 72))

    index = shapely.STRtree(roadways)
    for number, street in enumerate(streets):
        others = [roadways[other] for other in index.query(roadways[number], "intersects") if other != number]
        between_junctions = street.line.difference(shapely.union_all(others).buffer(4.5))
        for stretch in shapely.get_parts(between_junctions.intersection(ground.grid.square(10))):
            if stretch.length > 12:
                _mark(town, Street(stretch, street.width_m))
                _add_traffic(town, Street(stretch, street.width_m))


def _mark(town: Town, street: Street) -> None:
    ground, half_m = town.world.ground, street.width_m / 2
    frames = frames_along(street.line, 6)
    if street.is_avenue or town.rng.random() < 0.4:
        dash = shapely.LineString([(-1.2, 0), (1.2, 0)])
        for frame in frames[1:-1]:
            ground.trace(frame.place(dash), scaled(ROAD_PAINT, 0.92))
    if street.is_avenue:
        for side in (-1, 1):
            ground.trace(street.line.offset_curve(side * (half_m - 2.1)), scaled(ROAD_PAINT, 0.78))
    if town.rng.random() < (0.7 if street.is_avenue else 0.2):
        _zebra(town, frames[0].at(-3), half_m)


def _zebra(town: Town, frame: Frame, half_m: float) -> None:
    stripes = [[(-1.5, y), (1.5, y)] for y in np.arange(0.9 - half_m, half_m - 0.5, 1.1)]
    town.world.ground.trace(frame.place(shapely.MultiLineString(stripes)), scaled(ROAD_PAINT, 1.2))


def _add_traffic(town: Town, street: Street) -> None:
    rng = town.rng
    for frame in frames_along(street.line, 6.2)[1:-1]:
        kerbside = frame.at(rng.uniform(-0.5, 0.5), pick(rng, (1, -1)))
        if rng.random() < 0.3:
            park_car(town, kerbside.at(-1j * (street.width_m / 2 - 1.1)))
        elif rng.random() < (0.25 if street.is_avenue else 0.04):
            park_car(town, kerbside.at(-1.6j))
