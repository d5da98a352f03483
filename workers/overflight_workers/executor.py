"""Running one unit and moving its job on: the same steps in a worker and in the calling process."""

import logging
import os
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from overflight.errors import InputError, OutageError, OverflightError
from overflight_workers.errors import NotFoundError, RecordAwayError, first_line
from overflight_workers.outages import Patience, outage_in
from overflight_workers.record import jobs, tickets, units
from overflight_workers.record.database import Database
from overflight_workers.record.status import job_status
from overflight_workers.record.tables import JobState
from overflight_workers.record.tickets import Ticket
from overflight_workers.record.units import Attempt, Claim
from overflight_workers.recorded_job import RecordedJob
from overflight_workers.store import Store

REPORT_EVERY_S = 0.5
_REPORT_IN_OUTAGE_S = 10.0  # each may wait seconds for a connection, while the unit could compute

_log = logging.getLogger(__name__)


class _Unwanted(BaseException):
    """Raised from `Unit.report`. Not an `Exception`, so that no handler in a plan swallows it."""


class Outcome(NamedTuple):
    word: str  # done, failed, returned or ignored
    line: str
    outage: OutageError | None = None


def worker_name(pid: int, crew: str) -> str:
    """Unique even among containers that share a host name and process ids."""
    return f"{socket.gethostname()}:{pid}:{crew}"


class Advancer:
    """Moves on the jobs of some channels."""

    def __init__(
        self, database: Database, store: Store, send: Callable[[list[Ticket]], None], channels: list[str]
    ) -> None:
        self.database, self.send, self.channels = database, send, channels
        self.job = lru_cache(maxsize=4)(partial(RecordedJob, database, store))

    def advance(self, job_id: int) -> None:
        """Release the next stage if its turn has come, and fill the window. Safe at any time, in any process."""
        with suppress(NotFoundError):  # the job was deleted meanwhile
            while (status := job_status(self.database, job_id)).state == JobState.RUNNING:
                if status.channel not in self.channels:
                    return
                if (stage := status.current) is None:
                    jobs.halt(self.database, job_id, JobState.COMPUTED)
                elif stage.total is None:
                    self._release(job_id, status.stages.index(stage), stage.title)
                else:
                    if not stage.running or stage.done + stage.failed + stage.running < stage.total:
                        self.send(tickets.dispatch(self.database, job_id))
                    return

    def _release(self, job_id: int, position: int, title: str) -> None:
        try:
            total = self.job(job_id).size_of(position)
        except Exception as error:
            if outage := outage_in(error):
                raise outage from None
            is_bad = isinstance(error, InputError)
            cause = str(error) if is_bad else f"{title} could not start: {cause_of(error)}"
            jobs.halt(self.database, job_id, JobState.FAILED, cause, is_bad)
        else:
            jobs.release(self.database, job_id, position, total)


class Executor:
    """`on_claim` hears of each attempt as it begins, and is given None once its end is on record."""

    def __init__(
        self,
        advancer: Advancer,
        patience: Patience,
        crew: str = "command",
        on_claim: Callable[[Claim | None], None] = lambda claim: None,
        on_report: Callable[[], object] = lambda: None,
    ) -> None:
        self._advancer, self._database, self._send = advancer, advancer.database, advancer.send
        self._surely = patience.until_done
        self._on_claim, self._on_report = on_claim, on_report
        self.name = worker_name(os.getpid(), crew)
        self.takes_units = self.keeps_units = True

    def run(self, unit_id: int) -> Outcome:
        claim = self._surely(partial(units.claim, self._database, unit_id, self.name, self._advancer.channels))
        if claim is None:
            return Outcome("ignored", "The message was stale")
        self._on_claim(claim)
        self._send(claim.refill)
        attempt, began = claim.attempt, time.monotonic()
        if claim.needs_rows:
            self._try_to_advance(attempt.job_id)
        outage, cause, left = None, None, None
        try:
            value = self._compute(attempt)
        except (Exception, SystemExit, _Unwanted) as error:
            seconds = time.monotonic() - began
            if isinstance(error, _Unwanted) or (outage := outage_in(error)):
                word, cause = "returned", str(outage) if outage else None
                ending = partial(units.give_back, self._database, attempt)
            else:
                word, cause, trace = "failed", cause_of(error), traceback.format_exc()
                ending = partial(units.fail, self._database, attempt, cause, trace, isinstance(error, InputError))
            self._send(self._surely(ending))
        else:
            seconds = time.monotonic() - began
            left = self._surely(partial(units.finish, self._database, attempt, value, seconds))
            word = "ignored" if left is None else "done"
        self._on_claim(None)
        outcome = Outcome(word, self._log(claim, word, cause, seconds), outage)
        if not left:
            self._try_to_advance(attempt.job_id)
        return outcome

    def _try_to_advance(self, job_id: int) -> None:
        with suppress(OutageError):  # a sweeper will, perhaps on a machine that is better off
            self._advancer.advance(job_id)

    def _compute(self, attempt: Attempt) -> str:
        if not self.takes_units:
            raise _Unwanted
        job = self._advancer.job(attempt.job_id)
        return job.compute(attempt.stage, attempt.index, attempt.number, self._reporter(attempt))

    def _reporter(self, attempt: Attempt) -> Callable[[float], None]:
        due = time.monotonic() + REPORT_EVERY_S

        def report(share: float) -> None:
            nonlocal due
            if not self.keeps_units:
                raise _Unwanted
            if time.monotonic() < due:
                return
            try:
                if not units.report(self._database, attempt, min(1.0, max(0.0, float(share)))):
                    raise _Unwanted
                self._on_report()
                due = time.monotonic() + REPORT_EVERY_S
            except RecordAwayError:
                due = time.monotonic() + _REPORT_IN_OUTAGE_S

        return report

    def _log(self, claim: Claim, word: str, cause: str | None, seconds: float) -> str:
        attempt = claim.attempt
        line = f"Job {attempt.job_id}, {claim.stage_name} {attempt.index}: {word} after {seconds:.1f} s"
        line += f": {cause}" if cause else ""
        facts = {"job": attempt.job_id, "stage": claim.stage_name, "unit": attempt.index, "attempt": attempt.number}
        facts |= {"worker": self.name, "seconds": round(seconds, 3), "outcome": word}
        _log.log(logging.WARNING if word == "failed" else logging.INFO, line, extra=facts)
        return line


def cause_of(error: BaseException) -> str:
    if isinstance(error, OverflightError):
        return str(error)
    return f"{type(error).__name__}: {first_line(error)}".removesuffix(": ")
