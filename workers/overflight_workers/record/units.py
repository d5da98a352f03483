"""An attempt's life in the record: claimed, and then done, failed, lost or given back.

Each step may be repeated, as it is when the answer to its commit is lost. Those that every unit takes leave the job's
row alone, so that workers do not queue for it.
"""

from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, select, update

from overflight_workers.record.database import Database, Now
from overflight_workers.record.jobs import halt_locked, lock
from overflight_workers.record.tables import JobState, UnitState, jobs, stages, units
from overflight_workers.record.tickets import IN_WINDOW, OPEN_UNITS, WINDOW, Ticket, issue, issue_next, settle

LEASE_S = 6.0
TRIES = 3
LOSSES = 6  # machines die for many reasons, but one of them may be the unit


class Attempt(NamedTuple):
    unit_id: int
    job_id: int
    stage: int
    index: int  # type: ignore[assignment]
    number: int

    @property
    def keys(self) -> dict[str, int]:
        return {"unit": self.unit_id, "claim": self.number, "job": self.job_id, "at": self.stage}


class Claim(NamedTuple):
    attempt: Attempt
    stage_name: str
    deadline_s: int
    refill: list[Ticket]
    needs_rows: bool  # for the window to be refilled


_unit = units.c.id == bindparam("unit")
_running = units.c.state == UnitState.RUNNING
_current = _unit & (units.c.attempt == bindparam("claim")) & _running
_stage = (stages.c.job_id == bindparam("job")) & (stages.c.position == bindparam("at"))

_CLAIMABLE = (
    OPEN_UNITS.add_columns(units.c.job_id, units.c.stage, stages.c.name, stages.c.deadline_s)
    .add_columns((stages.c.made < stages.c.total).label("has_more"), IN_WINDOW.label("sent"))
    # A worker runs one unit at a time. If this one is already its own, it never heard that it had won it.
    .where(_unit, (units.c.state == UnitState.SENT) | (_running & (units.c.worker == bindparam("worker"))))
    .with_for_update(of=units)
)
_CLAIM = (
    update(units)
    .where(_unit)
    .values(state=UnitState.RUNNING, attempt=units.c.attempt + 1, lease_until=Now() + LEASE_S, doubted=False, share=0.0)
)
_job_runs = exists().where(jobs.c.id == units.c.job_id, jobs.c.state == JobState.RUNNING)
_REPORT = update(units).where(_current, _job_runs)
_END = update(units).where(_current)
_COUNT_DONE = update(stages).where(_stage).values(done=stages.c.done + 1, seconds=stages.c.seconds + bindparam("took"))
_LEFT = select(stages.c.total - stages.c.done - stages.c.failed).where(_stage)
_FOUND_AGAIN = (
    update(units)
    .where(_unit, units.c.last_lost == bindparam("claim"), units.c.state != UnitState.FAILED)
    .values(losses=units.c.losses - 1, last_lost=None)
)


def claim(database: Database, unit_id: int, worker: str, channels: list[str]) -> Claim | None:
    """A new attempt at a sent unit. None for a message that is stale, repeated or meant for another build."""
    with database.write(brief=True) as connection:
        row = connection.execute(_CLAIMABLE, {"unit": unit_id, "worker": worker}).first()
        if row is None or row.channel not in channels:
            return None
        connection.execute(_CLAIM, {"unit": unit_id, "worker": worker})
        refill = issue_next(connection, row.job_id, room := WINDOW - row.sent + 1)
    attempt = Attempt(unit_id, row.job_id, row.stage, row.number, row.attempt + 1)
    return Claim(attempt, row.name, row.deadline_s, refill, row.has_more and len(refill) < room)


def report(database: Database, attempt: Attempt, share: float) -> bool:
    """Record progress, and tell whether the attempt is still wanted."""
    with database.write(brief=True) as connection:
        return bool(connection.execute(_REPORT, {**attempt.keys, "share": share}).rowcount)


def finish(database: Database, attempt: Attempt, value: str, seconds: float) -> int | None:
    """Record a result. Gives the number of the stage's units that have yet to end, or None if it is fenced out."""
    with database.write(brief=True) as connection:
        if not _end(connection, attempt, state=UnitState.DONE, value=value, cause=None, trace=None):
            return None
        connection.execute(_COUNT_DONE, {**attempt.keys, "took": seconds})
    with database.read() as connection:  # not before the commit, for which all other workers of the stage wait
        return connection.scalar(_LEFT, attempt.keys) or 0


def give_back(database: Database, attempt: Attempt) -> list[Ticket]:
    """End an attempt that was stopped through no fault of the unit's."""
    with database.write(brief=True) as connection:
        return _again(connection, attempt) if _end(connection, attempt, state=UnitState.WAITING) else []


def fail(
    database: Database, attempt: Attempt, cause: str, trace: str | None = None, bad_input: bool = False
) -> list[Ticket]:
    """Use up one of a unit's tries. Bad input uses up all of them, and fails the job at once."""
    with database.write(brief=True) as connection:
        is_running = lock(connection, attempt.job_id)
        if not _end(connection, attempt, state=UnitState.WAITING, cause=cause, trace=trace):
            return []
        if bad_input and is_running:
            halt_locked(connection, attempt.job_id, JobState.FAILED, cause, bad_input=True)
        return _count(connection, attempt, "failures", 1 if bad_input else TRIES, is_running and not bad_input)


def lose(database: Database, attempt: Attempt, worker: str) -> list[Ticket]:
    """End an attempt whose worker is silent. That uses no try, and is forgotten if the worker comes back."""
    with database.write(brief=True) as connection:
        is_running = lock(connection, attempt.job_id)
        cause = f"its workers kept vanishing, as if it stopped their machines; the last was {worker}"
        ending = {"state": UnitState.WAITING, "last_lost": attempt.number, "cause": cause, "trace": None}
        if not connection.execute(_END.where(units.c.doubted), attempt.keys | ending).rowcount:
            return []
        return _count(connection, attempt, "losses", LOSSES, is_running)


def _end(connection: Connection, attempt: Attempt, **values: Any) -> bool:
    if connection.execute(_END, attempt.keys | values).rowcount:
        return True
    connection.execute(_FOUND_AGAIN, attempt.keys)
    return False


def _again(connection: Connection, attempt: Attempt) -> list[Ticket]:
    """A unit that has had its turn does not wait for room in the window."""
    return issue(connection, connection.execute(OPEN_UNITS.where(_unit), attempt.keys).all())


def _count(connection: Connection, attempt: Attempt, mishap: str, limit: int, is_running: bool) -> list[Ticket]:
    so_far = connection.execute(select(units.c[mishap]).where(_unit), attempt.keys).scalar_one() + 1
    is_final = so_far >= limit
    state = UnitState.FAILED if is_final else UnitState.WAITING
    connection.execute(update(units).where(_unit).values({mishap: so_far, "state": state}), attempt.keys)
    counts = {mishap: stages.c[mishap] + 1, "failed": stages.c.failed + int(is_final)}
    connection.execute(update(stages).where(_stage).values(counts), attempt.keys)
    if is_final and is_running:
        settle(connection, attempt.job_id)
    return [] if is_final else _again(connection, attempt)
