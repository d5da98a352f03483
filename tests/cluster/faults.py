"""The faults. Each strikes while a unit's process is held still, and says whether the record shows that it hit."""

import errno
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from cluster.commands import Command
from cluster.deployment import Cluster
from cluster.history import Change
from overflight_workers.record.leases import DOUBT_S
from overflight_workers.record.units import LEASE_S

PAST_A_LEASE_S = LEASE_S + DOUBT_S + 2


class Outcome(NamedTuple):
    is_hit: bool
    resume_s: float | None = None  # from the loss of a worker until its unit runs again


@dataclass
class Target:
    cluster: Cluster
    claim: Change
    worker: Command
    process: psutil.Process  # which computes the unit, and is stopped
    outage_s: float

    def let_go(self):
        with suppress(psutil.NoSuchProcess):
            self.process.resume()

    def taken_over(self):
        """Waits for that. It was no hit if the unit's result was already on its way."""
        history, lost_at = self.cluster.history, time.time()
        if self.cluster.until(lambda: history.end_of(self.claim), 0.2).state == "done":
            return Outcome(False)
        return Outcome(True, self.cluster.until(lambda: history.claim_after(self.claim), 0.2).at - lost_at)

    def ran_at(self, moment):
        return (end := self.cluster.history.end_of(self.claim)) is None or end.at > moment


def kill_child(target):
    target.process.kill()
    return target.taken_over()


def kill_worker(target):
    """As in a power cut, the servers are not told. Another machine then joins."""
    target.cluster.workers.remove(target.worker)
    target.worker.machine.unplug()
    target.worker.kill()
    target.cluster.add_worker()
    return target.taken_over()


def freeze_worker(target):
    target.worker.signal(signal.SIGSTOP)
    outcome = target.taken_over()
    target.worker.signal(signal.SIGCONT)
    return outcome


def cut_worker_off(target):
    target.worker.machine.unplug()
    target.let_go()
    outcome = target.taken_over()
    target.worker.machine.plug_in()
    return outcome


def restart_redis(target):
    """A hit needs messages to lose."""
    messages = target.cluster.waiting_messages()
    target.cluster.redis.stop()
    target.cluster.broker.close()
    target.let_go()
    time.sleep(target.outage_s)
    target.cluster.redis.start()
    return Outcome(bool(messages))


def duplicate_messages(target):
    """One copy goes beside each, so that two workers take them at once, and one arrives late."""
    broker, copied = target.cluster.broker, 0
    for queue, message in target.cluster.waiting_messages():
        copied += broker.linsert(queue, "before", message, message) > 0
        broker.lpush(queue, message)
    return Outcome(copied > 0)


def restart_postgres(target):
    """Without a clean shutdown."""
    target.cluster.postgres.stop()
    stopped_at = time.time()
    target.let_go()
    time.sleep(target.outage_s)
    target.cluster.postgres.start()
    target.cluster.history.reconnect()
    return Outcome(target.ran_at(stopped_at))


def kill_dashboard(target):
    target.cluster.dashboard.process.kill()
    target.cluster.dashboard.process.wait()
    is_hit = target.ran_at(time.time())
    target.let_go()
    time.sleep(target.outage_s)
    target.cluster.start_dashboard()
    return Outcome(is_hit)


def fill_disk(target):
    """A hit needs a unit to be turned back."""
    disk, history, began = target.cluster.disk, target.cluster.history, time.time()
    assert disk.is_mount()
    with (disk / "ballast").open("wb", buffering=0) as ballast:

        def fill():
            try:
                while True:
                    os.write(ballast.fileno(), bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

        fill()
        target.let_go()
        end = time.monotonic() + target.outage_s
        target.cluster.until(lambda: fill() or time.monotonic() > end)  # units that fail make room
    (disk / "ballast").unlink()
    return Outcome(bool(history.where("was = 'running' AND state <> 'done' AND at > %s", began)))


class Fault(NamedTuple):
    strike: Callable[[Target], Outcome]
    needs_messages: bool = False


FAULTS = {
    "kill a child": Fault(kill_child),
    "kill a worker": Fault(kill_worker),
    "freeze a worker": Fault(freeze_worker),
    "cut a worker off": Fault(cut_worker_off),
    "restart Redis empty": Fault(restart_redis, needs_messages=True),
    "duplicate messages": Fault(duplicate_messages, needs_messages=True),
    "restart PostgreSQL": Fault(restart_postgres),
    "kill the dashboard": Fault(kill_dashboard),
    "fill the disk": Fault(fill_disk),
}
