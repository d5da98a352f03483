"""A job's life in the record: created, released stage by stage, halted, resumed, delivered.

Every transaction that moves a job's units locks the job's row first, so that they happen one at a time.
"""

import hashlib
import json
from importlib.metadata import version

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from overflight.errors import InputError
from overflight.plans.plan import Job, plan_named
from overflight_workers.record.database import Database, Now
from overflight_workers.record.tables import JobState, UnitState, jobs, specs, stages, units

_LOCK = select(jobs.c.state).where(jobs.c.id == bindparam("job")).with_for_update()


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
    return Job(row.plan, json.loads(row.spec), row.title, row.small), row.key


def release(database: Database, job_id: int, position: int, total: int) -> None:
    """Create a stage's units, unless another process just has."""
    unreleased = (stages.c.job_id == job_id) & (stages.c.position == position) & stages.c.total.is_(None)
    with database.write() as connection:
        lock(connection, job_id)
        if connection.execute(update(stages).where(unreleased).values(total=total)).rowcount and total:
            new = insert(units).values(job_id=job_id, stage=position, state=UnitState.WAITING)
            connection.execute(new, [{"number": number} for number in range(total)])


def halt_locked(
    connection: Connection, job_id: int, state: JobState, error: str | None = None, bad_input: bool = False
) -> None:
    """Stop handing out a locked job's units. Those that are running stop when they next report."""
    ending = {"state": state, "error": error, "bad_input": bad_input, "ended_at": Now()}
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(ending))
    sent = (units.c.job_id == job_id) & (units.c.state == UnitState.SENT)
    connection.execute(update(units).where(sent).values(state=UnitState.WAITING))


def halt(database: Database, job_id: int, state: JobState, error: str | None = None, bad_input: bool = False) -> bool:
    """End a job's run in the given state. False if it was not running."""
    with database.write() as connection:
        running = lock(connection, job_id)
        if running:
            halt_locked(connection, job_id, state, error, bad_input)
        return running


def resume(database: Database, job_id: int, *, workers_live_on: bool, served: bool = False) -> None:
    """Run a job again, with fresh tries for all that is not done.

    Local workers end with their command, so there is no need to wait out their leases.
    """
    stale = [UnitState.WAITING, UnitState.SENT, UnitState.FAILED] + ([] if workers_live_on else [UnitState.RUNNING])
    with database.write() as connection:
        lock(connection, job_id)
        afresh = {"state": JobState.RUNNING, "error": None, "bad_input": False, "ended_at": None, "served": served}
        connection.execute(update(jobs).where(jobs.c.id == job_id).values(afresh))
        connection.execute(update(stages).where(stages.c.job_id == job_id).values(failed=0))
        connection.execute(
            update(units)
            .where(units.c.job_id == job_id, units.c.state.in_(stale))
            .values(state=UnitState.WAITING, failures=0, cause=None, trace=None)
        )


def mark_delivered(database: Database, job_id: int) -> None:
    """Keep only what `overflight jobs` shows, so that the record stays small."""
    with database.write() as connection:
        connection.execute(update(jobs).where(jobs.c.id == job_id).values(state=JobState.DELIVERED))
        for table in (units, specs):
            connection.execute(delete(table).where(table.c.job_id == job_id))


def forget(connection: Connection, job_id: int) -> None:
    lock(connection, job_id)
    for table in (units, specs, stages):
        connection.execute(delete(table).where(table.c.job_id == job_id))
    connection.execute(delete(jobs).where(jobs.c.id == job_id))
