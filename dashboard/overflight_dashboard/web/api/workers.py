"""The workers and the queues."""

from typing import Literal

from pydantic import Field
from sqlalchemy import select

from overflight_dashboard.web.api.jobs import visible_to
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Page, Paging, Shown
from overflight_dashboard.web.services import services, workspace
from overflight_workers.catalogue.tables import Order, User
from overflight_workers.operations.figures import WorkerState, state_of
from overflight_workers.record import roster
from overflight_workers.record.tables import Queue, jobs

routes = Routes("workers")


class WorkerShown(Shown):
    name: str = Field(description="Its host, process and crew.")
    only_quick: bool = Field(description="Whether it is kept free for small jobs.")
    is_busy: bool
    state: WorkerState
    version: str
    refusing: str | None = Field(description="Why it takes no work, or not that of some running job.")
    job_id: int | None = Field(description="None also if the job is another project's.")
    job_title: str | None
    stage: str | None
    share: float | None = Field(description="Of its unit.")


class QueueShown(Shown):
    name: Literal["main", "quick"]
    jobs: int
    units: int = Field(description="Left in those jobs' present stages.")
    workers: int = Field(description="That take from it.")


class Queues(Shown):
    broker: Literal["embedded", "redis"]
    trouble: str | None = Field(description="Why jobs cannot move at the moment.")
    queues: list[QueueShown]


@routes("GET", "/workers", Who.OPERATOR)
def list_workers(user: User, query: Paging) -> Page[WorkerShown]:
    """Every worker that has been heard from in the last seconds."""
    workers = roster.at_work(workspace().database)
    busy_with = jobs.c.id.in_([worker.job_id for worker in workers])
    with workspace().read() as record:
        visible = select(jobs.c.id, jobs.c.title).outerjoin_from(jobs, Order).where(busy_with, visible_to(user))
        titles = dict(record.execute(visible).all())
    hidden = dict.fromkeys(("job_id", "stage", "share"))
    return query.of(
        [
            WorkerShown(
                **worker._asdict() | ({} if worker.job_id in titles else hidden),
                state=state_of(worker),
                is_busy=worker.job_id is not None,
                job_title=titles.get(worker.job_id),
            )
            for worker in workers
        ]
    )


@routes("GET", "/queues", Who.OPERATOR)
def get_queues() -> Queues:
    """How much work waits. Small jobs have a queue of their own."""
    workers, loads = roster.at_work(workspace().database), roster.loads(workspace().database)
    return Queues(
        broker="redis" if workspace().site.broker_url else "embedded",
        trouble=services().conductor.trouble,
        queues=[
            QueueShown(name="main", **loads[Queue.MAIN]._asdict(), workers=sum(not w.only_quick for w in workers)),
            QueueShown(name="quick", **loads[Queue.QUICK]._asdict(), workers=len(workers)),
        ],
    )
