"""Which code a process runs. A job's messages go to a channel that only workers with the same code listen to.

So a worker never sees work that it cannot do, and two records can share a broker.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points, version
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import select

from overflight_workers.record.database import Database
from overflight_workers.record.tables import record

LOCAL = "local"  # the channel of any embedded broker, whose workers are started by the job's own command
_PLAN = "the plan "


@dataclass(frozen=True)
class Build:
    version: str
    operators: tuple[str, ...]  # of other packages. Training may try any, so every job needs them all
    plans: dict[str, str]  # of other packages

    def needs(self, plan: str | None = None) -> tuple[str, ...]:
        """What a worker must have, in words, to give the results that this process would."""
        return f"Overflight {self.version}", *self.operators, *([self.plans[plan]] if plan in self.plans else [])

    @property
    def parts(self) -> tuple[str, ...]:
        return *self.needs(), *self.plans.values()


@cache
def this_build() -> Build:
    entries, named = entry_points(), os.environ.get("OVERFLIGHT_BUILD")
    plans, operators = (entries.select(group=f"overflight.{kind}") for kind in ("plans", "operators"))
    own = sorted(entry.name for entry in plans if _package(entry) == "overflight")
    source = named or _digest([*own, _source("overflight"), _source("overflight_workers")])
    return Build(
        f"{version('overflight')}+{source}",
        tuple(sorted(f"the operator {_worded(entry, named)}" for entry in operators)),
        {entry.name: _PLAN + _worded(entry, named) for entry in plans if entry.name not in own},
    )


def mismatch(needs: Collection[str], parts: Collection[str]) -> str | None:
    """Why a worker whose build has these parts refuses a job. Neither has any unless it is on a shared broker."""
    if not (needs and parts):
        return None
    lacked = " and ".join(each for each in needs if each not in parts)
    extra = " and ".join(each for each in parts if each not in needs and not each.startswith(_PLAN))
    if lacked and extra:
        return f"it has {extra}, and the job needs {lacked}"
    return f"it lacks {lacked}" if lacked else f"it has {extra}, which the job's command lacks" if extra else None


def channel_for(database: Database, needs: Iterable[str]) -> str:
    with database.read() as connection:
        return _digest([connection.execute(select(record.c.identity)).scalar_one(), *needs])


def channels_of(database: Database) -> list[str]:
    """Those of a shared broker whose jobs this process can do."""
    return [channel_for(database, this_build().needs(plan)) for plan in (None, *this_build().plans)]


def _package(entry: EntryPoint) -> str:
    return entry.module.partition(".")[0]


def _worded(entry: EntryPoint, named: str | None) -> str:
    return f"{entry.name} ({entry.module}, source {named or _source(_package(entry))})"


def _source(package: str) -> str:
    """A digest of a package's Python files, found without importing it."""
    if (spec := find_spec(package)) is None:
        return "missing"
    folders = spec.submodule_search_locations
    files = (
        sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
        if folders
        else [Path(f"{spec.origin}")]
    )
    return _digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()])


def _digest(words: list[str]) -> str:
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:10]
