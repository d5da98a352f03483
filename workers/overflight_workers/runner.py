"""Running a job to its end through the record, for any front end."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from overflight.errors import InputError, JobError
from overflight.plans.plan import Job, Results
from overflight_workers.executor import Executor
from overflight_workers.locks import Locks
from overflight_workers.observer import Observer
from overflight_workers.record import jobs
from overflight_workers.record.database import Database
from overflight_workers.record.schema import open_record
from overflight_workers.record.status import JobStatus, job_status
from overflight_workers.record.tables import JobState
from overflight_workers.record.units import Ticket
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.site import Site
from overflight_workers.store import Store


@contextmanager
def run_job(job: Job, site: Site, workers: int | None, observer: Observer) -> Iterator[Results]:
    """Run or resume a job, on at most `workers` local workers (None: the cores) unless the site has a broker.

    The job's files are deleted when the block ends without an error. Otherwise the same job resumes from them.
    """
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be at least 1, not {workers}")
    if site.broker_url is not None:
        from overflight_workers.queued import check_broker  # small jobs are spared importing Celery

        check_broker(site.broker_url)
    store, key = Store(site), jobs.key_of(job)
    with open_record(site.database_url) as database, Locks(site).hold(key, job.title):
        job_id = _resume(database, store, key, job, site, observer) or _create(database, store, key, job)
        recorded = RecordedJob(database, store, job_id)
        try:
            recorded.files.stage(job.spec, observer.notice)
            if job.small and site.broker_url is None:
                _run_here(database, store, job_id, observer)
            else:
                from overflight_workers.queued import run_on_broker, run_on_local_workers

                if site.broker_url is None:
                    run_on_local_workers(database, site, job_id, recorded.files, workers, observer)
                else:
                    run_on_broker(database, site, site.broker_url, job_id, observer)
        except BaseException:
            jobs.halt(database, job_id, JobState.INTERRUPTED)
            raise
        status = job_status(database, job_id)
        observer.progress(status)
        if status.state != JobState.COMPUTED:
            raise _error(status, recorded)
        yield recorded
        jobs.mark_delivered(database, job_id)
        recorded.files.delete()
        store.trim_cache()


def _resume(database: Database, store: Store, key: str, job: Job, site: Site, observer: Observer) -> int | None:
    job_id = jobs.find_undelivered(database, key)
    if job_id is None:
        return None
    files = store.files(job_id, key)
    if not files.exist() or (changed := files.changed_input(job.spec)):
        cause = f"{changed} has changed since job {job_id}" if files.exist() else f"The files of job {job_id} are gone"
        observer.notice(f"{cause}, so it starts again.")
        files.delete()
        with database.write() as connection:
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


def _run_here(database: Database, store: Store, job_id: int, observer: Observer) -> None:
    def show() -> None:
        observer.progress(job_status(database, job_id))

    queue: deque[Ticket] = deque()
    executor = Executor(database, store, queue.extend, on_report=show)
    executor.advance(job_id)
    while queue:
        show()
        executor.run(queue.popleft().unit_id)


def _error(status: JobStatus, recorded: RecordedJob) -> InputError | JobError:
    if status.bad_input:
        return InputError(status.error)
    if status.state == JobState.CANCELLED:
        return JobError(f"job {status.id} was cancelled; the same command resumes it")
    if status.error is not None:
        return JobError(f"job {status.id} failed: {status.error}")
    first, *others = recorded.failures()
    more = f" (and {len(others)} more)" if others else ""
    return JobError(
        f"job {status.id} failed at {first.stage}, {first.unit}{more}, after {first.tries} tries: "
        f"{first.cause.rstrip('.')}. See `overflight jobs show {status.id}`"
    )
