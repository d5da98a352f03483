"""Handing out a job's units, a window at a time.

The statements that run for every unit are built once: building one costs more than running it.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, insert, select, update

from overflight_workers.record.database import Database, Now
from overflight_workers.record.jobs import halt_locked, lock
from overflight_workers.record.tables import JobState, Queue, UnitState, jobs, stages, unit_has_stage, units

WINDOW = 8  # of a job's units in the broker at once; each claim refills it, so it does not limit the workers
ROWS_AT_ONCE = 128
HELD_UP_AFTER = 3  # hand-backs. The outage may be its job's alone, and must not keep other jobs from their turn
FAILED_UNITS_LIMIT = 10  # beyond this the fault is not in the units, and trying the rest would waste hours


class Priority(IntEnum):
    """Among the steps that Celery keeps apart on Redis."""

    URGENT = 0
    EARLY = 3  # a stage's first window, so that a short job overtakes a long one; and a unit that has had its turn
    USUAL = 6


class Ticket(NamedTuple):
    """A message: the task's name, the unit, and where it waits."""

    work: str
    unit_id: int
    queue: str
    priority: Priority


_handed_back = units.c.attempt - units.c.failures - units.c.losses
_is_held_up = (_handed_back >= HELD_UP_AFTER) & units.c.last_lost.is_distinct_from(units.c.attempt)

# The units of the jobs that are open to workers, with what a ticket says of them.
OPEN_UNITS = (
    select(units.c.id, units.c.number, units.c.attempt, stages.c.work, jobs.c.small, jobs.c.urgent, jobs.c.channel)
    .add_columns(_is_held_up.label("is_held_up"))
    .join_from(units, stages, unit_has_stage)
    .join(jobs, jobs.c.id == units.c.job_id)
    .where(jobs.c.state == JobState.RUNNING, jobs.c.channel.is_not(None))
)
_others = units.alias()
IN_WINDOW = (
    select(func.count()).where(_others.c.job_id == jobs.c.id, _others.c.state == UnitState.SENT).scalar_subquery()
)

_NEXT_WAITING = (
    OPEN_UNITS.where(units.c.job_id == bindparam("job"), units.c.state == UnitState.WAITING)
    .order_by(units.c.number)
    .limit(bindparam("room"))
    .with_for_update(of=units, skip_locked=True)
)
_SEND = update(units).where(units.c.id == bindparam("unit")).values(state=UnitState.SENT, sent_at=Now())
_PRESENT_STAGE = (
    select(stages, IN_WINDOW.label("sent"))
    .join_from(stages, jobs)
    .where(stages.c.job_id == bindparam("job"), stages.c.done < stages.c.total)
)


def issue(connection: Connection, rows: Iterable[Row[*tuple[Any, ...]]]) -> list[Ticket]:
    """Record as sent these locked rows of `OPEN_UNITS`. The caller sends the tickets; if it cannot, a sweeper will."""
    tickets = [Ticket(row.work, row.id, Queue.of(row.small).on(row.channel), _priority(row)) for row in rows]
    if tickets:
        connection.execute(_SEND, [{"unit": ticket.unit_id} for ticket in tickets])
    return tickets


def _priority(row: Row[*tuple[Any, ...]]) -> Priority:
    if row.is_held_up:
        return Priority.USUAL
    if row.urgent:
        return Priority.URGENT
    return Priority.EARLY if row.number < WINDOW or row.attempt else Priority.USUAL


def issue_next(connection: Connection, job_id: int, room: int) -> list[Ticket]:
    return issue(connection, connection.execute(_NEXT_WAITING, {"job": job_id, "room": room}).all() if room > 0 else ())


def dispatch(database: Database, job_id: int) -> list[Ticket]:
    """Fill a job's window, making rows for the next units if need be."""
    with database.write(brief=True) as connection:
        if not lock(connection, job_id) or (stage := settle(connection, job_id)) is None:
            return []
        tickets = issue_next(connection, job_id, WINDOW - stage.sent)
        if (room := WINDOW - stage.sent - len(tickets)) <= 0 or stage.made == stage.total:
            return tickets
        made = min(stage.total, stage.made + ROWS_AT_ONCE)
        new = insert(units).values(job_id=job_id, stage=stage.position, state=UnitState.WAITING)
        connection.execute(new, [{"number": number} for number in range(stage.made, made)])
        tickets += issue_next(connection, job_id, room)
        connection.execute(update(stages).filter_by(job_id=job_id, position=stage.position).values(made=made))
        return tickets


def settle(connection: Connection, job_id: int) -> Row[*tuple[Any, ...]] | None:
    """Fail a locked job once only failed units are left in its stage. Otherwise gives that stage, if it is released."""
    stage = connection.execute(_PRESENT_STAGE, {"job": job_id}).first()
    if stage and (stage.done + stage.failed == stage.total or stage.failed >= FAILED_UNITS_LIMIT):
        halt_locked(connection, job_id, JobState.FAILED)
        return None
    return stage
