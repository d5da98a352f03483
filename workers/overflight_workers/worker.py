"""One worker process: a Celery worker that computes in its own main thread. A `Crew` starts, watches and ends it."""

import io
import json
import logging
import os
import signal
import sys
import threading
import time
from typing import Any

from celery.exceptions import WorkerTerminate
from celery.worker.consumer import Consumer

from overflight.errors import JobError, OutageError
from overflight.plans.plan import Work
from overflight_workers.broker import Broker, is_shared
from overflight_workers.build import LOCAL, channels_of
from overflight_workers.errors import DiskFullError, RecordAwayError
from overflight_workers.executor import Advancer, Executor
from overflight_workers.hands import Order, Word
from overflight_workers.logs import set_up_logs
from overflight_workers.outages import RETRY_S, Patience
from overflight_workers.record.database import Database
from overflight_workers.record.tables import Queue
from overflight_workers.record.units import Claim
from overflight_workers.site import Site
from overflight_workers.store import Store

_FIRST_REST_S, _LONGEST_REST_S = 0.25, 8.0
_REST_GROWTH = 1.3  # slow, since the outage may be one job's, and the next unit another's
_HEARTBEAT_S = 5.0  # for Flower


class _Consumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Celery's own pauses between tries grow to half a minute."""
        return connection.ensure_connection(interval_start=RETRY_S, interval_step=RETRY_S, interval_max=2 * RETRY_S)


class _Worker:
    def __init__(self, orders: dict[str, Any]) -> None:
        site = Site(**orders["site"])
        assert site.broker_url is not None
        self._pipe: int = orders["pipe"]
        self._claim: Claim | None = None
        self._rest_s = 0.0
        self._patience = Patience(lambda text: self._tell(self._patience.outage, not self._patience.outage))

        broker, database, shared = Broker(site.broker_url), Database(site.database_url), is_shared(site.broker_url)
        channels = self._patience.until_done(lambda: channels_of(database)) if shared else [LOCAL]
        advancer = Advancer(database, Store(site), broker.send, channels)
        self._executor = Executor(advancer, self._patience, orders["crew"], self._note)
        broker.app.set_current()
        for work in Work:
            broker.app.task(name=work.value, shared=False, typing=False)(self._run)
        queues = [Queue.QUICK] if orders["only_quick"] else list(Queue)
        # Without the event loop a worker asks for a message only when it is free, so none waits behind a long unit.
        self._celery = broker.app.WorkController(
            hostname=f"overflight@{self._executor.name}",
            queues=[queue.on(channel) for channel in channels for queue in queues],
            pool="solo",
            concurrency=1,
            use_eventloop=False,
            consumer_cls=_Consumer,
            ready_callback=lambda consumer: self._tell(),
            task_events=shared,
            without_heartbeat=not shared,
            heartbeat_interval=_HEARTBEAT_S,
            without_mingle=True,
            without_gossip=True,
        )

    def work(self) -> int:
        self._celery.start()
        return self._celery.exitcode or 0

    def obey(self, order: Order) -> None:
        """Called from another thread."""
        self._executor.takes_units = False
        self._executor.keeps_units = order != Order.HAND_BACK
        self._celery.consumer.call_soon(self._leave)  # between two messages

    def _leave(self) -> None:
        try:
            self._celery.consumer.heart.stop()  # tells Flower
        finally:
            os._exit(0)

    def _run(self, unit_id: int) -> str:
        try:
            outcome = self._executor.run(unit_id)
        except Exception as error:
            logging.critical("A worker is stopping: %s", error)  # its crew then fails the attempt
            raise WorkerTerminate(1) from error
        if outcome.outage and not isinstance(outcome.outage, RecordAwayError):  # which is over by now
            # Failing takes no time, so without a rest this worker would take every message from those that can work.
            self._rest_s = min(_LONGEST_REST_S, _REST_GROWTH * self._rest_s or _FIRST_REST_S)
            self._tell(outcome.outage)
            time.sleep(self._rest_s)
        elif outcome.word == "done" and self._rest_s:
            self._rest_s = 0.0
            self._tell(is_well=True)
        if outcome.word == "failed":
            raise JobError(outcome.line)  # for Flower to show
        return outcome.line

    def _note(self, claim: Claim | None) -> None:
        self._claim = claim
        self._tell()

    def _tell(self, outage: OutageError | None = None, is_well: bool = False) -> None:
        attempt, deadline_s = (self._claim.attempt, self._claim.deadline_s) if self._claim else (None, 0)
        if isinstance(outage, RecordAwayError):
            outage = None  # the crew meets it too, and could pass it on only once it is over
        word = Word(attempt, deadline_s, str(outage) if outage else None, isinstance(outage, DiskFullError), is_well)
        os.write(self._pipe, json.dumps(word).encode() + b"\n")


def _listen(workers: list[_Worker]) -> None:
    """Standard input is a pipe from the crew's process, so it closes however that process ends."""
    while (order := os.read(sys.stdin.fileno(), 1)) and workers:
        workers[0].obey(Order(order))
    os._exit(0)


def main() -> None:
    orders = json.loads(io.FileIO(sys.stdin.fileno(), closefd=False).readline())  # unbuffered: orders may follow
    os.nice(orders["niceness"])  # before any thread starts, since each has its own on Linux
    os.set_inheritable(orders["pipe"], False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    workers: list[_Worker] = []
    threading.Thread(target=_listen, args=(workers,), daemon=True).start()
    if orders["log_level"]:
        set_up_logs(orders["log_level"])
    for library in ("celery", "kombu"):
        logging.getLogger(library).setLevel(logging.CRITICAL)  # only what ends the worker
    workers.append(_Worker(orders))
    sys.exit(workers[0].work())


if __name__ == "__main__":
    main()
