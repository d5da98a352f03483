"""Keeping the claims of live workers, and finding what was lost. Neither waits for a row that another has locked."""

from collections.abc import Collection

from sqlalchemy import bindparam, select, update

from overflight_workers.record.database import Database, Now
from overflight_workers.record.tables import JobState, UnitState, jobs, units
from overflight_workers.record.tickets import IN_WINDOW, OPEN_UNITS, Ticket, issue
from overflight_workers.record.units import LEASE_S, Attempt, lose

# A lease that has run out gets this much more from when that is noticed. After an outage of the database all have run
# out, and their workers need a moment to reconnect.
DOUBT_S = 4.0

_running = units.c.state == UnitState.RUNNING
_listed = units.c.id.in_(bindparam("units", expanding=True))
_HELD = select(units.c.id, units.c.attempt, jobs.c.state).join_from(units, jobs).where(_listed, _running)
_unlocked = select(units.c.id).where(_listed, _running).with_for_update(skip_locked=True).correlate(None)
_RENEW = update(units).where(units.c.id.in_(_unlocked)).values(lease_until=Now() + LEASE_S, doubted=False)
_DOUBT = update(units).where(_listed).values(lease_until=Now() + DOUBT_S, doubted=True)
_OVERDUE = OPEN_UNITS.add_columns(units.c.state, units.c.doubted, units.c.worker, units.c.job_id, units.c.stage).where(
    units.c.state.in_([UnitState.RUNNING, UnitState.SENT]),
    units.c.job_id.in_(bindparam("jobs", expanding=True)),
    (_running & (units.c.lease_until < Now())) | (~_running & (units.c.sent_at < Now() - bindparam("patience"))),
)
_UNSENT = select(jobs.c.id).where(jobs.c.id.in_(bindparam("jobs", expanding=True)), IN_WINDOW == 0)


def renew(database: Database, attempts: Collection[Attempt]) -> set[Attempt]:
    """Gives the attempts that are still wanted: not fenced out, and of a job that is running."""
    if not attempts:
        return set()
    with database.read() as connection:
        rows = connection.execute(_HELD, {"units": [attempt.unit_id for attempt in attempts]})
        states = {(unit_id, number): state for unit_id, number, state in rows}
    held = {each: states[key] for each in attempts if (key := (each.unit_id, each.number)) in states}
    with database.write(brief=True) as connection:
        connection.execute(_RENEW, {"units": [attempt.unit_id for attempt in held]})
    return {attempt for attempt, state in held.items() if state == JobState.RUNNING}


def sweep(database: Database, job_ids: list[int], patience_s: float) -> list[Ticket]:
    """New tickets for the units whose workers are gone, and those sent more than `patience_s` ago but never claimed."""
    which = {"jobs": job_ids, "patience": patience_s}
    with database.read() as connection:
        if not connection.execute(_OVERDUE, which).all():
            return []
    with database.write(brief=True) as connection:
        overdue = connection.execute(_OVERDUE.with_for_update(of=units, skip_locked=True), which).all()
        tickets = issue(connection, [row for row in overdue if row.state == UnitState.SENT])
        lapsed = [row for row in overdue if row.state == UnitState.RUNNING]
        connection.execute(_DOUBT, {"units": [row.id for row in lapsed if not row.doubted]})
    for row in lapsed:
        if row.doubted:
            tickets += lose(database, Attempt(row.id, row.job_id, row.stage, row.number, row.attempt), row.worker)
    return tickets


def with_nothing_sent(database: Database, job_ids: list[int]) -> set[int]:
    with database.read() as connection:
        return set(connection.scalars(_UNSENT, {"jobs": job_ids}))
