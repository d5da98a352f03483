"""A command that waits while workers run its job: its own, or those of a shared broker."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from overflight.plans.plan import Job
from overflight_workers.attendance import LOOK_EVERY_S, NO_WORKER, fail_if_files_are_gone, refusals
from overflight_workers.broker import folder_url
from overflight_workers.crew import Crew, usable_cores
from overflight_workers.observer import Observer
from overflight_workers.outages import Patience, require_room
from overflight_workers.record import roster
from overflight_workers.record.database import Database
from overflight_workers.record.status import JobStatus, job_status
from overflight_workers.record.tables import JobState
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.site import Site
from overflight_workers.store import Store
from overflight_workers.sweeper import UPKEEP_S, Sweeper

_POLL_S = 0.1
_UNATTENDED_S = 5.0


def run_on_local_workers(
    database: Database, site: Site, job: RecordedJob, workers: int | None, observer: Observer, patience: Patience
) -> None:
    """Run a job on a queue and workers of its own, so that no other command depends on them."""
    shutil.rmtree(job.files.queue, ignore_errors=True)
    patience.until_done(partial(job.files.queue.mkdir, exist_ok=True))
    url, limit = folder_url(job.files.queue), workers or usable_cores()
    crew = Crew(database, replace(site, broker_url=url), observer.notice)
    with closing(crew), closing(Sweeper(database, Store(site), url)) as sweeper:

        def upkeep() -> None:
            require_room(job.files.root)  # the broker's folder is there, and drops what it cannot write
            crew.watch()  # first, so that a pause of this process does not cost a lease
            sweeper.sweep([job.id])
            if outages := crew.outages:
                raise outages[0]

        for status in _follow(database, job, sweeper, upkeep, observer, patience):
            if (stage := status.current) and stage.total:
                crew.grow_to(min(limit, stage.total - stage.done - stage.failed))


def run_on_broker(
    database: Database, site: Site, job: Job, recorded: RecordedJob, observer: Observer, patience: Patience
) -> None:
    """Wait while the workers of a shared broker run a job, and say why if they do not."""
    assert site.broker_url is not None
    attended_at, told = time.monotonic(), set[str]()

    def upkeep() -> None:
        nonlocal attended_at
        if patience.outage:
            attended_at = time.monotonic()  # the workers need a moment to reconnect
        sweeper.sweep([recorded.id])
        reasons, is_any_able = refusals(roster.at_work(database), job.plan, job.small)
        if is_any_able:
            attended_at = time.monotonic()
            told.discard(NO_WORKER)
        elif time.monotonic() - attended_at > _UNATTENDED_S:
            reasons.append(NO_WORKER)
        for reason in reasons:
            if reason not in told:
                told.add(reason)
                observer.notice(reason)

    with closing(patience.until_done(partial(Sweeper, database, Store(site), site.broker_url))) as sweeper:
        for _ in _follow(database, recorded, sweeper, upkeep, observer, patience):
            pass


def _follow(
    database: Database,
    job: RecordedJob,
    sweeper: Sweeper,
    upkeep: Callable[[], None],
    observer: Observer,
    patience: Patience,
) -> Iterator[JobStatus]:
    """The job's status for as long as it runs."""
    patience.until_done(partial(sweeper.advance, job.id))
    upkeep_at, look_at = 0.0, time.monotonic() + LOOK_EVERY_S
    while True:
        try:
            status = job_status(database, job.id)
        except Exception as error:
            patience.bear(error)
        else:
            if status.state != JobState.RUNNING:
                return
            observer.progress(status)
            yield status
        if time.monotonic() >= upkeep_at:
            with patience.trying():
                if time.monotonic() >= look_at:
                    look_at = time.monotonic() + LOOK_EVERY_S
                    fail_if_files_are_gone(database, job.id, job.files)
                upkeep()
            upkeep_at = time.monotonic() + UPKEEP_S
        time.sleep(_POLL_S)
