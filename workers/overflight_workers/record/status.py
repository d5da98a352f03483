"""How far jobs have come, for progress bars and listings."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection, Executable, bindparam, func, select

from overflight_workers.errors import NotFoundError
from overflight_workers.record.database import Database
from overflight_workers.record.tables import COUNTED, JobState, UnitState, jobs, record, stages, unit_has_stage, units


@dataclass(frozen=True)
class StageStatus:
    name: str
    title: str
    total: int | None  # None until the stage before is done
    done: int
    failed: int
    running: int
    partial: float  # the shares that the running units have reported, summed


@dataclass(frozen=True)
class JobStatus:
    id: int
    key: str
    plan: str
    title: str
    state: JobState
    created: datetime
    error: str | None
    bad_input: bool
    stages: tuple[StageStatus, ...]
    ended: datetime | None = None
    served: bool = False
    channel: str | None = None  # None until it is admitted

    @property
    def current(self) -> StageStatus | None:
        """The first stage that is not done."""
        return next((stage for stage in self.stages if stage.done != stage.total), None)

    @property
    def done(self) -> int:
        return sum(stage.done for stage in self.stages)


class Totals(NamedTuple):
    """Of all the jobs that the record has ever had."""

    done: int
    seconds: float
    failures: int
    losses: int


# Only one stage has running units, and they are few: this finds them by index, however large the job.
_running = (units.c.state == UnitState.RUNNING) & (units.c.job_id == jobs.c.id)
_active = stages.c.done < stages.c.total
_ALL = (
    select(
        jobs,
        stages.c.name,
        stages.c.title.label("stage_title"),
        stages.c.total,
        stages.c.done,
        stages.c.failed,
        select(func.count(units.c.id)).where(_running, _active).scalar_subquery().label("running"),
        select(func.sum(units.c.share)).where(_running, _active).scalar_subquery().label("partial"),
    )
    .join_from(jobs, stages)
    .order_by(jobs.c.id, stages.c.position)
)
_ONE = _ALL.where(jobs.c.id == bindparam("job"))


def job_statuses(database: Database, job_ids: Collection[int] | None = None) -> list[JobStatus]:
    with database.read() as connection:
        return _statuses(connection, _ALL if job_ids is None else _ALL.where(jobs.c.id.in_(job_ids)))


def job_status(database: Database, job_id: int) -> JobStatus:
    with database.read() as connection:
        found = _statuses(connection, _ONE, job=job_id)
    if not found:
        raise NotFoundError(f"there is no job {job_id} in this workspace; `overflight jobs` lists them")
    return found[0]


def _statuses(connection: Connection, query: Executable, **parameters: int) -> list[JobStatus]:
    statuses = []
    for _, group in groupby(connection.execute(query, parameters).all(), key=lambda row: row.id):
        rows = list(group)
        job = rows[0]
        counts = tuple(
            StageStatus(row.name, row.stage_title, row.total, row.done, row.failed, row.running, row.partial or 0.0)
            for row in rows
        )
        state, created, ended = JobState(job.state), _moment(job.created_at), job.ended_at and _moment(job.ended_at)
        statuses.append(
            JobStatus(
                job.id,
                job.key,
                job.plan,
                job.title,
                state,
                created,
                job.error,
                job.bad_input,
                counts,
                ended,
                job.served,
                job.channel,
            )
        )
    return statuses


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds), UTC)


def totals(database: Database) -> Totals:
    kept = {name: select(func.coalesce(func.sum(stages.c[name]), 0)).scalar_subquery() for name in COUNTED}
    with database.read() as connection:
        return Totals(*connection.execute(select(*(record.c[name] + kept[name] for name in kept))).one())


def unit_states(database: Database, job_id: int, stage: str, numbers: range) -> dict[int, UnitState]:
    """A unit that is left out is waiting."""
    query = (
        select(units.c.number, units.c.state)
        .join_from(units, stages, unit_has_stage)
        .where(units.c.job_id == job_id, stages.c.name == stage, units.c.number.between(numbers[0], numbers[-1]))
    )
    with database.read() as connection:
        return {number: UnitState(state) for number, state in connection.execute(query)}
