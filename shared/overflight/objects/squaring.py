"""Outlines for roofs: straight walls, at right angles where the building has them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.objects.curves import knots, relax, restore_areas
from overflight.objects.rings import Frame, Indices, Outlines, Points, Rings, places, redraw
from overflight.objects.walls import fit_walls

_PASSES = 3
_KNOT_TOLERANCE_PX = 0.4
_UNSQUARED_TOLERANCE_PX = 0.6
_HARMONICS = (1.0, 0.7, 0.4)  # of the headings modulo 90°; tapered, so that their density has no side lobes
_LEAST_AGREEMENT = 0.06
_CLEAR_AGREEMENT = 0.25  # above this, a ring has walls however round it is
_MOST_ROUNDNESS = 0.993
_SMALL_ROOF_POINTS = 48  # a blob this small is round whatever its roof was, and most roofs are rectangles
_MOST_MISFIT_PX = 1.8
_LEAST_STEP_PX = 2.0
_CORNER_REACH_PX = 5.0
# Past these it is no building, but a district that a poor model ran together.
_LONGEST_OUTLINE_PX = 20_000  # the search for walls takes about a kilobyte for each
_MOST_WALLS = 200  # of a ring: finding its corners takes quadratic time


class _Wall(NamedTuple):
    start: complex
    centre: complex
    heading: complex
    length_px: float
    square: bool
    cut: int


def square(outlines: Outlines, frame: Frame) -> Outlines:
    """Turn pixel-edge outlines of roofs into straight-walled ones of the same area, each valid and within the frame.

    Round and irregular roofs are only simplified. `frame` is the image's edge (xmin, ymin, xmax, ymax): a roof that it
    cuts stays flush with it, and the cut has no say in the roof's direction.
    """
    squared, is_loose = outlines.copy(), shapely.length(outlines) > _LONGEST_OUTLINE_PX
    squared[~is_loose] = redraw(outlines[~is_loose], frame, _footprints)
    # A straightened wall can run through a courtyard that lay close behind it.
    is_loose |= _count_holes(squared) < _count_holes(outlines)
    squared[is_loose] = redraw(outlines[is_loose], frame, _unsquared)
    return squared


def _count_holes(outlines: Outlines) -> NDArray[np.number]:
    parts, owner = shapely.get_parts(outlines, return_index=True)
    return np.bincount(owner, shapely.get_num_interior_rings(parts), minlength=len(outlines))


def _unsquared(rings: Rings) -> Rings:
    relaxed = relax(rings, _PASSES)
    return restore_areas(relaxed.take(knots(relaxed, _KNOT_TOLERANCE_PX)), rings.areas)


def _footprints(rings: Rings) -> Rings:
    relaxed = _from_a_corner(relax(rings, _PASSES))
    direction, agreement = _directions(relaxed)
    # Knots at every wobble of a long wall would be more than one wall may span.
    tolerance_px = np.clip(np.sqrt(rings.sizes) / 30, _KNOT_TOLERANCE_PX, _LEAST_STEP_PX)
    walls = fit_walls(relaxed, knots(relaxed, tolerance_px), direction)
    misfit = np.bincount(walls.ring, walls.misfit) / np.bincount(walls.ring, walls.length_px)
    walled = agreement > np.where(_roundness(relaxed) > _MOST_ROUNDNESS, _CLEAR_AGREEMENT, _LEAST_AGREEMENT)
    straight = (walled | (rings.sizes < _SMALL_ROOF_POINTS)) & (misfit < _MOST_MISFIT_PX**2)
    straight &= np.bincount(walls.ring) <= _MOST_WALLS

    columns = walls.start, walls.centre, walls.heading, walls.length_px, walls.square, walls.cut
    rows = list(map(_Wall, *(column.tolist() for column in columns)))
    limits = np.searchsorted(walls.ring, np.arange(len(straight) + 1)).tolist()
    corners = [
        (ring, *corner)
        for ring in np.flatnonzero(straight).tolist()
        for corner in _corners(rows[limits[ring] : limits[ring + 1]])
    ]
    table = np.array(corners, dtype=[("ring", np.intp), ("point", np.complex128), ("cut", np.int8)])

    loose = knots(relaxed, _UNSQUARED_TOLERANCE_PX)
    loose = loose[~np.isin(relaxed.ring[loose], table["ring"])]
    both = replace(
        rings,
        points=np.concatenate([table["point"], relaxed.points[loose]]),
        ring=np.concatenate([table["ring"], relaxed.ring[loose]]),
        cut=np.concatenate([table["cut"], relaxed.cut[loose]]),
    )
    return restore_areas(both.take(np.argsort(both.ring, kind="stable")), rings.areas)


def _from_a_corner(rings: Rings) -> Rings:
    """Start each ring at the point farthest from its middle, which no wall runs through."""
    reach_px = np.abs(rings.points - (rings.total(rings.points) / rings.sizes)[rings.ring])
    farthest = np.flatnonzero(reach_px == np.maximum.reduceat(reach_px, rings.starts)[rings.ring])
    offset = farthest[np.searchsorted(farthest, rings.starts)] - rings.starts
    place: Indices = (places(rings.sizes) + offset[rings.ring]) % rings.sizes[rings.ring]
    return rings.take(rings.starts[rings.ring] + place)


def _directions(rings: Rings) -> tuple[Points, NDArray[np.float64]]:
    """Find each polygon's commonest heading modulo 90°, and how far each ring keeps to one: 1 if square, 0 if round."""
    tangent = rings.edges[rings.before] + rings.edges + rings.edges[rings.after]
    free = rings.cut + rings.cut[rings.before] + rings.cut[rings.after] == 0
    weight = np.where(free, np.abs(tangent), 0)
    folded = (np.sign(tangent) ** 2) ** 2
    trials = np.radians(np.arange(0, 90, 0.5))
    density = np.zeros((len(rings.origin), len(trials)))
    term = weight.astype(np.complex128)
    for order, share in enumerate(_HARMONICS, start=1):
        term = term * folded
        density += share * (rings.total(term)[:, None] * np.exp(-4j * order * trials)).real
    pooled = np.add.reduceat(density, np.flatnonzero(np.diff(rings.part, prepend=-1)))
    agreement = density.max(axis=1) / np.maximum(rings.total(weight) * sum(_HARMONICS), 1e-9)
    return np.exp(1j * trials[pooled.argmax(axis=1)]), agreement


