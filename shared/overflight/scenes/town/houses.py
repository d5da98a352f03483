"""Detached houses and terraces, on lots whose frame has the street along its x axis and the garden towards y."""

import itertools

import numpy as np
import shapely

from overflight.scenes.town.cars import park_car
from overflight.scenes.town.gardens import PAVINGS, fence, lay_lawn, stock_garden
from overflight.scenes.town.roofs import MEMBRANES, METALS, SLATES, TILES, Roof, Wing, build, choose_finish, outline
from overflight.scenes.town.works import Town
from overflight.scenes.world.chance import pick, varied
from overflight.scenes.world.frame import Frame, Rect

# From the edge of a lot to the kerb, over the verge and the pavement.
FOOTWAY_M = 3.2


def build_house(town: Town, frame: Frame, lot: shapely.Polygon) -> None:
    """Build the first of ever smaller designs that fits the lot, which is in the frame's coordinates."""
    rng, ground = town.rng, town.world.ground
    lay_lawn(town, frame, lot)
    room = lot.buffer(-0.8)
    for scale in np.linspace(1.1, 0.62, 14):
        wings = _design(rng, scale)
        if all(room.contains(shapely.box(*wing.rect)) for wing in wings):
            break
    else:
        stock_garden(town, frame, lot, lot.bounds[1])
        return

    plan = outline(wings)
    main, paving = wings[0].rect, varied(rng, pick(rng, PAVINGS))
    drive_m = pick(rng, (3.0, 3.4, 5.4))
    x = pick(rng, (main.left + drive_m / 2, main.right - drive_m / 2))
    drive = shapely.box(x - drive_m / 2, -FOOTWAY_M + 0.3, x + drive_m / 2, main.front + 1)
    patio = shapely.box(main.left + rng.uniform(0, 4), main.back - 1, main.right - 2, main.back + rng.uniform(2, 4.5))
    ground.fill(frame.place(plan.buffer(pick(rng, (0, 0, 0.8)), join_style="mitre")), paving, 0.1)
    ground.fill(frame.polygon(Rect(-0.3 - x / 3, 0, 0.3 - x / 3, main.front)), paving)
    ground.fill(frame.place(patio.intersection(room)), varied(rng, pick(rng, PAVINGS)), 0.05)
    ground.fill(frame.place(drive), paving, 0.03)
    town.treeless.append(frame.polygon(Rect(x - 0.2, -FOOTWAY_M, x + 0.2, main.front)))
    for offset_m in (-1.3, 1.3) if drive_m > 5 else (0,):
        if rng.random() < 0.55:
            park_car(town, frame.at(complex(x + offset_m, plan.bounds[1] - 2.8), 1j))

    eaves_m = pick(rng, (3.2, 5.6)) + rng.uniform(-0.2, 0.5)
    if rng.random() < 0.08:
        roof = Roof(choose_finish(rng, MEMBRANES), eaves_m)
    else:
        finish = choose_finish(rng, pick(rng, (TILES,) * 6 + (SLATES,) * 5 + (METALS,)))
        roof = Roof(finish, eaves_m, rng.uniform(0.5, 0.85), hipped=rng.random() < 0.5)
    build(town, frame, wings, roof)
    stock_garden(town, frame, lot.difference(plan.buffer(1, 1).union(drive)), main.back)


def _design(rng: np.random.Generator, scale: float) -> list[Wing]:
    """A rectangle, an L, a T, a U or a Z."""
    half_m, depth_m, front_m = scale * rng.uniform(6.5, 9), scale * rng.uniform(8.5, 11), scale * rng.uniform(6, 8.5)
    main = Rect(-half_m, front_m, half_m, front_m + depth_m)
    span_m = min(depth_m * rng.uniform(0.6, 0.85), 0.8 * half_m)
    ridge_m = main.centre.imag
    forward, backward = (
        (front_m - scale * rng.uniform(2, 3.8), ridge_m),
        (ridge_m, main.back + scale * rng.uniform(3, 6)),
    )
    left, middle, right = (-half_m, span_m - half_m), (-span_m / 2, span_m / 2), (half_m - span_m, half_m)
    one, other = pick(rng, ((left, right), (right, left)))
    arms = pick(
        rng,
        (
            [],
            [],
            [(one, forward)],
            [(one, forward)],
            [(one, backward)],
            [(middle, pick(rng, (forward, backward)))],
            [(one, backward), (other, backward)],
            [(one, forward), (other, backward)],
        ),
    )
    return [Wing(main), *(Wing(Rect(xs[0], ys[0], xs[1], ys[1]), crosswise=True) for xs, ys in arms)]


def build_terrace(town: Town, frame: Frame, lot: shapely.Polygon) -> None:
    """A row of houses that touch. Neighbours differ in height and in roofing, so that they can be told apart."""
    rng, ground = town.rng, town.world.ground
    lay_lawn(town, frame, lot)
    room = lot.buffer(-0.6)
    front_m, back_m, slope = 3.5, rng.uniform(12.5, 14), rng.uniform(0.55, 0.75)
    finishes = [choose_finish(rng, TILES), choose_finish(rng, SLATES), choose_finish(rng, TILES)]
    for number, (left_m, right_m) in enumerate(itertools.pairwise(np.cumsum(rng.uniform(5.8, 7.4, 9)) - 33)):
        wings = [Wing(Rect(left_m, front_m, right_m, back_m))]
        if rng.random() < 0.55:
            wings.append(Wing(Rect(left_m + 0.5, back_m - 3, left_m + 4, back_m + rng.uniform(2.5, 4)), crosswise=True))
        if not room.contains(outline(wings)):
            continue
        garden = lot.intersection(shapely.box(left_m, back_m, right_m, back_m + 40))
        lay_lawn(town, frame, garden)
        yard = lot.intersection(
            shapely.box(left_m, 0 if rng.random() < 0.6 else 3, right_m, back_m + rng.uniform(2, 6))
        )
        ground.fill(frame.place(yard), varied(rng, pick(rng, PAVINGS)), 0.1)
        fence(town, frame.place(garden.boundary.intersection(shapely.box(left_m - 1, back_m + 0.1, left_m + 0.1, 99))))
        finish = finishes[number % 3]._replace(colour=varied(rng, finishes[number % 3].colour))
        build(town, frame, wings, Roof(finish, 5.6 + 0.7 * (number % 2) + rng.uniform(0, 0.3), slope))
        stock_garden(town, frame, garden.difference(shapely.box(left_m, 0, right_m, back_m + 5)), back_m)
    for place in town.scatter(lot, 0.006):
        town.plant(frame.at(place).origin, rng.uniform(0.6, 1.1))
