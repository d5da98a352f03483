"""The few straight walls that best explain a ring.

A wall runs between two knots of the ring. It costs the squared distance of the ring from it, summed along its length,
plus a price, which is higher if it is oblique to the building. Dynamic programming finds the cheapest walls.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.objects.rings import Indices, Points, Rings, places

# Prices are in px³: a price of 20 is repaid by bringing 20 px of outline 1 px nearer to its wall.
_WALL_PRICE = 20.0
_OBLIQUE_PRICE = 35.0
_OBLIQUE_PRICE_PER_PX = 0.5
_USUAL_RING_POINTS = 110
_MOST_KNOTS = 64  # in one wall: keeps the search linear; a longer wall comes out as several in line
_CORNER_POINTS = 2  # at each end of a wall: too rounded to tell its direction
_TICKS_PER_PX = 32


@dataclass(frozen=True)
class Walls:
    """Walls in order around their rings."""

    ring: Indices
    start: Points  # where the wall takes over from the one before it
    centre: Points
    heading: Points
    length_px: NDArray[np.float64]
    misfit: NDArray[np.float64]  # squared distance of the ring from the wall, summed along it
    square: NDArray[np.bool_]  # along or across the building's direction
    cut: NDArray[np.int8]


class _Moments:
    """Running sums along rings, from which the best line through any stretch follows in constant time."""

    def __init__(self, rings: Rings) -> None:
        middle = rings.points + rings.edges / 2
        # Sums of integers are exact: earlier rings leave no trace, and a misfit is not lost among large coordinates.
        length, x, y = np.rint(np.array([np.abs(rings.edges), middle.real, middle.imag]) * _TICKS_PER_PX).astype(
            np.int64
        )
        terms = length * np.array([np.ones_like(x), x, y, x * x, y * y, x * y])
        self._sums = np.zeros((6, len(x) + 1), dtype=np.int64)
        np.cumsum(terms, axis=1, out=self._sums[:, 1:])

    def between(self, first: Indices, end: Indices) -> tuple[NDArray[np.float64], Points, NDArray[np.float64], Points]:
        """Length, centre, spread and elongation of edges first..end; the elongation's angle is twice the line's."""
        ticks = _TICKS_PER_PX ** np.array([1, 2, 2, 3, 3, 3])[:, None]
        length_px, x, y, xx, yy, xy = (self._sums.take(end, axis=1) - self._sums.take(first, axis=1)) / ticks
        length_px = np.maximum(length_px, 1 / _TICKS_PER_PX)
        centre = (x + 1j * y) / length_px
        xx, yy, xy = xx - x * centre.real, yy - y * centre.imag, xy - x * centre.imag
        return length_px, centre, xx + yy, xx - yy + 2j * xy


def fit_walls(rings: Rings, knots: Indices, direction: Points) -> Walls:
    """Fit walls between the knots of rings that start at a corner, given a rough direction for each polygon."""
    moments = _Moments(rings)
    first, end, choices = _stretches(rings, knots)
    ring = rings.ring[first]
    length_px, centre, spread, elongation = moments.between(first, end)
    chord = rings.points[rings.after[end - 1]] - rings.points[first]
    cut = rings.cut[first]

    oblique_misfit = (spread - np.abs(elongation)) / 2
    oblique_cost = oblique_misfit + _OBLIQUE_PRICE + _OBLIQUE_PRICE_PER_PX * length_px
    # A short ring could not afford four walls at the usual price, and a long one's wobble would pay for steps.
    size = rings.sizes / _USUAL_RING_POINTS
    price = _WALL_PRICE * np.clip(np.minimum(size**2, np.sqrt(size)), 0, 4)[ring]
    # Both sides of a thin wing lie near one line, but a wall does not turn back.
    price += np.where(np.abs(chord) < 0.7 * length_px, 1e6, 0)
    knot_counts = np.bincount(rings.ring[knots])

    for _ in range(2):
        axis = direction[rings.part[ring]]
        turned = chord * axis.conj()
        along = np.abs(turned.real) >= np.abs(turned.imag)
        signed = np.where(along, elongation, -elongation)
        square_misfit = (spread - (signed * axis.conj() ** 2).real) / 2
        cost = np.where(cut > 0, 0, np.minimum(square_misfit, oblique_cost)) + price
        best = np.flatnonzero(_cheapest(cost, choices, knot_counts))
        square = (square_misfit[best] <= oblique_cost[best]) & (cut[best] == 0)

        guides = best[square]
        trim = np.minimum((end[guides] - first[guides] - 1) // 2, _CORNER_POINTS)
        evidence = moments.between(first[guides] + trim, end[guides] - trim)[3] * np.where(along[guides], 1, -1)
        pooled = direction**2
        np.add.at(pooled, rings.part[ring[guides]], evidence)
        direction = direction * np.exp(0.5j * np.angle(pooled * direction.conj() ** 2))

    axis = direction[rings.part[ring[best]]] * np.where(along[best], 1, 1j)
    heading = np.where(square, axis, np.exp(0.5j * np.angle(elongation[best])))
    heading = np.where((heading * chord[best].conj()).real < 0, -heading, heading)
    on_frame = cut[best] > 0
    heading[on_frame] = np.sign(chord[best][on_frame])
    start = rings.points[first[best]]
    misfit = np.where(square, square_misfit[best], oblique_misfit[best])
    centre = np.where(on_frame, start, centre[best])
    return Walls(ring[best], start, centre, heading, length_px[best], misfit, square, cut[best])


def _stretches(rings: Rings, knots: Indices) -> tuple[Indices, Indices, Indices]:
    """List every stretch of edges that may be a wall, grouped by its end, shortest first, and each group's size."""
    number = np.arange(len(knots))
    barrier = (rings.cut[knots] != rings.cut[rings.before[knots]]) | (knots == rings.starts[rings.ring[knots]])
    choices = np.minimum(number - np.maximum.accumulate(np.where(barrier, number, 0)) + 1, _MOST_KNOTS)
    first = knots[np.repeat(number, choices) - places(choices)]
    return first, np.repeat(np.append(knots[1:], len(rings.points)), choices), choices


@numba.njit(cache=True, nogil=True)
def _cheapest(costs: NDArray[np.float64], choices: Indices, knot_counts: Indices) -> NDArray[np.bool_]:
    """Mark the stretches that go once round each ring at the least cost."""
    chosen = np.zeros(len(costs), np.bool_)
    least = np.zeros(len(choices) + 1)  # to reach each knot of the ring in hand
    arrival, span = np.zeros(len(choices) + 1, np.int64), np.zeros(len(choices) + 1, np.int64)
    first = stretch = 0
    for count in knot_counts:
        for knot in range(1, count + 1):
            least[knot] = np.inf
            for back in range(1, choices[first + knot - 1] + 1):
                if costs[stretch] + least[knot - back] < least[knot]:
                    least[knot], arrival[knot], span[knot] = costs[stretch] + least[knot - back], stretch, back
                stretch += 1
        first += count
        while count and span[count]:
            chosen[arrival[count]] = True
            count -= span[count]
    return chosen
