"""A job's life in the record: created, admitted, released stage by stage, halted, resumed, delivered.

No two transactions can deadlock. One that may wait for several of a job's rows locks the job's own first. Any other
waits for one unit at most, and then for its stage; so no transaction that holds a stage waits for a unit.
"""

import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from overflight.errors import InputError
from overflight.plans.plan import Job, plan_named
from overflight_workers.record.database import Database, Now
from overflight_workers.record.tables import COUNTED, JobState, UnitState, jobs, record, specs, stages, units

_LOCK = select(jobs.c.state).where(jobs.c.id == bindparam("job")).with_for_update(key_share=True)


class Running(NamedTuple):
    id: int
    key: str
    channel: str | None
    needs: tuple[str, ...]  # none unless it is on a shared broker


def key_of(job: Job) -> str:
    """Equal for two jobs only if the units of one can stand in for those of the other."""
    stage_names = [stage.name for stage in plan_named(job.plan)]
    spec = json.loads(json.dumps(job.spec))  # makes every key a string, so that they sort
    identity = json.dumps([version("overflight"), job.plan, stage_names, spec], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def lock(connection: Connection, job_id: int) -> bool:
    """Lock a job's row, and tell whether the job is running."""
    return bool(connection.scalar(_LOCK, {"job": job_id}) == JobState.RUNNING)


def find_undelivered(database: Database, key: str) -> int | None:
    with database.read() as connection:
        job_id: int | None = connection.scalar(
            select(jobs.c.id).where(jobs.c.key == key, jobs.c.state != JobState.DELIVERED)
        )
    return job_id


def create(connection: Connection, job: Job, key: str, *, served: bool = False) -> int:
    rows = [
        {"position": position, "name": s.name, "title": s.title, "work": s.work, "deadline_s": s.deadline_s}
        for position, s in enumerate(plan_named(job.plan))
    ]
    new = insert(jobs).values(
        key=key,
        plan=job.plan,
        title=job.title,
        small=job.small,
        urgent=job.urgent,
        state=JobState.RUNNING,
        created_at=Now(),
        served=served,
    )
    connection.execute(new)
    job_id = connection.execute(select(func.max(jobs.c.id)).where(jobs.c.key == key)).scalar_one()
    connection.execute(insert(specs).values(job_id=job_id, spec=json.dumps(job.spec)))
    connection.execute(insert(stages).values(job_id=job_id), rows)
    return int(job_id)


def load(database: Database, job_id: int) -> tuple[Job, str]:
    """An undelivered job as it was given, and its key."""
    with database.read() as connection:
        row = connection.execute(select(jobs, specs.c.spec).join(specs).where(jobs.c.id == job_id)).first()
    if row is None:
        raise InputError(f"job {job_id} has no work left")
    return Job(row.plan, json.loads(row.spec), row.title, row.small, urgent=row.urgent), row.key


def running(database: Database) -> list[Running]:
    query = select(jobs.c.id, jobs.c.key, jobs.c.channel, jobs.c.needs).where(jobs.c.state == JobState.RUNNING)
    with database.read() as connection:
        return [
            Running(row.id, row.key, row.channel, tuple(json.loads(row.needs or "[]")))
            for row in connection.execute(query)
        ]


def admit(database: Database, job_id: int, channel: str, needs: Sequence[str] = ()) -> None:
    """Let the workers of a channel take up a job."""
    with database.write(brief=True) as connection:
        connection.execute(update(jobs).where(jobs.c.id == job_id).values(channel=channel, needs=json.dumps(needs)))


def release(database: Database, job_id: int, position: int, total: int) -> None:
    """Give a stage its size, unless another process just has."""
    unreleased = (stages.c.job_id == job_id) & (stages.c.position == position) & stages.c.total.is_(None)
    with database.write(brief=True) as connection:
        connection.execute(update(stages).where(unreleased).values(total=total))


def halt_locked(
    connection: Connection, job_id: int, state: JobState, error: str | None = None, bad_input: bool = False
) -> None:
    """Stop handing out a locked job's units. Those that are running stop when they next report."""
    ending = {"state": state, "error": error, "bad_input": bad_input, "ended_at": Now()}
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(ending))


def halt(database: Database, job_id: int, state: JobState, error: str | None = None, bad_input: bool = False) -> bool:
    """End a job's run in the given state. False if it was not running."""
    with database.write(brief=True) as connection:
        was_running = lock(connection, job_id)
        if was_running:
            halt_locked(connection, job_id, state, error, bad_input)
        return was_running


def resume(database: Database, job_id: int, *, workers_live_on: bool, served: bool = False) -> None:
    """Run a job again once it is admitted, with fresh tries for all that is not done.

    Local workers end with their command, so there is no need to wait out their leases.
    """
    stale = [UnitState.WAITING, UnitState.SENT, UnitState.FAILED] + ([] if workers_live_on else [UnitState.RUNNING])
    with database.write(brief=True) as connection:
        lock(connection, job_id)
        afresh = {"state": JobState.RUNNING, "error": None, "bad_input": False, "ended_at": None, "served": served}
        connection.execute(update(jobs).where(jobs.c.id == job_id).values(channel=None, needs=None, **afresh))
        connection.execute(
            update(units)
            .where(units.c.job_id == job_id, units.c.state.in_(stale))
            .values(state=UnitState.WAITING, failures=0, losses=0, last_lost=None, cause=None, trace=None)
        )
        connection.execute(update(stages).where(stages.c.job_id == job_id).values(failed=0))


def mark_delivered(database: Database, job_id: int) -> None:
    """Keep only what `overflight jobs` shows, so that the record stays small."""
    with database.write(brief=True) as connection:
        connection.execute(update(jobs).where(jobs.c.id == job_id).values(state=JobState.DELIVERED))
        for table in (units, specs):
            connection.execute(delete(table).where(table.c.job_id == job_id))


def forget(connection: Connection, job_id: int) -> None:
    lock(connection, job_id)
    connection.execute(delete(units).where(units.c.job_id == job_id))
    own = {
        name: select(func.sum(stages.c[name])).where(stages.c.job_id == job_id).scalar_subquery() for name in COUNTED
    }
    connection.execute(update(record).values({name: record.c[name] + func.coalesce(own[name], 0) for name in own}))
    for table in (specs, stages):
        connection.execute(delete(table).where(table.c.job_id == job_id))
    connection.execute(delete(jobs).where(jobs.c.id == job_id))
