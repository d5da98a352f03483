"""Plans whose units note their own times in a file. Workers load it as a plug-in, so it imports little."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from overflight.plans.plan import Json, Plan, Results, Stage, Unit, Work

LAPS = "BENCHMARK_LAPS"  # the variable that names the file
PLANS = ("detect", "train", "wait")


class Lap(NamedTuple):
    stage: str
    pid: int
    began: float  # seconds since 1970
    ended: float
    own_s: float  # less the time in which it asked the record, or reported to it


class _Asking:
    """A job's `Results`, timed."""

    def __init__(self, results: Results) -> None:
        self._results, self.spent_s = results, 0.0

    def __getattr__(self, name: str) -> Any:
        return partial(self.call, getattr(self._results, name))

    def call(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        began = time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            self.spent_s += time.perf_counter() - began


_asking = cache(_Asking)  # one for a job, since plans may keep things under it


def _run(stage: Stage, unit: Unit) -> Json:
    earlier, began = _asking(unit.earlier), time.time()
    earlier.spent_s = 0
    value = stage.run(replace(unit, earlier=earlier, report=partial(earlier.call, unit.report)))
    ended = time.time()
    with Path(os.environ[LAPS]).open("a") as laps:
        laps.write(json.dumps(Lap(stage.name, os.getpid(), began, ended, ended - began - earlier.spent_s)) + "\n")
    return value


def _wait(unit: Unit) -> Json:
    time.sleep(unit.spec["seconds"])
    return {}


_WAIT = (Stage("wait", "Waiting", Work.GENERATE, _wait, lambda spec, done: spec["units"]),)


def __getattr__(name: str) -> Plan:
    """Each of `PLANS`, made only when it is asked for."""
    if name not in PLANS:
        raise AttributeError(name)
    plan = _WAIT if name == "wait" else import_module(f"overflight.plans.{name}").PLAN
    return tuple(replace(stage, run=partial(_run, stage)) for stage in plan)
