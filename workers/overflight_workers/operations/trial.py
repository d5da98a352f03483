"""Running the trial job, which shows that a worker takes a message, claims its unit and shares the store."""

import secrets
import time
from contextlib import closing
from dataclasses import dataclass

from overflight.errors import JobError
from overflight.plans.plan import Job
from overflight_workers.operations.probe import ECHO
from overflight_workers.record import jobs
from overflight_workers.record.database import Database
from overflight_workers.record.status import JobStatus
from overflight_workers.runner import run_job
from overflight_workers.site import Site
from overflight_workers.store import Store


class UntakenError(JobError):
    """No worker finished the trial job in time."""


@dataclass
class _Watch:
    patience_s: float
    started: float
    status: JobStatus | None = None

    def progress(self, status: JobStatus) -> None:
        self.status = status
        if not status.done and time.monotonic() - self.started > self.patience_s:
            raise UntakenError(f"No worker ran a trial job within {self.patience_s:g} s")

    def notice(self, text: str) -> None:
        pass


def try_a_worker(site: Site, patience_s: float) -> str:
    """The host that ran it. The job leaves nothing behind."""
    word, watch = secrets.token_hex(8), _Watch(patience_s, time.monotonic())
    try:
        with run_job(Job("probe", {"word": word}, "The doctor's trial"), site, 1, watch) as results:
            host, echo = str(results.value(ECHO)["host"]), results.folder(ECHO) / ECHO
            if not (echo.is_file() and echo.read_text("ascii") == word):
                raise JobError(f"What a worker on {host} wrote is not in this store")
            return host
    finally:
        if watch.status:
            with closing(Database(site.database_url)) as database, database.write() as connection:
                jobs.forget(connection, watch.status.id)
            Store(site).files(watch.status.id, watch.status.key).delete()
