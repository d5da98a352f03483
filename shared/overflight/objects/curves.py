"""Steps that reshape rings and leave their edges along the frame in place: relax, thin out, restore the area."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.objects.rings import Indices, Points, Rings, places

_STRETCH_POINTS = 256  # Douglas-Peucker is quadratic at worst, so it gets a long ring in stretches
_SMALL_RING_POINTS = 40  # a shorter ring is relaxed and thinned in proportion, or nothing of its shape would be left


def relax(rings: Rings, passes: int) -> Rings:
    """Blur rings of one-pixel steps along their length, by a Gaussian of variance 2/3 px² a pass.

    Blurring shrinks a curve, so what it took away is blurred too and given back (Tukey's "twicing").
    """
    pinned = (rings.cut > 0) | (rings.cut[rings.before] > 0)
    rate = np.where(pinned, 0, _scale(rings)[rings.ring] ** 2 / 3).astype(np.complex128)

    def blur(points: Points) -> Points:
        for _ in range(passes):
            pull = points.take(rings.before)
            pull += points.take(rings.after)
            pull -= points
            pull -= points
            pull *= rate
            pull += points
            points = pull
        return points

    blurred = blur(rings.points)
    return replace(rings, points=blurred + blur(rings.points - blurred))


def knots(rings: Rings, tolerance_px: float | NDArray[np.float64]) -> Indices:
    """Choose points that follow each ring within the tolerance: at least four, and all where it meets the frame."""
    chosen = (rings.cut != rings.cut[rings.before]) | (places(rings.sizes) % _STRETCH_POINTS == 0)

    first = np.flatnonzero(chosen)
    counts = np.diff(first, append=len(chosen)) + 1
    index = np.repeat(first, counts) + places(counts)
    ends = np.cumsum(counts) - 1
    index[ends] = rings.after[index[ends] - 1]
    # The third coordinate carries each point's index through GEOS, which ignores it.
    xyz = np.column_stack([rings.points.real[index], rings.points.imag[index], index])
    stretches = shapely.linestrings(xyz, indices=np.repeat(np.arange(len(first)), counts))
    tolerances_px = (tolerance_px * _scale(rings))[rings.ring[first]]
    kept = shapely.get_coordinates(shapely.simplify(stretches, tolerances_px, preserve_topology=False), include_z=True)
    chosen[kept[:, 2].astype(np.intp)] = True
    chosen |= (rings.total(chosen.astype(np.intp)) < 4)[rings.ring]
    return np.flatnonzero(chosen)


def restore_areas(rings: Rings, areas: NDArray[np.float64]) -> Rings:
    """Move all edges of a ring in or out by one distance, keeping their directions, until it has the given area."""
    ahead = rings.edges / np.maximum(np.abs(rings.edges), 1e-12)
    behind = ahead[rings.before]
    turn = ahead * behind.conj()
    # Both limits keep a needle-sharp corner from shooting away.
    mitre = -1j * (ahead + behind) / np.maximum(1 + turn.real, 0.1)
    slide = np.divide(1, turn.imag, out=np.zeros(len(turn)), where=np.abs(turn.imag) > 0.1)
    cut_ahead, cut_behind = rings.cut > 0, rings.cut[rings.before] > 0
    shift = np.select([cut_ahead & cut_behind, cut_ahead, cut_behind], [0, -ahead * slide, behind * slide], mitre)

    # The area is a quadratic in the distance; this form of its smaller root stays finite when a term vanishes.
    linear = rings.total((shift.conj() * (rings.edges + rings.edges[rings.before])).imag) / 2
    quadratic = rings.total((shift.conj() * shift[rings.after]).imag) / 2
    missing = areas - rings.areas
    slope = (linear + np.sqrt(np.maximum(linear**2 + 4 * quadratic * missing, 0))) / 2
    distance_px = np.divide(missing, slope, out=np.zeros(len(slope)), where=slope > 1e-9)
    return replace(rings, points=rings.points + shift * np.clip(distance_px, -1, 1)[rings.ring])


def _scale(rings: Rings) -> NDArray[np.float64]:
    return np.clip(rings.sizes / _SMALL_RING_POINTS, 0.35, 1)
