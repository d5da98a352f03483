"""Buildings, each made of rectangular wings whose roofs run into each other."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.scenes.town.works import Building, Town
from overflight.scenes.world.chance import pick, scaled, varied
from overflight.scenes.world.frame import Frame, Rect, vertices
from overflight.scenes.world.mesh import Finish

TILES = tuple(
    Finish(colour, 0.05, 0.025, 0.9)
    for colour in ((168, 114, 90), (152, 100, 82), (178, 130, 104), (136, 96, 80), (120, 100, 88), (158, 140, 120))
)
SLATES = tuple(Finish(colour, 0.04) for colour in ((92, 94, 98), (108, 108, 110), (128, 126, 124), (152, 150, 146)))
METALS = tuple(
    Finish(colour, 0.018, 0.045, 1.25)
    for colour in ((186, 190, 192), (204, 204, 198), (128, 144, 158), (150, 152, 152), (110, 130, 118))
)
MEMBRANES = tuple(
    Finish(colour, 0.03, 0.008, 2.4) for colour in ((204, 202, 196), (168, 166, 160), (118, 118, 120), (160, 152, 138))
)
_WALL = Finish((206, 198, 182))
_GUTTER_M = 0.14
_SOLAR = Finish((50, 60, 82), 0.02, 0.14, 1.1)
_SKYLIGHT = Finish((176, 196, 210))


class Wing(NamedTuple):
    """A rectangle whose ridge runs along the frame's x axis, unless it is `crosswise`."""

    rect: Rect
    crosswise: bool = False


@dataclass(frozen=True)
class Roof:
    """`slope` is rise over run, and 0 for a flat roof behind a parapet."""

    finish: Finish
    eaves_m: float
    slope: float = 0.0
    hipped: bool = False


def choose_finish(rng: np.random.Generator, finishes: Sequence[Finish]) -> Finish:
    finish = pick(rng, finishes)
    return finish._replace(colour=varied(rng, finish.colour, 0.05))


def outline(wings: Sequence[Wing]) -> shapely.Polygon:
    return shapely.union_all([shapely.box(*wing.rect) for wing in wings]).simplify(0)


def build(town: Town, frame: Frame, wings: Sequence[Wing], roof: Roof) -> None:
    """Raise a building and record its truth. The first wing is the main one."""
    plan = outline(wings)
    if roof.slope:
        tops = [_pitched(town, frame, wing, roof, furnished=wing is wings[0]) for wing in wings]
    else:
        parapet_m = _flat(town, frame, wings, plan, roof)
        tops = [_corners(frame, wing.rect, parapet_m) for wing in wings]
    town.buildings.append(Building(frame.place(plan), tops))


def _corners(frame: Frame, rect: Rect, height_m: float) -> NDArray[np.float64]:
    return np.asarray(np.insert(shapely.get_coordinates(frame.polygon(rect)), 2, height_m, axis=1))


def _pitched(town: Town, frame: Frame, wing: Wing, roof: Roof, furnished: bool) -> NDArray[np.float64]:
    mesh, rect = town.world.mesh, wing.rect
    length_m, span_m = (rect.depth_m, rect.width_m) if wing.crosswise else (rect.width_m, rect.depth_m)
    frame = frame.at(rect.centre, 1j if wing.crosswise else 1)
    walls = Rect.around(0j, length_m, span_m)
    eaves = walls.grown(-_GUTTER_M)
    ridge = Rect.around(0j, max(length_m - span_m, 0) if roof.hipped else eaves.width_m, 0)
    ridge_m = roof.eaves_m + roof.slope * span_m / 2
    mesh.frustum(frame, walls, 0, walls, roof.eaves_m, _WALL, Finish(scaled(roof.finish.colour, 0.62)))
    mesh.frustum(frame, eaves, roof.eaves_m, ridge, ridge_m, roof.finish, roof.finish)
    capping = Finish(scaled(roof.finish.colour, 1.13))
    cap = Rect(ridge.left, -0.14, ridge.right, 0.14)
    mesh.frustum(frame, cap, ridge_m - 0.1, cap, ridge_m, capping, capping)
    if furnished and span_m > 5:
        _furnish(town, frame, roof, span_m / 2, max(ridge.right - 0.6, 0.22 * length_m))
    return np.concatenate([_corners(frame, walls, roof.eaves_m), _corners(frame, ridge, ridge_m)])


