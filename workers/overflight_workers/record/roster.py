"""Which workers there are, what each is doing, and how much waits for them."""

import json
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select

from overflight_workers.build import mismatch
from overflight_workers.record.database import Database, Now
from overflight_workers.record.jobs import running
from overflight_workers.record.tables import JobState, Queue, UnitState, jobs, stages, unit_has_stage, units, workers

ENLIST_EVERY_S = 5.0
_is_gone = workers.c.seen_at < Now() - 3 * ENLIST_EVERY_S


class Worker(NamedTuple):
    name: str
    only_quick: bool
    job_id: int | None
    stage: str | None  # its title
    share: float | None
    version: str
    draining: bool
    trouble: str | None  # the outage that keeps it from working
    refusing: str | None  # that, or why it cannot do one of the running jobs
    parts: tuple[str, ...]  # of its build; none unless it is on a shared broker


class Muster(NamedTuple):
    """What a crew says of itself."""

    troubles: dict[str, str | None]  # for each of its workers
    only_quick: bool
    version: str
    parts: tuple[str, ...]
    draining: bool


class Load(NamedTuple):
    jobs: int
    units: int  # of their present stages, that are not yet done


def enlist(database: Database, crew: str, muster: Muster) -> None:
    gone = select(workers.c.name).where(_is_gone).with_for_update(skip_locked=True).correlate(None)
    with database.write(brief=True) as connection:
        connection.execute(delete(workers).where(workers.c.crew == crew))
        if muster.troubles:
            alike = {"only_quick": muster.only_quick, "version": muster.version, "draining": muster.draining}
            new = insert(workers).values(crew=crew, seen_at=Now(), parts=json.dumps(muster.parts), **alike)
            connection.execute(new, [{"name": name, "trouble": trouble} for name, trouble in muster.troubles.items()])
        connection.execute(delete(workers).where(workers.c.name.in_(gone)))


def at_work(database: Database) -> list[Worker]:
    query = (
        select(workers.c.name, workers.c.only_quick, units.c.job_id, stages.c.title, units.c.share)
        .add_columns(workers.c.version, workers.c.draining, workers.c.trouble, workers.c.parts)
        .outerjoin_from(workers, units, (units.c.worker == workers.c.name) & (units.c.state == UnitState.RUNNING))
        .outerjoin(stages, unit_has_stage)
        .where(~_is_gone)
        .order_by(workers.c.only_quick, workers.c.name)
    )
    with database.read() as connection:
        rows = connection.execute(query).all()
    needs, found = {job.needs for job in running(database)}, []
    for row in rows:
        parts = tuple(json.loads(row.parts or "[]"))
        refusing = row.trouble or min(filter(None, (mismatch(each, parts) for each in needs)), default=None)
        found.append(Worker._make((*row[:-1], refusing, parts)))
    return found


def loads(database: Database) -> dict[Queue, Load]:
    query = (
        select(jobs.c.small, func.count(jobs.c.id.distinct()), func.sum(stages.c.total - stages.c.done))
        .join_from(jobs, stages)
        .where(jobs.c.state == JobState.RUNNING)
        .group_by(jobs.c.small)
    )
    with database.read() as connection:
        found = {Queue.of(small): Load(count, left or 0) for small, count, left in connection.execute(query)}
    return {queue: found.get(queue, Load(0, 0)) for queue in Queue}
