"""Running the dashboard's jobs. Any process may put one in the record; the server's conductor sees it to its end."""

import logging
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Row, select

from overflight.errors import JobError, OverflightError
from overflight_workers.attendance import LOOK_EVERY_S, refusals
from overflight_workers.broker import check_broker, folder_url
from overflight_workers.crew import Crew, usable_cores
from overflight_workers.errands import Errands, Filer
from overflight_workers.errors import ConflictError
from overflight_workers.executor import cause_of
from overflight_workers.locks import SERVER, Locks
from overflight_workers.pace import Outlook, Pace
from overflight_workers.record import jobs, roster, tables
from overflight_workers.record.database import Database
from overflight_workers.record.status import JobStatus, job_statuses
from overflight_workers.record.tables import JobState
from overflight_workers.site import Site
from overflight_workers.store import Store
from overflight_workers.sweeper import UPKEEP_S, Sweeper

_POLL_S = 0.2
_NICENESS, _QUICK_NICENESS = 15, 7  # pages and saves go first, and then small jobs
_UNFINISHED = select(tables.jobs).where(tables.jobs.c.state.in_([JobState.RUNNING, JobState.COMPUTED]))

_log = logging.getLogger(__name__)


class Conductor:
    def __init__(self, database: Database, site: Site, file: Filer) -> None:
        self._database, self._site = database, site
        self._store = Store(site)
        self._held = Locks(database)
        self._locks: dict[int, ExitStack] = {}  # they keep a command from taking up the same job
        self._stop, self._wake = threading.Event(), threading.Event()
        self._errands = Errands(database, site, file, self._wake.set)
        self._paces: dict[tuple[int, str], Pace] = {}
        self._look_at = 0.0
        self._refusal: str | None = None
        self.trouble: str | None = None  # why jobs cannot move at the moment

    def outlook(self, status: JobStatus) -> Outlook | None:
        """Of the present stage of any running job, the command line's too."""
        if status.state != JobState.RUNNING or not (stage := status.current) or not stage.total:
            return None
        return self._paces.setdefault((status.id, stage.name), Pace(stage)).outlook(stage)

    @contextmanager
    def running(self, workers: int | None) -> Iterator[None]:
        """One worker is kept free for small jobs. With no broker set, `workers` more are started for all others."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._held.hold(SERVER, "the dashboard"))
            except JobError:
                raise ConflictError("another `overflight serve` is already running on this workspace") from None
            crews: dict[Crew, int] = {}
            local = self._site
            if url := local.broker_url:
                check_broker(url)
            else:
                shutil.rmtree(self._store.server_queue, ignore_errors=True)
                self._store.server_queue.mkdir(parents=True)
                local = replace(self._site, broker_url=(url := folder_url(self._store.server_queue)))
                crews[Crew(self._database, local, _log.warning, niceness=_NICENESS)] = workers or usable_cores()
            crews[Crew(self._database, local, _log.warning, only_quick=True, niceness=_QUICK_NICENESS)] = 1
            for crew in crews:
                stack.enter_context(closing(crew))
            self._resume()
            stack.callback(lambda: self._release(set(self._locks)))
            stack.enter_context(closing(self._errands))
            sweeper = stack.enter_context(closing(Sweeper(self._database, self._store, url)))
            thread = threading.Thread(target=self._loop, args=(crews, sweeper), name="conductor")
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

    def _loop(self, crews: dict[Crew, int], sweeper: Sweeper) -> None:
        due = 0.0
        while not self._stop.is_set():
            trouble, bug = self.trouble, None
            try:
                if upkeep_is_due := time.monotonic() >= due:
                    due = time.monotonic() + UPKEEP_S
                    for crew, size in crews.items():
                        crew.watch()
                        crew.grow_to(size)
                unfinished = self._follow(sweeper)
                if upkeep_is_due:
                    self._keep_up(unfinished, sweeper)
                    outages = [*self._errands.outages, *(outage for crew in crews for outage in crew.outages)]
                    trouble = str(outages[0]) if outages else self._refusal
            except Exception as error:  # the broker or the database may come back
                trouble, bug = cause_of(error), None if isinstance(error, OverflightError) else error
            if trouble and trouble != self.trouble:
                _log.error("Jobs are held up: %s", trouble, exc_info=bug)
            self.trouble = trouble
            self._wake.wait(_POLL_S)
            self._wake.clear()

    def _follow(self, sweeper: Sweeper) -> dict[int, Row[Any]]:
        ended, busy = self._errands.collect()  # first, so that the rows show what the ended ones did
        with self._database.read() as connection:
            unfinished = {row.id: row for row in connection.execute(_UNFINISHED)}
        self._held.confirm(SERVER)
        served = {job_id: row for job_id, row in unfinished.items() if row.served}
        self._release(self._locks.keys() - served.keys() - busy)
        for job_id, row in served.items():
            if job_id in busy or not self._take(job_id, row.key):
                continue
            if row.state == JobState.COMPUTED:
                self._errands.deliver(job_id)
            elif row.channel is None:
                self._errands.admit(job_id)
            elif job_id in ended:
                sweeper.advance(job_id)
        return unfinished

    def _keep_up(self, unfinished: dict[int, Row[Any]], sweeper: Sweeper) -> None:
        self._paces = {key: pace for key, pace in self._paces.copy().items() if key[0] in unfinished}
        for status in job_statuses(self._database, unfinished.keys()) if unfinished else ():
            self.outlook(status)
        own = [row for row in unfinished.values() if row.id in self._locks and row.state == JobState.RUNNING]
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + LOOK_EVERY_S
            self._look_after([row for row in own if row.channel])
        sweeper.sweep(row.id for row in own)

    def _look_after(self, admitted: list[Row[Any]]) -> None:
        self._errands.look_for_files([(row.id, row.key) for row in admitted])
        self._refusal = None
        workers = roster.at_work(self._database) if admitted and self._site.broker_url else []
        for row in admitted:
            reasons, is_any_able = refusals(workers, row.plan, row.small)
            if reasons and not is_any_able:
                self._refusal = f"Job {row.id} waits. {reasons[0]}"

    def _take(self, job_id: int, key: str) -> bool:
        if job_id not in self._locks:
            with suppress(JobError), ExitStack() as lock:
                lock.enter_context(self._held.hold(key, f"job {job_id}"))
                self._locks[job_id] = lock.pop_all()
        return job_id in self._locks

    def _release(self, job_ids: set[int]) -> None:
        for job_id in job_ids:
            self._locks.pop(job_id).close()