def _roundness(rings: Rings) -> NDArray[np.float64]:
    """Each ring's area over that of the ellipse with the same inertia: 1 for any ellipse, 0.955 for any rectangle."""
    one, other = rings.points, rings.points[rings.after]
    share = (one.conj() * other).imag / 2 / rings.areas[rings.ring]
    centre = rings.total(share * (one + other)) / 3
    spread = rings.total(share * ((one + other) * one.conj() + other * other.conj()).real) / 6 - np.abs(centre) ** 2
    elongation = rings.total(share * ((one + other) * one + other * other)) / 6 - centre**2
    ellipse = 2 * np.pi * np.sqrt(np.maximum(spread**2 - np.abs(elongation) ** 2, 1e-9))
    return np.asarray(np.abs(rings.areas) / ellipse, dtype=np.float64)


def _corners(walls: list[_Wall]) -> list[tuple[complex, int]]:
    """Give the corners of a ring of walls, each with the cut of the edge that leaves it; none if they close no ring."""
    walls = _merge_in_line(walls)
    while len(walls) > 1:
        joints = [_joint(walls[index - 1], wall) for index, wall in enumerate(walls)]
        extents_px = [
            ((joints[(index + 1) % len(walls)][0][0] - joints[index][-1][0]) / wall.heading).real
            for index, wall in enumerate(walls)
        ]
        if min(extents_px) > 0:
            corners = [corner for joint in joints for corner in joint]
            return corners if len(corners) > 2 else []
        # A wall whose neighbours meet before they reach it would run backwards and tie a knot.
        del walls[extents_px.index(min(extents_px))]
        walls = _merge_in_line(walls)
    return []


def _merge_in_line(walls: list[_Wall]) -> list[_Wall]:
    """Make one wall of parallel neighbours with no real step between them."""
    merged = walls[:1]
    for wall in walls[1:]:
        merged[-1:] = _merge(merged[-1], wall)
    if len(merged) > 2 and len(closing := _merge(merged[-1], merged[0])) == 1:
        return closing + merged[1:-1]
    return merged


def _merge(one: _Wall, other: _Wall) -> list[_Wall]:
    apart = other.centre - one.centre
    if one.cut != other.cut or (other.heading / one.heading).real < 0.999:
        return [one, other]
    step_px = ((other.centre - other.start) / other.heading).imag - ((one.centre - other.start) / one.heading).imag
    if abs(step_px) > _LEAST_STEP_PX:
        return [one, other]
    length_px = one.length_px + other.length_px
    heading = one.heading if one.square or one.cut else other.heading if other.square else apart / abs(apart)
    centre = one.centre + apart * other.length_px / length_px
    return [_Wall(one.start, centre, heading, length_px, one.square or other.square, one.cut)]


def _joint(one: _Wall, other: _Wall) -> list[tuple[complex, int]]:
    """Join a wall to the next: where their lines cross, or by a short wall if that is far from the outline."""
    sine = (other.heading / one.heading).imag
    if abs(sine) > 0.02:
        crossing = one.centre - one.heading * ((other.centre - one.centre) / other.heading).imag / sine
        if abs(sine) > 0.99 or abs(crossing - other.start) < _CORNER_REACH_PX:
            return [(crossing, other.cut)]
    feet = [wall.centre + wall.heading * ((other.start - wall.centre) / wall.heading).real for wall in (one, other)]
    return [(feet[0], 0), (feet[1], other.cut)]
