"""Running one unit and moving its job on: the same steps in a worker and in the calling process."""

import os
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from overflight.errors import InputError, OverflightError
from overflight_workers.errors import NotFoundError, RecordError, first_line
from overflight_workers.record import jobs, units
from overflight_workers.record.database import Database
from overflight_workers.record.status import job_status
from overflight_workers.record.tables import JobState
from overflight_workers.record.units import Attempt, Ticket
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.store import Store

REPORT_EVERY_S = 0.5


class _Unwanted(BaseException):
    """Raised from `Unit.report`. Not an `Exception`, so that no handler in a plan swallows it."""


def worker_name(pid: int, crew: str) -> str:
    """Unique even among containers that share a host name and process ids."""
    return f"{socket.gethostname()}:{pid}:{crew}"


class Executor:
    def __init__(
        self,
        database: Database,
        store: Store,
        send: Callable[[list[Ticket]], None],
        crew: str = "command",
        on_report: Callable[[], object] = lambda: None,
    ) -> None:
        self._database = database
        self._send = send
        self._name = worker_name(os.getpid(), crew)
        self._on_report = on_report
        self.job = lru_cache(maxsize=4)(partial(RecordedJob, database, store))

    def run(self, unit_id: int) -> None:
        claimed = units.claim(self._database, unit_id, self._name)
        if claimed is None:
            return
        attempt, tickets = claimed
        self._send(tickets)
        try:
            value = self._compute(attempt)
        except _Unwanted:
            units.give_back(self._database, attempt)
        except (Exception, SystemExit) as error:
            units.fail(self._database, attempt, cause_of(error), traceback.format_exc(), isinstance(error, InputError))
        else:
            if units.finish(self._database, attempt, value) != 0:
                return
        with suppress(NotFoundError):  # the job was deleted meanwhile
            self.advance(attempt.job_id)

    def advance(self, job_id: int) -> None:
        """Release the next stage if its turn has come, and fill the window. Safe at any time, in any process."""
        while (status := job_status(self._database, job_id)).state == JobState.RUNNING:
            stage = status.current
            if stage is None:
                jobs.halt(self._database, job_id, JobState.COMPUTED)
            elif stage.total is None:
                self._release(job_id, status.stages.index(stage), stage.title)
            else:
                self._send(units.dispatch(self._database, job_id))
                return

    def _release(self, job_id: int, position: int, title: str) -> None:
        try:
            job = self.job(job_id)
            total = job.size_of(position)
        except RecordError:
            raise
        except InputError as error:
            jobs.halt(self._database, job_id, JobState.FAILED, str(error), bad_input=True)
        except Exception as error:
            jobs.halt(self._database, job_id, JobState.FAILED, f"{title} could not start: {cause_of(error)}")
        else:
            jobs.release(self._database, job_id, position, total)

    def _compute(self, attempt: Attempt) -> str:
        job = self.job(attempt.job_id)
        return job.compute(attempt.stage, attempt.index, attempt.number, self._reporter(attempt))

    def _reporter(self, attempt: Attempt) -> Callable[[float], None]:
        due = time.monotonic() + REPORT_EVERY_S

        def report(share: float) -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            if not units.report(self._database, attempt, min(1.0, max(0.0, float(share)))):
                raise _Unwanted
            self._on_report()
            due = time.monotonic() + REPORT_EVERY_S

        return report


def cause_of(error: BaseException) -> str:
    if isinstance(error, OverflightError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}".removesuffix(": ")
