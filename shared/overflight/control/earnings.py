"""What some sequences earned on some blocks, and the paths that follow from it. Paths are places in `sequences`."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from overflight.control import choice
from overflight.control.graph import Graph
from overflight.control.paths import prefixes
from overflight.control.scoring import Rows, found_in
from overflight.control.values import QValues, Values, charges, rewards
from overflight.learning.about import KeptPath, State
from overflight.operators.contract import Recipe
from overflight.operators.rooftops import group_roofs

FURTHER_PRICE = 0.5  # unless the user sets a price, what is paid for all but the best sequence's first step
_POOLED = 2000  # the sequences of highest value, among which the per-object policy looks for its few


class Earnings:
    def __init__(
        self, graph: Graph, sequences: NDArray[np.intp], rows: Sequence[Rows], by_pixels: bool, price: float | None
    ) -> None:
        self._graph, self._sequences, self._rows, self._by_pixels = graph, sequences, rows, by_pixels
        self._price, self._further_price = price or 0, FURTHER_PRICE if price is None else price
        self._table, self._tallies = graph.table[sequences], np.stack([each[:, :3] for each in rows])
        self.totals = self._tallies.sum(axis=0)
        self._rewards = rewards(self.totals, by_pixels)
        self._charges = charges(graph, self._table, range(graph.depth + 1), self._further_price)
        self._q = QValues(graph, sequences, self._rewards, self._price)
        self._best = int(np.searchsorted(sequences, self._q.best()))
        self.weights = choice.weights(self._tallies[:, self._best])

    def kept(self, paths: Iterable[int]) -> tuple[KeptPath, ...]:
        return tuple(KeptPath(steps=self._recipe(path), reward=self._rewards[path]) for path in paths)

    @cached_property
    def pool(self) -> list[int]:
        """The first begins as the best sequence does, and its later steps repay their cost."""
        net, starts = self._rewards - self._charges, self._table[:, 0]
        first = int(np.where(starts == starts[self._best], net, -np.inf).argmax())
        if self._by_pixels:
            return [first]
        # The grouping earns little as one hypothesis, and may still find what the others miss.
        groupings = [number for number, step in enumerate(self._graph.steps) if step.operator == group_roofs.name]
        others = np.union1d(np.argsort(-net, kind="stable")[:_POOLED], np.flatnonzero(np.isin(starts, groupings)))
        paths = [first, *others.tolist()]
        found, objects = np.hstack([found_in(each[paths]) for each in self._rows]), int(self.totals[first, :2].sum())
        return [paths[n] for n in choice.pool(list(map(self._recipe, paths)), found, objects, self._further_price)]

    @cached_property
    def portfolio(self) -> list[int]:
        return choice.portfolio(self._tallies, self._by_pixels, self.weights, self._charges, self._best)

    def q_by_block(self) -> Values:
        """What approximators learn: for each block, the Q-value of each of the portfolio's prefixes, within it."""
        kept, through = np.sort(self.portfolio), self._through(self.portfolio)
        q = QValues(self._graph, self._sequences[kept], rewards(self._tallies[:, kept], self._by_pixels), self._price)
        return np.transpose([q.at(sequence, len(edge) - 1)[edge[-1]] for edge, sequence in through.items()])

    def states(self) -> tuple[State, ...]:
        """Every state on a kept path, with its Q-values in the whole graph."""
        through = {edge[:-1]: sequence for edge, sequence in self._through(self.pool + self.portfolio).items()}
        return tuple(
            State(after=after, q=tuple((step, round(float(q), 5)) for step, q in self._q.at(n, len(after)).items()))
            for after, n in through.items()
        )

    def _recipe(self, path: int) -> Recipe:
        return self._graph.recipe(self._sequences[path])

    def _through(self, paths: Iterable[int]) -> dict[Recipe, int]:
        """A sequence through each prefix, in the order of `prefixes`."""
        return {edge: int(self._sequences[path]) for path in paths for edge in prefixes([self._recipe(path)])}
