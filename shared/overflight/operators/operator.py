"""What an operator is, and how paths of operators are written down."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.learning.lessons import Lesson
from overflight.operators.tokens import Token

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Context:
    """What every operator may know besides its token."""

    resolution_m: float
    valid: NDArray[np.bool_]
    fitted: Mapping[str, Arrays]  # what was learned from labels, by operator name

    def px(self, length_m: float) -> int:
        return max(1, round(length_m / self.resolution_m))


@dataclass(frozen=True)
class Course:
    """What an operator may learn from."""

    lessons: Sequence[Lesson]
    parts_objects: bool  # whether the labels tell touching objects apart
    seed: int
    steps: int
    checkpoints: Path  # kept if the work is interrupted
    report: Callable[[float], None]  # the share done


Fit = Callable[[Course], Arrays]


class Step(NamedTuple):
    """An operator's name, with one choice from its grid."""

    operator: str
    settings: tuple[tuple[str, float], ...] = ()

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value:g}" for name, value in self.settings)
        return f"{self.operator}({settings})" if settings else self.operator


Recipe = tuple[Step, ...]  # a path through the graph, from the image on


@dataclass(frozen=True)
class Operator:
    """A pure function `(token, context, **settings) -> token`."""

    name: str
    apply: Callable[..., Token]
    takes: type
    gives: type
    cost: float  # nominal CPU milliseconds a megapixel; the clock would make results vary
    grid: Mapping[str, tuple[float, ...]]
    halo_px: int  # how far from a pixel it looks, besides twice each setting in metres
    fit: Fit | None  # learns `context.fitted[name]` from labels

    def steps(self, size_m: float) -> list[Step]:
        """Every choice of settings. Those named `_m` or `_m2` are given in the grid as shares of an object's size."""

        def on_the_ground(name: str, value: float) -> tuple[str, float]:
            power = 2 if name.endswith("_m2") else 1 if name.endswith("_m") else 0
            return name, float(f"{value * size_m**power:.3g}")

        choices = [[on_the_ground(name, value) for value in values] for name, values in self.grid.items()]
        return [Step(self.name, settings) for settings in product(*choices)]

    def reach_px(self, step: Step, resolution_m: float) -> int:
        lengths_m = sum(value for name, value in step.settings if name.endswith("_m"))
        return self.halo_px + math.ceil(2 * lengths_m / resolution_m)


def operator(
    *, cost: float, halo_px: int = 0, fit: Fit | None = None, **grid: tuple[float, ...]
) -> Callable[[Callable[..., Token]], Operator]:
    """Make an operator of a function. Its annotations give the types of token that it takes and gives."""

    def wrap(function: Callable[..., Token]) -> Operator:
        signature = inspect.signature(function, eval_str=True)
        takes = next(iter(signature.parameters.values())).annotation
        return Operator(function.__name__, function, takes, signature.return_annotation, cost, grid, halo_px, fit)

    return wrap
