"""Keeping the claims of live workers, and finding what was lost."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select, update

from overflight_workers.record.database import Database, Now
from overflight_workers.record.jobs import lock
from overflight_workers.record.tables import JobState, UnitState, jobs, stages, unit_has_stage, units
from overflight_workers.record.units import ATTEMPT_COLUMNS, LEASE_S, Attempt, fail

_running = units.c.state == UnitState.RUNNING


class Lease(NamedTuple):
    attempt: Attempt
    worker: str
    deadline_s: int
    wanted: bool  # false once the job is halted


def held_by(database: Database, workers: Collection[str]) -> list[Lease]:
    query = (
        select(units.c.worker, stages.c.deadline_s, jobs.c.state, *ATTEMPT_COLUMNS)
        .join_from(units, stages, unit_has_stage)
        .join(jobs, jobs.c.id == units.c.job_id)
        .where(_running, units.c.worker.in_(workers))
    )
    with database.read() as connection:
        return [
            Lease(Attempt(*attempt), worker, deadline_s, state == JobState.RUNNING)
            for worker, deadline_s, state, *attempt in connection.execute(query)
        ]


def renew(database: Database, workers: Collection[str]) -> None:
    with database.write() as connection:
        held = _running & units.c.worker.in_(workers)
        connection.execute(update(units).where(held).values(lease_until=Now() + LEASE_S))


def sweep(database: Database, job_id: int, patience_s: float) -> None:
    """Put back in line the units whose lease ran out, and those sent more than `patience_s` ago but never claimed."""
    of_job = units.c.job_id == job_id
    expired = select(units.c.worker, *ATTEMPT_COLUMNS).where(of_job, _running, units.c.lease_until < Now())
    unclaimed = of_job & (units.c.state == UnitState.SENT) & (units.c.sent_at < Now() - patience_s)
    with database.write() as connection:
        lock(connection, job_id)
        connection.execute(update(units).where(unclaimed).values(state=UnitState.WAITING))
        lost = connection.execute(expired).all()
    for worker, *attempt in lost:
        fail(database, Attempt(*attempt), f"its worker, {worker}, stopped answering")
