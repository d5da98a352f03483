"""Looking at and steering a site's jobs from outside the commands that run them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from overflight.plans.plan import Job
from overflight_workers.errors import ConflictError
from overflight_workers.locks import SERVER, Locks
from overflight_workers.record import jobs
from overflight_workers.record.database import Database
from overflight_workers.record.schema import open_record
from overflight_workers.record.status import JobStatus, job_status, job_statuses
from overflight_workers.record.tables import JobState
from overflight_workers.recorded_job import Failure, RecordedJob
from overflight_workers.site import Site
from overflight_workers.store import Store


class Ledger:
    def __init__(self, database: Database, site: Site) -> None:
        self._database = database
        self._store = Store(site)
        self.locks = Locks(database)

    def statuses(self, job_ids: Collection[int] | None = None) -> list[JobStatus]:
        return [self._corrected(status) for status in job_statuses(self._database, job_ids)]

    def status(self, job_id: int) -> JobStatus:
        return self._corrected(job_status(self._database, job_id))

    def failures(self, job_id: int) -> list[Failure]:
        if not any(stage.failed for stage in self.status(job_id).stages):
            return []  # without importing the plan, which is slow
        return RecordedJob(self._database, self._store, job_id).failures()

    def cause(self, job_id: int) -> str | None:
        """Why a job that has stopped was not delivered."""
        if (status := self.status(job_id)).state == JobState.DELIVERED:
            return None
        return status.error or next((failure.cause for failure in self.failures(job_id)), f"it was {status.state}")

    def cancel(self, job_id: int) -> None:
        if not jobs.halt(self._database, job_id, JobState.CANCELLED):
            raise ConflictError(f"job {job_id} is not running: its state is {self.status(job_id).state}")

    def job_to_retry(self, job_id: int) -> Job:
        """The job that, given to a runner, resumes this one."""
        if self.status(job_id).state == JobState.DELIVERED:
            raise ConflictError(f"job {job_id} was delivered, so there is nothing to retry")
        job, key = jobs.load(self._database, job_id)
        if jobs.key_of(job) != key:
            raise ConflictError(f"job {job_id} was started by another version of Overflight: run its command again")
        return job

    def retry_on_server(self, job_id: int) -> None:
        """Leave the rest of a job to the dashboard, which takes it up as soon as it runs."""
        self.job_to_retry(job_id)
        status = self.status(job_id)
        if status.state == JobState.RUNNING or (status.state == JobState.COMPUTED and self._is_attended(status)):
            raise ConflictError(f"job {job_id} is still running")
        if not self._store.files(job_id, status.key).exist():
            raise ConflictError(f"the files of job {job_id} are gone: start it anew")
        jobs.resume(self._database, job_id, workers_live_on=True, served=True)

    def _is_attended(self, status: JobStatus) -> bool:
        return self.locks.is_held(SERVER if status.served else status.key)

    def _corrected(self, status: JobStatus) -> JobStatus:
        """A command that was killed could not record that its job and units had stopped."""
        if status.state == JobState.RUNNING and not self._is_attended(status):
            status = replace(status, state=JobState.INTERRUPTED)
        if status.state == JobState.RUNNING:
            return status
        return replace(status, stages=tuple(replace(stage, running=0, partial=0.0) for stage in status.stages))


@contextmanager
def open_ledger(site: Site) -> Iterator[Ledger]:
    with open_record(site.database_url) as database:
        yield Ledger(database, site)
