"""A unit's life in the record: sent, claimed, and then done, failed or given back.

The statements that run for every unit are built once: building one costs more than running it.
"""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from overflight_workers.record.database import Database, Now
from overflight_workers.record.jobs import halt_locked, lock
from overflight_workers.record.tables import JobState, Queue, UnitState, jobs, stages, unit_has_stage, units

LEASE_S = 10.0
TRIES = 3
WINDOW = 8  # of a job's units in the broker at once; each claim refills it, so it does not limit the workers
FAILED_UNITS_LIMIT = 10  # beyond this the fault is not in the units, and trying the rest would waste hours


class Ticket(NamedTuple):
    """What a message carries: the task's name and the unit."""

    work: str
    unit_id: int
    queue: Queue = Queue.MAIN


@dataclass(frozen=True)
class Attempt:
    unit_id: int
    job_id: int
    stage: int
    index: int
    number: int

    @property
    def fence(self) -> dict[str, int]:
        return {"unit": self.unit_id, "claim": self.number}


ATTEMPT_COLUMNS = (units.c.id, units.c.job_id, units.c.stage, units.c.number, units.c.attempt)

_unit = units.c.id == bindparam("unit")
_current = _unit & (units.c.attempt == bindparam("claim")) & (units.c.state == UnitState.RUNNING)
_stage = (stages.c.job_id == bindparam("job")) & (stages.c.position == bindparam("stage"))
_of_job = units.c.job_id == bindparam("job")

_COUNT_SENT = select(func.count()).where(_of_job, units.c.state == UnitState.SENT)
_NEXT_WAITING = (
    select(stages.c.work, units.c.id, jobs.c.small)
    .join_from(units, stages, unit_has_stage)
    .join(jobs, jobs.c.id == units.c.job_id)
    .where(_of_job, units.c.state == UnitState.WAITING)
    .order_by(units.c.id)
    .limit(bindparam("room"))
)
_SEND = update(units).where(_unit).values(state=UnitState.SENT, sent_at=Now())
_LOCK_JOB_OF = select(jobs.c.id).join(units).where(_unit).with_for_update(of=jobs)
_CLAIM = (
    update(units)
    .where(_unit, units.c.state == UnitState.SENT)
    .values(state=UnitState.RUNNING, attempt=units.c.attempt + 1, lease_until=Now() + LEASE_S, share=0.0)
)
_ATTEMPT = select(*ATTEMPT_COLUMNS).where(_unit)
_UPDATE_CURRENT = update(units).where(_current)
_COUNT_DONE = update(stages).where(_stage).values(done=stages.c.done + 1)
_COUNT_FAILED = update(stages).where(_stage).values(failed=stages.c.failed + 1)
_COUNTS = select(stages.c.total, stages.c.done, stages.c.failed).where(_stage)


def dispatch(database: Database, job_id: int) -> list[Ticket]:
    """Fill a job's window. The caller sends the tickets; if it cannot, the sweeper finds them."""
    with database.write() as connection:
        return _fill_window(connection, job_id) if lock(connection, job_id) else []


def claim(database: Database, unit_id: int, worker: str) -> tuple[Attempt, list[Ticket]] | None:
    """A new attempt at a sent unit, and the tickets that refill the window. None for a stale or repeated message."""
    with database.write() as connection:
        connection.scalar(_LOCK_JOB_OF, {"unit": unit_id})
        if not connection.execute(_CLAIM, {"unit": unit_id, "worker": worker}).rowcount:
            return None
        attempt = Attempt(*connection.execute(_ATTEMPT, {"unit": unit_id}).one())
        return attempt, _fill_window(connection, attempt.job_id)


def report(database: Database, attempt: Attempt, share: float) -> bool:
    """Record progress, and tell whether the attempt is still wanted."""
    with database.write() as connection:
        return lock(connection, attempt.job_id) and _update(connection, attempt, share=share)


def finish(database: Database, attempt: Attempt, value: str) -> int | None:
    """Record a result. Gives the number of the stage's units not yet done, or None if the attempt is fenced out."""
    with database.write() as connection:
        running = lock(connection, attempt.job_id)
        if not _update(connection, attempt, state=UnitState.DONE, value=value, cause=None, trace=None):
            return None
        connection.execute(_COUNT_DONE, {"job": attempt.job_id, "stage": attempt.stage})
        return _settle(connection, attempt, running)


def fail(database: Database, attempt: Attempt, cause: str, trace: str | None = None, bad_input: bool = False) -> None:
    """Use up one of a unit's tries. Bad input uses up all of them, and fails the job at once."""
    with database.write() as connection:
        running = lock(connection, attempt.job_id)
        failures = connection.scalar(select(units.c.failures).where(_current), attempt.fence)
        if failures is None:
            return
        final = bad_input or failures + 1 >= TRIES
        state = UnitState.FAILED if final else UnitState.WAITING
        _update(connection, attempt, state=state, failures=failures + 1, cause=cause, trace=trace)
        if final:
            connection.execute(_COUNT_FAILED, {"job": attempt.job_id, "stage": attempt.stage})
        if bad_input and running:
            halt_locked(connection, attempt.job_id, JobState.FAILED, cause, bad_input=True)
        else:
            _settle(connection, attempt, running)


def give_back(database: Database, attempt: Attempt) -> None:
    """End an attempt that was stopped through no fault of the unit's."""
    with database.write() as connection:
        lock(connection, attempt.job_id)
        _update(connection, attempt, state=UnitState.WAITING)


def _update(connection: Connection, attempt: Attempt, **values: object) -> bool:
    return bool(connection.execute(_UPDATE_CURRENT, {**attempt.fence, **values}).rowcount)


def _fill_window(connection: Connection, job_id: int) -> list[Ticket]:
    room = WINDOW - connection.execute(_COUNT_SENT, {"job": job_id}).scalar_one()
    waiting = connection.execute(_NEXT_WAITING, {"job": job_id, "room": max(room, 0)})
    tickets = [Ticket(work, unit_id, Queue.of(is_small)) for work, unit_id, is_small in waiting]
    if tickets:
        connection.execute(_SEND, [{"unit": ticket.unit_id} for ticket in tickets])
    return tickets


def _settle(connection: Connection, attempt: Attempt, running: bool) -> int:
    """Fail the job once only failed units are left in the stage. Gives the number not done."""
    total, done, failed = connection.execute(_COUNTS, {"job": attempt.job_id, "stage": attempt.stage}).one()
    if running and failed and (done + failed == total or failed >= FAILED_UNITS_LIMIT):
        halt_locked(connection, attempt.job_id, JobState.FAILED)
    return int(total - done)
