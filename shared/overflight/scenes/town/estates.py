"""Uses that take a whole block: halls, flats and parks."""

import numpy as np
import shapely

from overflight.scenes.town.cars import lay_car_park, park_lorry
from overflight.scenes.town.gardens import GRASS, PAVINGS
from overflight.scenes.town.network import long_axis
from overflight.scenes.town.roofs import MEMBRANES, METALS, SLATES, TILES, Roof, Wing, build, choose_finish, outline
from overflight.scenes.town.streets import ASPHALT
from overflight.scenes.town.works import Town
from overflight.scenes.world.chance import pick, scaled, varied
from overflight.scenes.world.frame import Frame, Rect, frames_along


def build_halls(town: Town, block: shapely.Polygon) -> None:
    rng, ground = town.rng, town.world.ground
    frame, length_m, _ = long_axis(block)
    yard = frame.localise(block).buffer(-6).buffer(3)
    asphalt = varied(rng, scaled(ASPHALT, 0.95))
    ground.fill(frame.place(yard), asphalt, 0.02)
    for gate in frames_along(block.exterior, 110):
        ground.fill(gate.polygon(Rect(-3, -3.6, 3, 6)), asphalt)
        town.treeless.append(gate.polygon(Rect(-2, -3.6, 2, 6)))
    for share in (-0.24, 0.26) if length_m > 100 else (-0.14,):
        rect = _fit(yard.buffer(-2), share * length_m, rng.uniform(34, 54), rng.uniform(24, 38))
        if rect is None:
            continue
        apron = rect.grown(2)._replace(front=rect.front - 6)
        ground.fill(frame.place(shapely.box(*apron).intersection(yard)), varied(rng, PAVINGS[1]), 0.05)
        if yard.contains(shapely.box(*apron)):
            park_lorry(town, frame.at(complex(rect.centre.real, rect.front - 3.5)))
        if rng.random() < 0.45:
            build(town, frame, [Wing(rect)], Roof(choose_finish(rng, METALS), rng.uniform(5.5, 8), 0.2))
        else:
            notch_m = rect.left + rng.uniform(0.55, 0.75) * rect.width_m
            wings = [Wing(rect._replace(right=notch_m)), Wing(rect._replace(left=notch_m, back=rect.back - 7))]
            build(town, frame, pick(rng, (wings, [Wing(rect)])), Roof(choose_finish(rng, MEMBRANES), rng.uniform(6, 9)))
        yard = yard.difference(shapely.box(*apron.grown(2)))
    lay_car_park(town, frame, yard)


def build_flats(town: Town, block: shapely.Polygon) -> None:
    """Blocks of flats round a courtyard, closed or open on one or two sides."""
    rng, ground = town.rng, town.world.ground
    frame, length_m, _ = long_axis(block)
    garden = frame.localise(block)
    count = max(1, int(length_m / 48))
    for x in (np.arange(count) + 0.5) * length_m / count - length_m / 2:
        rect = _fit(garden.buffer(-3), x, rng.uniform(36, 44), rng.uniform(36, 46))
        if rect is None:
            continue
        span_m = min(10.5, 0.3 * min(rect.width_m, rect.depth_m))
        wings = [
            Wing(rect._replace(back=rect.front + span_m)),
            Wing(rect._replace(right=rect.left + span_m), crosswise=True),
            Wing(rect._replace(left=rect.right - span_m), crosswise=True),
            Wing(rect._replace(front=rect.back - span_m)),
        ][: pick(rng, (2, 3, 4, 4))]
        eaves_m = rng.uniform(8, 13)
        pitched = Roof(choose_finish(rng, TILES + SLATES), eaves_m, 0.55, hipped=True)
        build(town, frame, wings, pick(rng, (pitched, Roof(choose_finish(rng, MEMBRANES), eaves_m))))
        paths = outline(wings).buffer(2, join_style="mitre").union(shapely.box(x - 0.8, -99, x + 0.8, 99))
        ground.fill(frame.place(paths.intersection(garden)), varied(rng, PAVINGS[0]), 0.05)
        garden = garden.difference(shapely.box(*rect.grown(2)))
        town.plant(frame.at(rect.centre).origin, 0.9)
    _, front_m, _, _ = garden.bounds
    parking = garden.buffer(-1).intersection(shapely.box(-0.4 * length_m, front_m, 0.4 * length_m, front_m + 16))
    parking = parking.buffer(-5).buffer(5, join_style="mitre")
    ground.fill(frame.place(parking), varied(rng, ASPHALT))
    lay_car_park(town, frame, parking)
    for place in town.scatter(garden.difference(parking), 0.009):
        town.plant(frame.at(place).origin, rng.uniform(0.7, 1.3))


def lay_park(town: Town, block: shapely.Polygon) -> None:
    rng, ground = town.rng, town.world.ground
    frame, length_m, width_m = long_axis(block)
    ground.fill(block, varied(rng, GRASS, 0.04), 0.7)
    loop = block.buffer(-0.36 * width_m).buffer(0.2 * width_m).boundary
    spokes = [
        shapely.shortest_line(shapely.Point(gate.origin.real, gate.origin.imag), loop)
        for gate in frames_along(block.exterior, 70)
    ]
    paths = shapely.union_all([loop, *spokes]).buffer(2.4).buffer(-1.5)
    ground.fill(paths, (188, 174, 148), 0.15)
    court = Rect.around(complex(0.12 * length_m), 32, 17)
    if block.buffer(-11).contains(frame.polygon(court)):
        _lay_tennis_court(town, frame.at(court.centre))
    for place in town.scatter(block.difference(paths), 0.0022):
        for offset in rng.normal(0, 4.5, (rng.integers(1, 6), 2)):
            if shapely.contains_xy(block, place.real + offset[0], place.imag + offset[1]):
                town.plant(place + complex(*offset), rng.uniform(0.8, 1.5))


def _lay_tennis_court(town: Town, frame: Frame) -> None:
    """As square and as plain as a roof, but with no shadow."""
    ground, surround = town.world.ground, frame.polygon(Rect.around(0j, 32, 17))
    ground.fill(surround, pick(town.rng, ((172, 108, 82), (88, 126, 112))), 0.03)
    for length_m, width_m in ((23.8, 11), (23.8, 8.2), (12.8, 8.2), (12.8, 0), (0, 12)):
        ground.trace(frame.polygon(Rect.around(0j, length_m, width_m)).exterior, (206, 200, 192))
    town.treeless.append(surround)


def _fit(room: shapely.Geometry, x: float, width_m: float, depth_m: float) -> Rect | None:
    """The largest of some rectangles of these proportions, near `x` on the axis, that lies within the room."""
    for scale in (1, 0.88, 0.76, 0.64, 0.52):
        for shift in (4j, 0, -6j, 8j, 5, -5):
            rect = Rect.around(x + shift, scale * width_m, scale * depth_m)
            if room.contains(shapely.box(*rect)):
                return rect
    return None
