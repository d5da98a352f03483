"""The two sides of a broker: a command that waits for its job, and one that only lends workers."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NoReturn

from overflight_workers.broker import Broker, folder_url
from overflight_workers.crew import Crew, usable_cores
from overflight_workers.errors import BrokerError, NotFoundError, SettingsError
from overflight_workers.executor import Executor
from overflight_workers.observer import Observer
from overflight_workers.record import leases
from overflight_workers.record.database import Database
from overflight_workers.record.schema import open_record
from overflight_workers.record.status import JobStatus, job_status
from overflight_workers.record.tables import JobState
from overflight_workers.site import Site
from overflight_workers.store import JobFiles, Store

_POLL_S = 0.1
UPKEEP_S = 1.0
_RESEND_S = 2.0
_UNATTENDED_S = 5.0


def check_broker(url: str) -> None:
    with closing(Broker(url)) as broker:
        broker.backlog()


def run_on_local_workers(
    database: Database, site: Site, job_id: int, files: JobFiles, workers: int | None, observer: Observer
) -> None:
    """Run a job on a queue and workers of its own, so that no other command depends on them."""
    shutil.rmtree(files.queue, ignore_errors=True)
    files.queue.mkdir(exist_ok=True)
    url = folder_url(files.queue)
    limit = workers or usable_cores()
    with closing(Crew(database, replace(site, broker_url=url))) as crew, sweeper(database, site, url) as sweep:
        for status, upkeep_is_due in _follow(database, job_id, observer):
            if upkeep_is_due:
                for news in crew.watch():  # first, so that a pause of this process does not cost a lease
                    observer.notice(news)
                sweep([job_id])
            if (stage := status.current) and stage.total:
                crew.grow_to(min(limit, stage.total - stage.done - stage.failed))


def run_on_broker(database: Database, site: Site, url: str, job_id: int, observer: Observer) -> None:
    """Wait while the workers of a shared broker run a job."""
    done, attended_at, told = -1, 0.0, ""
    with sweeper(database, site, url) as sweep:
        for status, upkeep_is_due in _follow(database, job_id, observer):
            if status.done != done or any(stage.running for stage in status.stages):
                done, attended_at = status.done, time.monotonic()
            if not upkeep_is_due:
                continue
            trouble = ""
            try:
                sweep([job_id])
            except BrokerError:
                trouble = "Lost the broker; the job goes on when it is back."
                attended_at = time.monotonic()  # the workers need a moment to reconnect
            if time.monotonic() - attended_at > _UNATTENDED_S:
                trouble = "No worker is taking this job. Start one with `overflight worker` and the same settings."
            if trouble and trouble != told:
                observer.notice(trouble)
            told = trouble


def lend_workers(site: Site, workers: int | None, notice: Callable[[str], None]) -> NoReturn:
    """Keep workers on the site's broker until interrupted."""
    if site.broker_url is None:
        raise SettingsError(
            "there is no broker to join: set OVERFLIGHT_BROKER_URL. Without one, each command starts its own workers"
        )
    check_broker(site.broker_url)
    size = workers or usable_cores()
    with open_record(site.database_url) as database, closing(Crew(database, site)) as crew:
        crew.grow_to(size)
        notice(f"Started {size} worker{'s' * (size != 1)}. Press Ctrl-C to stop.")
        while True:
            time.sleep(UPKEEP_S)
            for news in crew.watch():
                notice(news)
            crew.grow_to(size)


@contextmanager
def sweeper(database: Database, site: Site, url: str) -> Iterator[Callable[[list[int]], None]]:
    """A function that sends again what these jobs lost, and moves them on."""
    with closing(Broker(url)) as broker:
        executor = Executor(database, Store(site), broker.send)

        def sweep(job_ids: list[int]) -> None:
            # The longer the queue, the likelier a message is waiting and not lost. So copies do not pile up.
            patience_s = _RESEND_S + broker.backlog()
            for job_id in job_ids:
                with suppress(NotFoundError):  # it was deleted meanwhile
                    leases.sweep(database, job_id, patience_s)
                    executor.advance(job_id)

        yield sweep


def _follow(database: Database, job_id: int, observer: Observer) -> Iterator[tuple[JobStatus, bool]]:
    """The job's status for as long as it runs, and whether upkeep is due."""
    due = 0.0
    while (status := job_status(database, job_id)).state == JobState.RUNNING:
        observer.progress(status)
        upkeep_is_due = time.monotonic() >= due
        if upkeep_is_due:
            due = time.monotonic() + UPKEEP_S
        yield status, upkeep_is_due
        time.sleep(_POLL_S)
