"""An undelivered job as a process sees it: its plan, its spec and the results so far."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import bindparam, select

from overflight.plans.plan import Json, Unit, plan_named
from overflight_workers.outages import minding_the_disk
from overflight_workers.record import jobs
from overflight_workers.record.database import Database
from overflight_workers.record.status import job_status
from overflight_workers.record.tables import UnitState, stages, unit_has_stage, units
from overflight_workers.store import Store

_RESULT = select(units.c.attempt, units.c.value, units.c.state).where(
    units.c.job_id == bindparam("job"), units.c.stage == bindparam("stage"), units.c.number == bindparam("index")
)


@dataclass(frozen=True)
class Failure:
    stage: str
    index: int
    unit: str  # in the plan's words
    tries: int
    cause: str
    trace: str | None


class RecordedJob:
    """The `Results` of a job. A finished unit never changes, so what was read once is kept."""

    def __init__(self, database: Database, store: Store, job_id: int) -> None:
        job, key = jobs.load(database, job_id)
        self.id = job_id
        self.spec = job.spec
        self.plan = plan_named(job.plan)
        self.files = store.files(job_id, key)
        self._database = database
        self._cache = store.cache
        self._positions = {stage.name: position for position, stage in enumerate(self.plan)}
        self._counts: dict[str, int] = {}
        self._result = lru_cache(maxsize=1024)(self._read_result)

    def count(self, stage: str) -> int:
        if stage not in self._counts:
            status = job_status(self._database, self.id)
            self._counts = {each.name: each.done for each in status.stages if each.done == each.total}
        return self._counts[stage]

    def value(self, stage: str, index: int = 0) -> Json:
        return self._result(stage, index)[1]

    def folder(self, stage: str, index: int = 0) -> Path:
        return self.files.finished(stage, index, self._result(stage, index)[0])

    def size_of(self, position: int) -> int:
        """How many units a stage will have, once those before it are done."""
        with self.files.reading():
            self.files.inputs.refuse_if_rewritten()
            return int(self.plan[position].count(self.spec, self))

    def compute(self, position: int, index: int, attempt: int, report: Callable[[float], None]) -> str:
        """Run one attempt at a unit. When this returns its value, as JSON, its files are safe in the store."""
        stage, _ = self.plan[position], self.files.inputs  # which a worker without the store cannot read
        with (
            self.files.reading(),
            self.files.checkpoints(stage.name, index, attempt) as (checkpoints, pass_on),
            self.files.attempt(stage.name, index, attempt) as out,
            minding_the_disk(out),
        ):

            def report_and_pass_on(share: float) -> None:
                pass_on()
                report(share)

            return json.dumps(
                stage.run(Unit(self.spec, index, self, out, checkpoints, self._cache, report_and_pass_on))
            )

    def failures(self) -> list[Failure]:
        query = (
            select(stages.c.name, units.c.number, units.c.failures + units.c.losses, units.c.cause, units.c.trace)
            .join_from(units, stages, unit_has_stage)
            .where(units.c.job_id == self.id, units.c.state == UnitState.FAILED)
            .order_by(units.c.id)
        )
        with self._database.read() as connection:
            rows = connection.execute(query).all()
        return [
            Failure(stage, index, self._describe(stage, index), tries, cause, trace)
            for stage, index, tries, cause, trace in rows
        ]

    def _describe(self, stage: str, index: int) -> str:
        # Whatever broke the unit may break its description too, and that must not hide the cause.
        with suppress(Exception), self.files.reading():
            if words := self.plan[self._positions[stage]].describe(self.spec, self, index):
                return words
        return f"unit {index}"

    def _read_result(self, stage: str, index: int) -> tuple[int, Json]:
        with self._database.read() as connection:
            row = connection.execute(_RESULT, {"job": self.id, "stage": self._positions[stage], "index": index}).first()
        if row is None or row.state != UnitState.DONE:
            raise IndexError(f"stage {stage!r} has no finished unit {index}")
        return row.attempt, json.loads(row.value)
