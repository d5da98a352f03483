"""What an operator is, and how paths of operators are written down."""

import inspect
import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from overflight.errors import OperatorError
from overflight.imagery.angles import UNKNOWN, Angles
from overflight.imagery.pixels import Patch, Quantiles
from overflight.learning.lessons import Lesson
from overflight.operators.tokens import Bits, Colour, Labeling, Mask, Parallelograms, Token, packed
from overflight.roofs.part_labels import PartLabel

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Context:
    """What every operator may know besides its token."""

    resolution_m: float
    valid: NDArray[np.bool_]
    fitted: Mapping[str, Arrays]  # what was learned from labels, by operator name
    quantiles: Quantiles | None = None  # of the whole scene, for operators that say `needs_scene`
    angles: Angles = UNKNOWN

    @classmethod
    def of(cls, patch: Patch, resolution_m: float, fitted: Mapping[str, Arrays]) -> Self:
        return cls(resolution_m, patch.valid, fitted, patch.quantiles, patch.angles)

    @cached_property
    def valid_bits(self) -> Bits:
        return packed(self.valid)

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
    resolution_m: float
    parts: Sequence[PartLabel] = ()  # given only to operators that say `needs_parts`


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
    takes: tuple[type, ...]
    gives: type
    cost: float  # nominal CPU milliseconds a megapixel; the clock would make results vary
    grid: Mapping[str, tuple[float, ...]]
    halo_px: int  # how far from a pixel it looks, besides twice each setting in metres
    halo_m: float  # and how much farther, on the ground
    fit: Fit | None  # learns `context.fitted[name]` from labels
    bands: int  # the fewest that it can work with: 3 for red, green and blue, 4 with near-infrared
    needs_scene: bool
    needs_shadows: bool  # whether the sun's azimuth is estimated where it is not known
    only_first: bool  # too dear to run on every corrected image as well
    reads_evidence: bool  # if none does, masks with equal pixels are one state, whatever they were cut from
    needs_parts: bool = False  # whether it learns from labelled lines, junctions and Us too

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.apply) or "").partition("\n")[0]

    def steps(self, size_m: float) -> list[Step]:
        """Every choice of settings. Those named `_m` or `_m2` are given in the grid as shares of an object's size."""

        def on_the_ground(name: str, value: float) -> tuple[str, float]:
            power = 2 if name.endswith("_m2") else 1 if name.endswith("_m") else 0
            return name, float(f"{value * size_m**power:.3g}")

        choices = [[on_the_ground(name, value) for value in values] for name, values in self.grid.items()]
        return [Step(self.name, settings) for settings in product(*choices)]

    def reach_px(self, step: Step, resolution_m: float) -> int:
        lengths_m = sum(value for name, value in step.settings if name.endswith("_m"))
        return self.halo_px + math.ceil((self.halo_m + 2 * lengths_m) / resolution_m)

    def blame(self, cause: Exception) -> None:
        """Raise a fault in another package's operator under its name, or it would look like Overflight's own."""
        if not self.apply.__module__.startswith("overflight.") and not isinstance(cause, MemoryError):
            place = traceback.extract_tb(cause.__traceback__)[:2][-1]
            raise OperatorError(
                f"The operator {self.name} failed at {place.filename}:{place.lineno}: {type(cause).__name__}: {cause}"
            ) from cause

    def run(self, token: Token, context: Context, step: Step) -> Token:
        """Apply it, and hold it to its word: compiled loops would read past an array of the wrong size."""
        try:
            made = self.apply(token, context, **dict(step.settings))
        except Exception as cause:
            self.blame(cause)
            raise
        if type(made) is not self.gives:
            raise OperatorError(f"{step} gave a {type(made).__name__}, but is annotated with {self.gives.__name__}.")
        if isinstance(made, Parallelograms):
            return made
        shape, dtype = context.valid.shape, np.dtype(np.int32 if isinstance(made, Labeling) else np.uint8)
        if isinstance(made, Mask | Labeling) and made.evidence is not getattr(token, "evidence", token):
            _check(step, made.evidence, np.dtype(np.uint8), shape)
        if isinstance(made, Mask):
            shape, dtype = context.valid_bits.shape, context.valid_bits.dtype
        elif isinstance(made, Colour):
            shape = (*shape, *(token.pixels.shape[2:] if isinstance(token, Colour) else made.pixels.shape[2:]))
        _check(step, made, dtype, shape)
        if isinstance(made, Labeling) and made is not token and made.ids.view(np.uint32).max() > made.count:
            raise OperatorError(f"{step} gave ids that are not from 0 to its count, {made.count}.")
        return made


def _check(step: Step, token: Token, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
    for array in token.content:
        if array.shape != shape or array.dtype != dtype:
            raise OperatorError(f"{step} gave {array.dtype} of shape {array.shape}, not {dtype} of shape {shape}.")


def operator(
    *,
    cost: float,
    halo_px: int = 0,
    halo_m: float = 0,
    fit: Fit | None = None,
    bands: int = 1,
    needs_scene: bool = False,
    needs_shadows: bool = False,
    only_first: bool = False,
    reads_evidence: bool = True,
    needs_parts: bool = False,
    **grid: tuple[float, ...],
) -> Callable[[Callable[..., Token]], Operator]:
    """Make an operator of a function. Its annotations give the types of token that it takes and gives."""

    def wrap(function: Callable[..., Token]) -> Operator:
        signature, name = inspect.signature(function, eval_str=True), function.__name__
        token, _, *settings = signature.parameters.values()
        takes, gives = get_args(token.annotation) or (token.annotation,), signature.return_annotation
        if not {*takes, gives} <= set(get_args(Token)):
            raise OperatorError(f"Annotate the first argument and the result of {name} with types of token.")
        if set(grid) != {setting.name for setting in settings} or not all(
            isinstance(v, tuple | list) and v for v in grid.values()
        ):
            raise OperatorError(f"Give {name} a tuple of values for each argument after its context, and no others.")
        looks_back = reads_evidence and not {Mask, Labeling}.isdisjoint(takes)
        needs = bands, needs_scene, needs_shadows, only_first, looks_back, needs_parts
        return Operator(name, function, takes, gives, cost, grid, halo_px, halo_m, fit, *needs)

    return wrap
