"""`overflight worker`: lending this machine's cores to a shared broker."""

import logging
import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count

from overflight_workers.broker import check_broker
from overflight_workers.build import mismatch, this_build
from overflight_workers.crew import Crew, usable_cores
from overflight_workers.errors import NewerRecordError, RecordError, SettingsError
from overflight_workers.executor import worker_name
from overflight_workers.hands import Order
from overflight_workers.outages import Patience
from overflight_workers.record import jobs, roster
from overflight_workers.record.database import Database
from overflight_workers.record.schema import known_revision, open_record
from overflight_workers.site import Site
from overflight_workers.store import Store
from overflight_workers.sweeper import UPKEEP_S, Sweeper

_POLL_S = 0.1
_LEAVING_S = 3.0  # an idle worker looks up from the broker every two seconds
_HANDING_BACK_S = 5.0
_SCHEMA_EVERY_TICKS = 5
_TRIM_EVERY_S = 60.0

_log = logging.getLogger(__name__)


def lend_workers(site: Site, workers: int | None, grace_s: float) -> None:
    """Keep workers on the site's broker until SIGTERM, and then for up to `grace_s` while they end their units."""
    if site.broker_url is None:
        raise SettingsError(
            "there is no broker to join: set OVERFLIGHT_BROKER_URL. Without one, each command starts its own workers"
        )
    size, patience = workers or usable_cores(), Patience(_log.warning)
    with ExitStack() as stack:
        patience.until_done(partial(check_broker, site.broker_url))
        database = patience.until_done(lambda: stack.enter_context(open_record(site.database_url)))
        crew = stack.enter_context(closing(Crew(database, site, _log.warning)))
        terminated = stack.enter_context(_noting_sigterm())
        crew.grow_to(size)
        started = f"Started {size} worker{'s' * (size != 1)} of Overflight {this_build().version}."
        _log.info("%s Press Ctrl-C to stop.", started, extra={"workers": size, "version": this_build().version})
        try:
            with _sweeping(database, site, site.broker_url):
                _keep(database, crew, size, patience, until=terminated.is_set)
        except NewerRecordError as error:
            crew.close()
            _stand_by(database, str(error), until=terminated.is_set)
        else:
            _drain(crew, patience, grace_s)


def _keep(database: Database, crew: Crew, size: int, patience: Patience, until: Callable[[], bool]) -> None:
    for tick in _ticks(until):
        with patience.trying():
            if tick % _SCHEMA_EVERY_TICKS == 0:
                known_revision(database)
            try:
                crew.watch()
            except RecordError:
                known_revision(database)  # which may be the cause
                raise
            crew.grow_to(size)
            if outages := crew.outages:
                raise outages[0]


def _stand_by(database: Database, reason: str, until: Callable[[], bool]) -> None:
    """Stay on the roster, if its table allows, so that whoever waits for this machine hears why it does nothing."""
    _log.error("This worker refuses all work: %s", reason)
    name, build = worker_name(os.getpid(), secrets.token_hex(3)), this_build()
    for _ in _ticks(until):
        with suppress(RecordError):
            roster.enlist(database, name, roster.Muster({name: reason}, False, build.version, build.parts, False))


def _drain(crew: Crew, patience: Patience, grace_s: float) -> None:
    _log.info("Draining: running units get %g s to end. Another SIGTERM stops them at once.", grace_s)
    began = time.monotonic()

    def is_over() -> bool:
        passed_s = time.monotonic() - began
        crew.order(Order.DRAIN if passed_s < grace_s else Order.HAND_BACK)
        return crew.is_gone or passed_s > (_LEAVING_S if crew.is_idle else grace_s + _HANDING_BACK_S)

    for _ in _ticks(until=is_over):
        with patience.trying():
            crew.watch()


def _ticks(until: Callable[[], bool]) -> Iterator[int]:
    due, ticks = 0.0, count()
    while not until():
        if time.monotonic() >= due:
            due = time.monotonic() + UPKEEP_S
            yield next(ticks)
        time.sleep(_POLL_S)


@contextmanager
def _noting_sigterm() -> Iterator[threading.Event]:
    """The first sets the event. The second is as Ctrl-C."""
    terminated = threading.Event()

    def note(number: int, frame: object) -> None:
        if terminated.is_set():
            raise KeyboardInterrupt
        terminated.set()

    before = signal.signal(signal.SIGTERM, note)
    try:
        yield terminated
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _sweeping(database: Database, site: Site, url: str) -> Iterator[None]:
    """Jobs go on while their attendants are dead. In a thread, since nothing may hold up the renewal of leases."""
    stop, store, patience = threading.Event(), Store(site), Patience(_log.warning)

    def keep_on() -> None:
        refused, trim_at = set[int](), time.monotonic() + _TRIM_EVERY_S
        with closing(patience.until_done(partial(Sweeper, database, store, url))) as sweeper:
            while not stop.is_set():
                try:
                    with patience.trying():
                        running = jobs.running(database)
                        refused = _say_refusals(running, refused)
                        sweeper.sweep(job.id for job in running if job.channel in sweeper.channels)
                        if time.monotonic() >= trim_at:
                            trim_at = time.monotonic() + _TRIM_EVERY_S
                            store.trim_scratch([(job.id, job.key) for job in running])
                except Exception:
                    _log.exception("The sweep failed")
                stop.wait(UPKEEP_S)

    threading.Thread(target=keep_on, name="sweeper", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _say_refusals(running: list[jobs.Running], said: set[int]) -> set[int]:
    reasons = {job.id: reason for job in running if (reason := mismatch(job.needs, this_build().parts))}
    for job_id in reasons.keys() - said:
        _log.warning("This worker refuses job %s: %s", job_id, reasons[job_id], extra={"job": job_id})
    return set(reasons)
