"""A trial of policies: what `train` and the studies hand to the stages of `search` and `contest`.

A plan has a stage called `trial` that returns one, and a `Source` of its numbered blocks.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy

from overflight.control.graph import Graph
from overflight.control.paths import Tokens
from overflight.control.rewards import Referee
from overflight.control.scoring import scoring_cost
from overflight.files import Data, File
from overflight.learning.about import Approximator, Policy, Subject
from overflight.learning.lessons import Lesson
from overflight.operators.contract import Arrays, Context
from overflight.plans.plan import Json, Results, Unit
from overflight.roofs.part_labels import PartLabel

ARRAYS = "arrays.safetensors"
_UNIT_MS = 10_000  # nominal, of expansion
_LEAST_MEGAPIXELS = 0.15  # on a smaller block it is the calls that take the time


class Contestant(NamedTuple):
    policy: Policy
    approximator: Approximator | None = None

    def __str__(self) -> str:
        return f"{self.policy}+{self.approximator}" if self.approximator else self.policy


class Fold(Data):
    """Policies learn on some blocks and are tried on others."""

    learn: tuple[int, ...]
    test: tuple[int, ...]
    judge_also: tuple[int, ...] = ()  # blocks that were not expanded, and teach only the judge
    approximators: tuple[Approximator, ...]
    without: tuple[str, ...] = ()  # operators that this fold may not use
    explains: bool = False  # whether its Q-values are kept, for a model file
    group: str = ""  # for whoever sums up

    @property
    def contestants(self) -> list[Contestant]:
        return [
            Contestant(policy, approximator)
            for policy in Policy
            for approximator in (self.approximators if policy.chooses_by_cell else [None])
        ]


class Trial(Data):
    subject: Subject
    graph: Graph
    price: float | None  # None: time is free for the best path, and at the usual price for further ones
    seed: int
    steps: int
    block_px: int  # the area of the largest block, with its halo
    courses: list[list[int]]  # operators are fitted once to each of these lists of blocks
    course_of: dict[int, int] = {}  # noqa: RUF012 (pydantic copies it)
    folds: list[Fold]
    part_labels: tuple[PartLabel, ...] = ()

    @cached_property
    def expanded(self) -> list[int]:
        return sorted({block for fold in self.folds for block in (*fold.learn, *fold.test)})

    @cached_property
    def observed(self) -> list[int]:
        return sorted({block for fold in self.folds for block in (*fold.learn, *fold.judge_also)})

    @cached_property
    def tested(self) -> list[int]:
        return sorted({block for fold in self.folds for block in fold.test})

    @cached_property
    def learners(self) -> list[str]:
        return [operator.name for operator in self.graph.used if operator.fit]

    @cached_property
    def parts(self) -> list[range]:
        megapixels = max(self.block_px / 1e6, _LEAST_MEGAPIXELS)
        return self.graph.parts(scoring_cost(self.subject.is_scored_by_pixels), _UNIT_MS / megapixels)


class Source(NamedTuple):
    lesson: Callable[[Unit, int], Lesson]
    name: Callable[[Json, Results, int], str]


def announce(unit: Unit, trial: Trial) -> Json:
    """The work of the stage `trial`."""
    (unit.out / "trial.json").write_text(trial.model_dump_json(), "utf-8")
    return {}


@lru_cache(maxsize=1)
def _trial(file: File) -> Trial:
    return Trial.model_validate_json(file.path.read_bytes())


def trial_of(results: Results) -> Trial:
    """Parsed once in each process, so that its graph's table is built once too."""
    return _trial(File.at(results.folder("trial") / "trial.json"))


def save_arrays(unit: Unit, arrays: Arrays) -> None:
    safetensors.numpy.save_file({name: array.copy("C") for name, array in arrays.items()}, unit.out / ARRAYS)


def arrays_in(folder: Path, prefix: str = "") -> Arrays:
    """Only those whose names begin with the prefix are read, and it is taken off."""
    with safetensors.safe_open(folder / ARRAYS, "numpy") as stored:
        names = [name for name in stored.keys() if name.startswith(prefix)]  # noqa: SIM118 (not a mapping)
        return {name.removeprefix(prefix): stored.get_tensor(name) for name in names}


@lru_cache(maxsize=64)
def _fitted(file: File) -> Arrays:
    """The same object each time, by which the network knows its compiled form again."""
    return safetensors.numpy.load_file(file.path)


def fitted_for(results: Results, block: int) -> dict[str, Arrays]:
    trial = trial_of(results)
    first = trial.course_of.get(block, 0) * len(trial.learners)
    return {name: _fitted(File.at(results.folder("fit", n) / ARRAYS)) for n, name in enumerate(trial.learners, first)}


def set_up(unit: Unit, source: Source, block: int) -> tuple[Tokens, Referee]:
    subject, lesson = trial_of(unit.earlier).subject, source.lesson(unit, block)
    context = Context.of(lesson.patch, subject.resolution_m, fitted_for(unit.earlier, block))
    return Tokens(lesson.patch, context), Referee(lesson.truth, lesson.core, subject.is_scored_by_pixels)
