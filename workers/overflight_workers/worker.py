"""One worker process: a Celery worker that computes in its own main thread. A `Crew` starts, watches and ends it."""

import json
import logging
import os
import sys
import threading

from celery.exceptions import WorkerTerminate

from overflight.plans.plan import Work
from overflight_workers.broker import Broker
from overflight_workers.executor import Executor
from overflight_workers.record.database import Database
from overflight_workers.record.tables import Queue
from overflight_workers.site import Site
from overflight_workers.store import Store


def _exit_with_crew() -> None:
    """Standard input is a pipe from the crew's process, so it closes however that process ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    orders = json.loads(sys.stdin.readline())  # not arguments, where any user could read the passwords
    os.nice(orders["niceness"])  # before any thread starts, since each has its own on Linux
    threading.Thread(target=_exit_with_crew, daemon=True).start()
    for library in ("celery", "kombu"):
        logger = logging.getLogger(library)
        logger.setLevel(logging.CRITICAL)  # only what ends the worker
        logger.addHandler(logging.StreamHandler())

    site = Site(**orders["site"])
    assert site.broker_url is not None
    broker = Broker(site.broker_url)
    executor = Executor(Database(site.database_url), Store(site), broker.send, orders["crew"])

    def run_unit(unit_id: int) -> None:
        try:
            executor.run(unit_id)
        except Exception as error:
            # The outcome is not on record. If this worker lived on, its crew would keep renewing the lease.
            print(f"A worker is stopping: {error}", file=sys.stderr)
            raise WorkerTerminate(1) from error

    app = broker.app
    app.set_current()
    for work in Work:
        app.task(name=work.value, shared=False)(run_unit)
    # Without the event loop a worker asks for a message only when it is free, so none waits behind a long unit.
    worker = app.WorkController(
        queues=[queue.value for queue in ([Queue.QUICK] if orders["only_quick"] else Queue)],
        pool="solo",
        concurrency=1,
        use_eventloop=False,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    main()
