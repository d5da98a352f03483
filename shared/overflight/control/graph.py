"""The operator graph: every sequence up to a depth, numbered depth first so that a subtree is a range of numbers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from overflight.control.paths import last_cost
from overflight.operators.contract import Operator, Recipe, Step
from overflight.operators.library import LIBRARY
from overflight.operators.submit import SUBMIT
from overflight.operators.tokens import Colour, Token

Table = NDArray[np.int16]  # a row for each sequence: the numbers of its steps, and -1 past its end
State = tuple[type, int]  # a type of token, and how many more operators may run before `submit`


class Branch(NamedTuple):
    """One action in a state, and the sequences that take it."""

    number: int  # of its step
    step: Step
    operator: Operator
    first: int  # counted from the state's first sequence
    size: int


@dataclass(frozen=True)
class Graph:
    """A sequence is at most `depth` operators whose types fit, any of them perhaps repeated, and then `submit`."""

    operators: tuple[str, ...]
    depth: int
    size_m: float = 1  # of a typical object. It scales the settings, and does not change their number

    @cached_property
    def steps(self) -> list[Step]:
        return [SUBMIT, *(step for name in self.operators for step in LIBRARY[name].steps(self.size_m))]

    @cached_property
    def branches(self) -> dict[State, list[Branch]]:
        """Only those that can still reach `submit`. A state's successors come before it."""
        table: dict[State, list[Branch]] = {}
        for left in range(self.depth + 1):
            for kind in get_args(Token):
                own, first = [], 0
                for number, step in enumerate(self.steps):
                    operator = LIBRARY[step.operator]
                    size = 1 if step == SUBMIT else sum(b.size for b in table.get((operator.gives, left - 1), ()))
                    if kind in operator.takes and size and (left == self.depth or not operator.only_first):
                        own.append(Branch(number, step, operator, first, size))
                        first += size
                table[kind, left] = own
        return table

    @property
    def root(self) -> State:
        return Colour, self.depth

    @property
    def count(self) -> int:
        return sum(branch.size for branch in self.branches[self.root])

    @property
    def outlook(self) -> str:
        return f"Trying {self.count:,} sequences of up to {self.depth} steps, made of {len(self.used)} operators."

    @cached_property
    def used(self) -> list[Operator]:
        """The operators that lie on some sequence."""
        names, states = set(), {self.root}
        for left in range(self.depth, -1, -1):
            branches = [branch for state in states for branch in self.branches[state] if branch.step != SUBMIT]
            names |= {branch.operator.name for branch in branches}
            states = {(branch.operator.gives, left - 1) for branch in branches}
        return [LIBRARY[name] for name in self.operators if name in names]

    @cached_property
    def table(self) -> Table:
        made: dict[State, Table] = {}

        def of(kind: type, left: int) -> Table:
            if (kind, left) not in made:
                branches = self.branches[kind, left]
                rows = made[kind, left] = np.full((sum(b.size for b in branches), left + 1), -1, np.int16)
                for number, step, operator, first, size in branches:
                    rows[first : first + size, 0] = number
                    if step != SUBMIT:
                        rows[first : first + size, 1:] = of(operator.gives, left - 1)
            return made[kind, left]

        return of(*self.root)

    def costs(self, rows: Table, level: int) -> NDArray[np.float64]:
        """What these rows of the table pay for their step at this level: nothing, past their end."""
        return np.asarray(self._costs[rows[:, level - 1] if level else 0, rows[:, level]])

    @cached_property
    def _costs(self) -> NDArray[np.float64]:
        """By the number of the step before, and the step's own."""
        return np.pad([[last_cost((before, step)) for step in self.steps] for before in self.steps], (0, 1)).astype(
            float
        )

    def recipe(self, sequence: int) -> Recipe:
        return tuple(self.steps[number] for number in self.table[sequence].tolist() if number >= 0)

    def avoiding(self, names: Collection[str]) -> NDArray[np.intp]:
        """The sequences that do without these operators."""
        numbers = [number for number, step in enumerate(self.steps) if step.operator in names]
        return np.flatnonzero(~np.isin(self.table, numbers).any(axis=1))

    def work(self, scoring_cost: float) -> dict[State, float]:
        """Nominal milliseconds a megapixel to expand each state, with no token merged."""
        work: dict[State, float] = {}
        for (kind, left), branches in self.branches.items():
            work[kind, left] = sum(
                scoring_cost if b.step == SUBMIT else b.operator.cost + work[b.operator.gives, left - 1]
                for b in branches
            )
        return work

    def parts(self, scoring_cost: float, most_cost: float) -> list[range]:
        """All sequences, in runs of whole subtrees that each cost no more than this, if one sequence does not."""
        work = self.work(scoring_cost)

        def subtrees(kind: type, left: int, start: int) -> Iterator[tuple[int, float]]:
            for _, step, operator, first, size in self.branches[kind, left]:
                cost = scoring_cost if step == SUBMIT else operator.cost + work[operator.gives, left - 1]
                if cost <= most_cost or size == 1:
                    yield start + first, cost
                else:
                    yield from subtrees(operator.gives, left - 1, start + first)

        starts, spent = [0], 0.0
        for start, cost in subtrees(*self.root, 0):
            if spent and spent + cost > most_cost:
                starts.append(start)
                spent = 0
            spent += cost
        return [range(start, end) for start, end in zip(starts, [*starts[1:], self.count], strict=True)]
