"""The contract between what the work is (plans) and how it runs (runners)."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol

from overflight.errors import JobError

Json = dict[str, Any]


class Work(StrEnum):
    """The kinds of unit. Each is carried by the Celery task of the same name."""

    PREPARE = "prepare"
    TRAIN = "train"
    EXPAND = "expand_operators"
    AGGREGATE = "aggregate_rewards"
    GENERATE = "generate_candidates"
    STITCH = "stitch"
    SCORE = "score"


class Results(Protocol):
    """What the finished units of one job returned and wrote."""

    def count(self, stage: str) -> int:
        """The number of units in a finished stage."""

    def value(self, stage: str, index: int = 0) -> Json:
        """What a unit returned."""

    def folder(self, stage: str, index: int = 0) -> Path:
        """Where a unit wrote its files."""


@dataclass(frozen=True)
class Unit:
    """All that one attempt at one unit may use."""

    spec: Json
    index: int
    earlier: Results
    out: Path  # empty, and this attempt's alone
    checkpoints: Path  # shared by every attempt at this unit, so write into it by renaming
    cache: Path  # shared with other jobs, and emptied at any time: see `plans.cache`
    report: Callable[[float], None]  # the share done so far; cheap enough to call in a loop


def _one(spec: Json, earlier: Results) -> int:
    return 1


def _unnamed(spec: Json, earlier: Results, index: int) -> str:
    return ""


@dataclass(frozen=True)
class Stage:
    """Units that may run in any order, once the stage before is done.

    `run` is pure: the same spec, index and earlier results give the same value and files.
    """

    name: str
    title: str  # for the progress bar
    work: Work
    run: Callable[[Unit], Json]
    count: Callable[[Json, Results], int] = _one  # quick, and may be zero
    describe: Callable[[Json, Results, int], str] = _unnamed  # names a unit's image and tile when it fails
    deadline_s: int = 1800


Plan = tuple[Stage, ...]


@dataclass(frozen=True)
class Job:
    """A plan and its inputs. The spec fingerprints every input file, so equal jobs have equal results."""

    plan: str
    spec: Json
    title: str
    small: bool = False  # too little work to repay starting workers
    outlook: str = ""  # said before it starts: how much work lies ahead
    urgent: bool = False  # people are waiting for it, so its units go before all others


# Entering runs the job to its end. Leaving without an error says that its files are no longer needed.
Runner = Callable[[Job], AbstractContextManager[Results]]


@cache
def plan_named(name: str) -> Plan:
    """The plan registered under the entry point group `overflight.plans`."""
    for entry in entry_points(group="overflight.plans", name=name):
        plan: Plan = entry.load()
        return plan
    raise JobError(f"this installation of Overflight has no plan called {name!r}")
