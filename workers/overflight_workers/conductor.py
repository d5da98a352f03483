"""Running the dashboard's jobs. Any process may put one in the record; the server's conductor sees it to its end."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from sqlalchemy import select

from overflight.errors import InputError, JobError, OverflightError
from overflight.files import Data
from overflight.plans.deliver import deliver
from overflight_workers.broker import folder_url
from overflight_workers.crew import Crew, usable_cores
from overflight_workers.errors import ConflictError
from overflight_workers.executor import cause_of
from overflight_workers.locks import SERVER, Locks
from overflight_workers.pace import Outlook, Pace
from overflight_workers.queued import UPKEEP_S, check_broker, sweeper
from overflight_workers.record import jobs, tables
from overflight_workers.record.database import Database
from overflight_workers.record.status import JobStatus, job_statuses
from overflight_workers.record.tables import JobState
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.site import Site
from overflight_workers.store import Store

_POLL_S = 0.2
_NICENESS, _QUICK_NICENESS = 15, 7  # pages and saves go first, and then small jobs
_UNFINISHED = select(tables.jobs).where(tables.jobs.c.state.in_([JobState.RUNNING, JobState.COMPUTED]))

# Takes a job and the function that delivers it, and puts the report on record. After a crash it is called again.
Filer = Callable[[int, Callable[[], Data | None]], None]

_log = logging.getLogger(__name__)


class Conductor:
    def __init__(self, database: Database, site: Site, file: Filer) -> None:
        self._database, self._site, self._file = database, site, file
        self._store = Store(site)
        self._held = Locks(site)
        self._locks: dict[int, ExitStack] = {}  # they keep a command from taking up the same job
        self._deliveries: dict[int, Future[None]] = {}
        self._paces: dict[tuple[int, str], Pace] = {}
        self._stop = threading.Event()
        self.trouble: str | None = None  # why jobs cannot move at the moment

    def outlook(self, status: JobStatus) -> Outlook | None:
        """Of the present stage of any running job, the command line's too."""
        if status.state != JobState.RUNNING or not (stage := status.current) or not stage.total:
            return None
        return self._paces.setdefault((status.id, stage.name), Pace(stage)).outlook(stage)

    @contextmanager
    def running(self, workers: int | None) -> Iterator[None]:
        """One worker is kept free for small jobs. With no broker set, `workers` more are started for all others."""
        if self._held.is_held(SERVER):
            raise ConflictError("another `overflight serve` is already running on this workspace")
        with ExitStack() as stack:
            stack.enter_context(self._held.hold(SERVER, "the dashboard"))
            crews: dict[Crew, int] = {}
            local = self._site
            if url := local.broker_url:
                check_broker(url)
            else:
                shutil.rmtree(self._store.server_queue, ignore_errors=True)
                self._store.server_queue.mkdir()
                local = replace(self._site, broker_url=(url := folder_url(self._store.server_queue)))
                crews[Crew(self._database, local, niceness=_NICENESS)] = workers or usable_cores()
            crews[Crew(self._database, local, only_quick=True, niceness=_QUICK_NICENESS)] = 1
            for crew in crews:
                stack.enter_context(closing(crew))
            self._resume()
            stack.callback(lambda: self._release(set(self._locks)))
            couriers = stack.enter_context(ThreadPoolExecutor(4, "delivery"))
            sweep = stack.enter_context(sweeper(self._database, self._site, url))
            thread = threading.Thread(target=self._loop, args=(crews, sweep, couriers), name="conductor")
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._stop.set)
            yield

    def _resume(self) -> None:
        """The last server's local workers ended with it, so their units need not wait out their leases."""
        with self._database.read() as connection:
            rows = connection.execute(_UNFINISHED.where(tables.jobs.c.served)).all()
        for row in rows:
            jobs.resume(self._database, row.id, workers_live_on=self._site.broker_url is not None, served=True)

    def _loop(self, crews: dict[Crew, int], sweep: Callable[[list[int]], None], couriers: ThreadPoolExecutor) -> None:
        due = 0.0
        while not self._stop.is_set():
            try:
                if upkeep_is_due := time.monotonic() >= due:
                    due = time.monotonic() + UPKEEP_S
                    for crew, size in crews.items():
                        for news in crew.watch():
                            _log.warning(news)
                        crew.grow_to(size)
                self._follow(sweep, couriers, upkeep_is_due)
                self.trouble = None if upkeep_is_due else self.trouble
            except Exception as error:  # the broker or the database may come back
                if self.trouble != (trouble := cause_of(error)):
                    _log.error("Jobs are held up: %s", trouble, exc_info=not isinstance(error, OverflightError))
                self.trouble = trouble
            self._stop.wait(_POLL_S)

    def _follow(self, sweep: Callable[[list[int]], None], couriers: ThreadPoolExecutor, upkeep_is_due: bool) -> None:
        self._deliveries = {job_id: future for job_id, future in self._deliveries.items() if not future.done()}
        with self._database.read() as connection:
            unfinished = {row.id: row for row in connection.execute(_UNFINISHED)}
        served = {job_id: row for job_id, row in unfinished.items() if row.served}
        self._release(self._locks.keys() - served.keys() - self._deliveries.keys())
        new = [job_id for job_id, row in served.items() if job_id not in self._locks and self._take(job_id, row.key)]
        for job_id in self._locks.keys() & served.keys() - self._deliveries.keys():
            if served[job_id].state == JobState.COMPUTED:
                self._deliveries[job_id] = couriers.submit(self._deliver, job_id)
        if upkeep_is_due:
            self._paces = {key: pace for key, pace in self._paces.copy().items() if key[0] in unfinished}
            for status in job_statuses(self._database, unfinished.keys()) if unfinished else ():
                self.outlook(status)
        if due := list(self._locks) if upkeep_is_due else new:
            sweep(due)

    def _take(self, job_id: int, key: str) -> bool:
        with suppress(JobError), ExitStack() as lock:
            lock.enter_context(self._held.hold(key, f"job {job_id}"))
            self._locks[job_id] = lock.pop_all()
        return job_id in self._locks

    def _release(self, job_ids: set[int]) -> None:
        for job_id in job_ids:
            self._locks.pop(job_id).close()

    def _deliver(self, job_id: int) -> None:
        try:
            job, _ = jobs.load(self._database, job_id)
            results = RecordedJob(self._database, self._store, job_id)
            self._file(job_id, lambda: deliver(job, results))
            jobs.mark_delivered(self._database, job_id)
        except Exception as error:
            if not isinstance(error, OverflightError | OSError):
                _log.exception("Job %s could not be delivered", job_id)
            with self._database.write() as connection:
                jobs.halt_locked(connection, job_id, JobState.FAILED, cause_of(error), isinstance(error, InputError))
        else:
            results.files.delete()
            self._store.trim_cache()