def _furnish(town: Town, frame: Frame, roof: Roof, run_m: float, reach_m: float) -> None:
    """Put solar panels, skylights and a chimney on a roof, within `reach_m` of its middle."""
    rng, mesh = town.rng, town.world.mesh
    south = frame if frame.heading.real > 0 else frame.at(0j, -1)

    def lay(side: Frame, left_m: float, right_m: float, low: float, high: float, finish: Finish) -> None:
        spots = ((left_m, low), (right_m, low), (right_m, high), (left_m, high))
        mesh.add(
            side, [(x, (up - 1) * run_m, roof.eaves_m + up * run_m * roof.slope + 0.08) for x, up in spots], finish
        )

    if rng.random() < 0.2:
        for low in (0.16, 0.52):
            lay(south, -reach_m, reach_m * rng.uniform(0.3, 1), low, low + 0.33, _SOLAR)
    elif run_m > 7:
        for side, x in itertools.product((south, south.at(0j, -1)), np.arange(2 - reach_m, reach_m - 2, 6)):
            lay(side, x, x + 1.1, 0.3, 0.8, Finish(scaled(_SKYLIGHT.colour, 1.12)))
    else:
        for x in rng.uniform(-reach_m, reach_m - 0.8, rng.integers(3)):
            lay(frame.at(0j, pick(rng, (1, -1))), x, x + 0.8, 0.45, 0.45 + 1 / run_m, pick(rng, (_SKYLIGHT, _SOLAR)))
    if run_m <= 7 and rng.random() < 0.65:
        chimney = Rect.around(complex(rng.uniform(-reach_m, reach_m), rng.uniform(-1, 1)), 0.6, 0.9)
        mesh.box(frame, chimney, roof.eaves_m + roof.slope * run_m + 0.6, Finish(varied(rng, (172, 152, 136), 0.15)))


def _flat(town: Town, frame: Frame, wings: Sequence[Wing], plan: shapely.Polygon, roof: Roof) -> float:
    rng, mesh = town.rng, town.world.mesh
    parapet_m = roof.eaves_m + (0.6 if plan.area > 200 else 0.25)
    coping = Finish(varied(rng, (196, 194, 188)))
    # The inside lies to the left of every edge, the courtyard's too.
    for ring in shapely.get_rings(shapely.orient_polygons(plan)):
        for start, end in itertools.pairwise(vertices(ring)):
            half_m = abs(end - start) / 2
            edge = Frame.between(frame.at(start).origin, frame.at(end).origin)
            mesh.box(edge, Rect(-half_m, 0, half_m, 0.35), parapet_m, coping)
    for rect, _ in wings:
        mesh.box(frame, rect, roof.eaves_m, roof.finish)
        deck = rect.grown(-2.4)
        if min(deck.width_m, deck.depth_m) <= 0:
            continue
        if deck.depth_m > 12 and rng.random() < 0.5:
            split_m = deck.left + rng.uniform(0.35, 0.6) * deck.width_m
            for y in np.arange(deck.front, deck.back - 1.7, 2.6):
                mesh.box(frame, Rect(deck.left, y, split_m, y + 1.7), roof.eaves_m + 0.25, _SOLAR)
            deck = deck._replace(left=split_m + 2.4)
        for _ in range(math.ceil(math.sqrt(rect.width_m * rect.depth_m) / 4)):
            place = complex(deck.left + rng.random() * deck.width_m, deck.front + rng.random() * deck.depth_m)
            unit = Rect.around(place, rng.uniform(0.7, 3), rng.uniform(0.7, 2))
            mesh.box(frame, unit, roof.eaves_m + rng.uniform(0.4, 1.4), Finish(varied(rng, (178, 180, 182), 0.15)))
    return parapet_m
