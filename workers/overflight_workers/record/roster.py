"""Which workers there are, what each is doing, and how much waits for them."""

from typing import NamedTuple

from sqlalchemy import delete, func, insert, select

from overflight_workers.record.database import Database, Now
from overflight_workers.record.tables import JobState, Queue, UnitState, jobs, stages, unit_has_stage, units, workers

ENLIST_EVERY_S = 5.0
_is_gone = workers.c.seen_at < Now() - 3 * ENLIST_EVERY_S


class Worker(NamedTuple):
    name: str
    only_quick: bool
    job_id: int | None
    stage: str | None  # its title
    share: float | None


class Load(NamedTuple):
    jobs: int
    units: int  # of their present stages, that are not yet done


def enlist(database: Database, crew: str, names: list[str], only_quick: bool) -> None:
    """Say that these are all of a crew's workers."""
    with database.write() as connection:
        connection.execute(delete(workers).where((workers.c.crew == crew) | _is_gone))
        if names:
            new = insert(workers).values(crew=crew, only_quick=only_quick, seen_at=Now())
            connection.execute(new, [{"name": name} for name in names])


def at_work(database: Database) -> list[Worker]:
    query = (
        select(workers.c.name, workers.c.only_quick, units.c.job_id, stages.c.title, units.c.share)
        .outerjoin_from(workers, units, (units.c.worker == workers.c.name) & (units.c.state == UnitState.RUNNING))
        .outerjoin(stages, unit_has_stage)
        .where(~_is_gone)
        .order_by(workers.c.only_quick, workers.c.name)
    )
    with database.read() as connection:
        return [Worker(*row) for row in connection.execute(query)]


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
