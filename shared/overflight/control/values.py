"""From tallies to rewards, and from rewards to Q-values."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from overflight.control.graph import Graph, Table
from overflight.operators.contract import Step

Tallies = NDArray[np.integer]  # ..., (hits, misses, false alarms)
Values = NDArray[np.float64]

_LEAST_PRICE = 1e-9  # of two sequences that earn the same, the cheaper wins


def _fraction(tallies: Tallies, by_pixels: bool) -> tuple[Values, Values]:
    part = tallies[..., 0].astype(np.float64) * (1 if by_pixels else 2)
    return part, part + tallies[..., 1] + tallies[..., 2]


def rewards(tallies: Tallies, by_pixels: bool) -> Values:
    """Pixel IoU, or object F1. Finding nothing where there is nothing earns 1."""
    part, whole = _fraction(tallies, by_pixels)
    return np.asarray(np.divide(part, whole, out=np.ones_like(whole), where=whole > 0))


def optimum(tallies: Tallies, by_pixels: bool) -> NDArray[np.intp]:
    """The sequence to run on each tile of (tiles, sequences, 3), for the best reward over all tiles together.

    That reward is a ratio of sums, so it is not each tile's own best. Dinkelbach's iteration finds it exactly.
    """
    best, tiles = -1.0, np.arange(len(tallies))
    chosen = np.zeros(len(tiles), np.intp)
    while (reached := float(rewards(tallies[tiles, chosen].sum(axis=0), by_pixels))) > best:
        best = reached
        for tile in tiles:
            part, whole = _fraction(tallies[tile], by_pixels)
            chosen[tile] = np.argmax(part - best * whole)
    return chosen


def charges(graph: Graph, rows: Table, levels: Iterable[int], price: float) -> Values:
    """What rows of the graph's table pay for these steps, at `price` for a nominal CPU-second a megapixel."""
    return np.asarray(sum(graph.costs(rows, level) for level in levels) * (max(price, _LEAST_PRICE) / 1000))


class QValues:
    """Q(s, a) for every state and action of some sequences: the most that can be earned by taking `a` in `s`.

    `earned` has a last axis for the `sequences`, which are in ascending order, and may have one before it for tiles.
    """

    def __init__(self, graph: Graph, sequences: NDArray[np.intp], earned: Values, price: float) -> None:
        self._graph, self._sequences, self._table = graph, sequences, graph.table[sequences]
        # The edges of each level, named by the first row that takes them. Level 0 is the image.
        is_first = np.arange(len(sequences)) == 0
        self._firsts = [np.flatnonzero(is_first)]
        for steps in self._table.T:
            is_first[1:] |= steps[1:] != steps[:-1]
            self._firsts.append(np.flatnonzero(is_first))
        self._q: list[Values] = []
        below, below_firsts = earned, np.arange(len(sequences))
        for level in reversed(range(self._table.shape[1])):
            firsts = self._firsts[level + 1]
            best_next = np.maximum.reduceat(below, np.searchsorted(below_firsts, firsts), axis=-1)
            below, below_firsts = best_next - charges(graph, self._table[firsts], [level], price), firsts
            self._q.insert(0, below)

    def at(self, sequence: int, level: int) -> dict[Step, Values]:
        """The actions of the state that a sequence is in after `level` steps."""
        row = int(np.searchsorted(self._sequences, sequence))
        steps = self._table[self._firsts[level + 1], level]
        return {self._graph.steps[steps[edge]]: self._q[level][..., edge] for edge in self._edges(row, level)}

    def best(self) -> int:
        """The sequence that always takes the action of highest value."""
        row = 0
        for level, q in enumerate(self._q):
            edges = self._edges(row, level)
            row = self._firsts[level + 1][edges[np.argmax(q[edges.start : edges.stop])]]
        return int(self._sequences[row])

    def _edges(self, row: int, level: int) -> range:
        states = self._firsts[level]
        state = int(np.searchsorted(states, row, "right"))
        end = states[state] if state < len(states) else len(self._table)
        return range(*np.searchsorted(self._firsts[level + 1], [states[state - 1], end]).tolist())
