"""The slow steps at either end of a job of the dashboard, taken off the conductor's thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from overflight.errors import InputError, JobError, OutageError, OverflightError
from overflight.files import Data
from overflight.plans.deliver import deliver
from overflight_workers.attendance import admit, fail_if_files_are_gone
from overflight_workers.executor import cause_of
from overflight_workers.outages import minding_the_disk, outage_in
from overflight_workers.record import jobs
from overflight_workers.record.database import Database
from overflight_workers.record.status import job_status
from overflight_workers.record.tables import JobState
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.site import Site
from overflight_workers.store import Store

RETRY_S = 2.0

# Takes a job and the function that delivers it, and puts the report on record. After an outage it is called again.
Filer = Callable[[int, Callable[[], Data | None]], None]

_log = logging.getLogger(__name__)


class Errands:
    """One that meets an outage ends, a moment later, with its job as it was; so the conductor starts it again."""

    def __init__(self, database: Database, site: Site, file: Filer, on_end: Callable[[], None]) -> None:
        self._database, self._site, self._file, self._on_end = database, site, file, on_end
        self._store = Store(site)
        self._couriers = ThreadPoolExecutor(8, "delivery")
        self._closing = threading.Event()
        self._ended: dict[int, threading.Event] = {}
        self._outages: dict[int, OutageError] = {}
        self._looking = threading.Thread()

    @property
    def outages(self) -> list[OutageError]:
        return [outage for job_id, outage in self._outages.copy().items() if job_id in self._ended]

    def collect(self) -> tuple[set[int], set[int]]:
        """The jobs whose errands have ended since the last call, and those that still have one."""
        ended = {job_id for job_id, event in self._ended.items() if event.is_set()}
        for job_id in ended:
            del self._ended[job_id]
        return ended, set(self._ended)

    def admit(self, job_id: int) -> None:
        """Copying may take minutes. So no other job waits for this thread, nor does the server's end."""
        threading.Thread(target=self._errand(self._admit, job_id), name="admission", daemon=True).start()

    def deliver(self, job_id: int) -> None:
        self._couriers.submit(self._errand(self._deliver, job_id))

    def look_for_files(self, running: list[tuple[int, str]]) -> None:
        """A bucket that has fallen silent takes a minute to give up on."""

        def look() -> None:
            with suppress(OverflightError, OSError):  # the workers tell of an outage
                for job_id, key in running:
                    fail_if_files_are_gone(self._database, job_id, self._store.files(job_id, key))

        if running and not self._looking.is_alive():
            self._looking = threading.Thread(target=look, name="files", daemon=True)
            self._looking.start()

    def close(self) -> None:
        self._closing.set()
        self._couriers.shutdown()
        if self._looking.is_alive():
            self._looking.join(RETRY_S)

    def _errand(self, step: Callable[[int], None], job_id: int) -> Callable[[], None]:
        self._ended[job_id] = threading.Event()
        return partial(self._run, step, job_id, self._ended[job_id])

    def _run(self, step: Callable[[int], None], job_id: int, ended: threading.Event) -> None:
        try:
            step(job_id)
            self._outages.pop(job_id, None)
        except Exception as error:
            if outage := outage_in(error):
                self._outages[job_id] = outage
                self._closing.wait(RETRY_S)
            else:
                self._fail(job_id, error)
        finally:
            ended.set()
            self._on_end()

    def _fail(self, job_id: int, error: Exception) -> None:
        if not isinstance(error, OverflightError | OSError):
            _log.exception("Job %s failed", job_id, extra={"job": job_id})
        with suppress(OverflightError):  # it was deleted, or will be tried again
            if job_status(self._database, job_id).state in (JobState.RUNNING, JobState.COMPUTED):
                with self._database.write(brief=True) as connection:
                    jobs.halt_locked(
                        connection, job_id, JobState.FAILED, cause_of(error), isinstance(error, InputError)
                    )

    def _admit(self, job_id: int) -> None:
        job, key = jobs.load(self._database, job_id)
        if jobs.key_of(job) != key:
            raise JobError("it was started by another version of Overflight: start it anew")
        admit(self._database, self._site, job_id, job, self._store.files(job_id, key), _log.info)

    def _deliver(self, job_id: int) -> None:
        job, _ = jobs.load(self._database, job_id)
        results = RecordedJob(self._database, self._store, job_id)

        def deliver_here() -> Data | None:
            with minding_the_disk(Path(self._site.store_folder)), results.files.reading():
                return deliver(job, results)

        self._file(job_id, deliver_here)
        jobs.mark_delivered(self._database, job_id)
        results.files.delete()
        self._store.trim_cache()
