"""Cars, lorries and car parks."""

import cmath

import numpy as np
import shapely

from overflight.scenes.town.works import Town
from overflight.scenes.world.chance import pick, varied
from overflight.scenes.world.frame import Frame, Rect
from overflight.scenes.world.mesh import Finish

_PAINTS = (
    *[(232, 232, 230), (176, 180, 184), (48, 50, 54), (104, 108, 114)] * 3,
    *[(164, 48, 44), (52, 78, 132), (122, 150, 176), (176, 160, 128), (120, 40, 44)],
)
_GLASS = Finish((50, 60, 70))
_BAY_M = 2.6


def park_car(town: Town, frame: Frame) -> None:
    """A car that heads along the frame."""
    rng, mesh = town.rng, town.world.mesh
    frame = frame.at(0j, cmath.rect(1, rng.normal(0, 0.025)))
    paint, half_m, boot_m = Finish(varied(rng, pick(rng, _PAINTS), 0.04)), rng.uniform(2, 2.4), pick(rng, (0.2, 0.7))
    body = Rect(-half_m, -0.9, half_m, 0.9)
    mesh.frustum(frame, body, 0.3, body.grown(-0.1), 0.95, paint, paint)
    cabin = Rect(boot_m - half_m, -0.78, half_m - 1.05, 0.78)
    mesh.frustum(frame, cabin, 0.95, Rect(cabin.left + 0.45, -0.66, cabin.right - 0.7, 0.66), 1.45, _GLASS, paint)


def park_lorry(town: Town, frame: Frame) -> None:
    town.world.mesh.box(frame, Rect(-5, -1.25, 3.4, 1.25), 3.4, Finish(varied(town.rng, (222, 222, 218), 0.04)))
    town.world.mesh.box(frame, Rect(3.7, -1.15, 5.5, 1.15), 2.7, Finish(pick(town.rng, _PAINTS)))


def lay_car_park(town: Town, frame: Frame, area: shapely.Geometry) -> None:
    """Fill an area, given in the frame's coordinates, with double rows of bays."""
    if area.is_empty:
        return
    rng, ground = town.rng, town.world.ground
    left, front, right, back = area.bounds
    fullness = rng.uniform(0.35, 0.75)
    shapely.prepare(area)
    for spine_m in np.arange(front + 5.5, back + 5, 16.5):
        for number, x in enumerate(np.arange(left, right, _BAY_M)):
            for side in (-1, 1):
                bay = Rect.around(complex(x, spine_m + side * 2.5), _BAY_M, 5)
                if not area.contains(shapely.box(*bay)):
                    continue
                if number % 11 == 10:
                    ground.fill(frame.polygon(bay.grown(-0.2)), (104, 116, 74), 0.7)
                    town.plant(frame.at(bay.centre).origin, rng.uniform(0.45, 0.7))
                    continue
                lines = shapely.MultiLineString(
                    [[(edge, bay.front), (edge, bay.back)] for edge in (bay.left, bay.right)]
                )
                ground.trace(frame.place(lines), (158, 158, 154))
                if rng.random() < fullness:
                    park_car(town, frame.at(bay.centre, pick(rng, (1j, -1j))))
