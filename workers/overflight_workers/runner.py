"""Running a job to its end through the record, for any front end."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from overflight.errors import InputError, JobError, OutageError
from overflight.plans.plan import Job, Json, Results
from overflight_workers.attendance import admit, fail_if_files_are_gone
from overflight_workers.build import LOCAL
from overflight_workers.executor import Advancer, Executor
from overflight_workers.locks import Locks
from overflight_workers.observer import Observer
from overflight_workers.outages import Patience, naming_a_full_disk
from overflight_workers.record import jobs, leases
from overflight_workers.record.database import Database
from overflight_workers.record.schema import open_record
from overflight_workers.record.status import JobStatus, job_status
from overflight_workers.record.tables import JobState
from overflight_workers.record.tickets import Ticket
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.site import Site
from overflight_workers.store import Store


@dataclass(frozen=True)
class _PatientResults:
    """A delivery that is under way waits for the record and the store."""

    results: Results
    patience: Patience

    def count(self, stage: str) -> int:
        return self.patience.until_done(partial(self.results.count, stage))

    def value(self, stage: str, index: int = 0) -> Json:
        return self.patience.until_done(partial(self.results.value, stage, index))

    def folder(self, stage: str, index: int = 0) -> Path:
        return self.patience.until_done(partial(self.results.folder, stage, index))


@contextmanager
def run_job(job: Job, site: Site, workers: int | None, observer: Observer) -> Iterator[Results]:
    """Run or resume a job, on at most `workers` local workers (None: the cores) unless the site has a broker.

    The job's files are deleted when the block ends without an error. Otherwise the same job resumes from them.
    An outage is an error until the job is on record, since the settings may be wrong. After that it is waited out.
    """
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be at least 1, not {workers}")
    if site.broker_url is not None:
        from overflight_workers.broker import check_broker  # small jobs are spared importing Celery

        check_broker(site.broker_url)
    store, key = Store(site), jobs.key_of(job)
    patience = Patience(observer.notice, stops_when_full=site.broker_url is None)  # nobody else will make room
    surely = patience.until_done
    with open_record(site.database_url) as database, (locks := Locks(database)).hold(key, job.title):
        with naming_a_full_disk():
            job_id = _resume(database, store, key, job, site, observer) or _create(database, store, key, job)
        try:
            recorded = surely(partial(RecordedJob, database, store, job_id))
            surely(partial(admit, database, site, job_id, job, recorded.files, observer.notice))
            if job.small and site.broker_url is None:
                _run_here(database, store, recorded, observer, patience)
            else:
                from overflight_workers.queued import run_on_broker, run_on_local_workers

                if site.broker_url is None:
                    run_on_local_workers(database, site, recorded, workers, observer, patience)
                else:
                    run_on_broker(database, site, job, recorded, observer, patience)
        except BaseException:
            with suppress(OutageError):  # without its attendant it is shown as interrupted anyway
                locks.confirm(key)
                jobs.halt(database, job_id, JobState.INTERRUPTED)
            raise
        surely(partial(locks.confirm, key))
        status = surely(partial(job_status, database, job_id))
        observer.progress(status)
        if status.state != JobState.COMPUTED:
            raise surely(partial(_error, status, recorded))
        with naming_a_full_disk(), recorded.files.reading():
            yield _PatientResults(recorded, patience)
        surely(partial(jobs.mark_delivered, database, job_id))
        recorded.files.delete()
        store.trim_cache()


def _resume(database: Database, store: Store, key: str, job: Job, site: Site, observer: Observer) -> int | None:
    job_id = jobs.find_undelivered(database, key)
    if job_id is None:
        return None
    files = store.files(job_id, key)
    if not files.exist() or (changed := files.changed_input()):
        cause = f"{changed} has changed since job {job_id}" if files.exist() else f"The files of job {job_id} are gone"
        observer.notice(f"{cause}, so it starts again.")
        files.delete()
        with database.write(brief=True) as connection:
            jobs.forget(connection, job_id)
        return None
    jobs.resume(database, job_id, workers_live_on=site.broker_url is not None)
    done = job_status(database, job_id).done
    observer.notice(f"Resuming job {job_id}, with {done:,} unit{'s' * (done != 1)} already done.")
    return job_id


def _create(database: Database, store: Store, key: str, job: Job) -> int:
    with database.write() as connection:
        job_id = jobs.create(connection, job, key)
        store.files(job_id, key).start_afresh()
    return job_id


def _run_here(database: Database, store: Store, job: RecordedJob, observer: Observer, patience: Patience) -> None:
    def show() -> bool:
        observer.progress(status := job_status(database, job.id))
        return status.state == JobState.RUNNING

    def step() -> bool:
        if not queue:
            queue.extend(leases.sweep(database, [job.id], patience_s=-1))  # tickets that an outage took
            advancer.advance(job.id)
        if (is_running := show()) and queue and (outage := executor.run(queue.popleft().unit_id).outage):
            fail_if_files_are_gone(database, job.id, job.files)
            raise outage
        return is_running

    queue: deque[Ticket] = deque()
    advancer = Advancer(database, store, queue.extend, [LOCAL])
    executor = Executor(advancer, Patience(observer.notice, stops_when_full=True), on_report=show)
    while patience.until_done(step):
        pass


def _error(status: JobStatus, recorded: RecordedJob) -> InputError | JobError:
    if status.bad_input:
        return InputError(status.error)
    if status.state == JobState.CANCELLED:
        return JobError(f"job {status.id} was cancelled; the same command resumes it")
    if status.error is not None:
        return JobError(f"job {status.id} failed: {status.error}")
    if status.state != JobState.FAILED:
        return JobError(f"job {status.id} was taken up by another command during an outage, and is {status.state}")
    first, *others = recorded.failures()
    more = f" (and {len(others)} more)" if others else ""
    return JobError(
        f"job {status.id} failed at {first.stage}, {first.unit}{more}, after {first.tries} tries: "
        f"{first.cause.rstrip('.')}. See `overflight jobs show {status.id}`"
    )
