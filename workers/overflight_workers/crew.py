"""The worker processes of one command, and the watch over them.

Leases are renewed and deadlines enforced from here, because native code can hold a worker's GIL for minutes.
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict

from overflight.errors import JobError
from overflight_workers.executor import worker_name
from overflight_workers.interrupts import uninterrupted
from overflight_workers.record import leases, roster, units
from overflight_workers.record.database import Database
from overflight_workers.record.units import Attempt
from overflight_workers.site import Site
from overflight_workers.threads import ONE_THREAD

_GRACE_S = 2.0  # for a halted job's unit to stop by itself, which saves starting a new worker
_IDLE_DEATHS_LIMIT = 3  # for each worker, within a minute


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    def __init__(self, database: Database, site: Site, only_quick: bool = False, niceness: int = 0) -> None:
        self._database = database
        self._name = secrets.token_hex(3)
        self._only_quick = only_quick
        orders = {"site": asdict(site), "crew": self._name, "only_quick": only_quick, "niceness": niceness}
        self._orders = json.dumps(orders).encode() + b"\n"
        self._enlisted: tuple[list[str], float] = [], 0.0  # who, and when
        self._workers: dict[str, subprocess.Popen[bytes]] = {}
        self._first_seen: dict[Attempt, float] = {}
        self._last_wanted: dict[Attempt, float] = {}
        self._idle_deaths: list[float] = []
        self._size = 0

    def grow_to(self, size: int) -> None:
        self._size = max(self._size, size)
        while len(self._workers) < size:
            self._start()

    def watch(self) -> list[str]:
        """Renew leases, and end workers that overrun. Call it about once a second. Tells of the workers lost."""
        news = []
        for name, process in list(self._workers.items()):
            if process.poll() is not None:
                news.append(self._bury(name, _ending(process.returncode)))

        now = time.monotonic()  # unlike the record's clock, this stands still while a laptop sleeps
        held = leases.held_by(self._database, list(self._workers))
        self._first_seen = {each.attempt: self._first_seen.get(each.attempt, now) for each in held}
        self._last_wanted = {
            each.attempt: now if each.wanted else self._last_wanted.get(each.attempt, now) for each in held
        }
        for attempt, name, deadline_s, _ in held:
            if now - self._last_wanted[attempt] > _GRACE_S:
                self._dismiss([name])
            elif now - self._first_seen[attempt] > deadline_s:
                overrun = f"ran past its deadline of {deadline_s} s"
                units.fail(self._database, attempt, f"it {overrun}")
                self._dismiss([name])
                news.append(f"Worker {name} {overrun}")
        if held:
            leases.renew(self._database, list(self._workers))
        if list(self._workers) != self._enlisted[0] or now - self._enlisted[1] > roster.ENLIST_EVERY_S:
            self._enlist()
        return news

    def close(self) -> None:
        self._dismiss(list(self._workers))
        if self._enlisted[0]:
            self._enlist()

    def _enlist(self) -> None:
        self._enlisted = list(self._workers), time.monotonic()
        roster.enlist(self._database, self._name, self._enlisted[0], self._only_quick)

    def _start(self) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
        with uninterrupted():
            # A terminal sends Ctrl-C to workers too. They inherit this mask, so are deaf to it from the start.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "overflight_workers.worker"],  # -P: import nothing from the cwd
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    env=environment | ONE_THREAD,
                )
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            self._workers[worker_name(process.pid, self._name)] = process
            assert process.stdin is not None
            with suppress(BrokenPipeError):  # `watch` will find it dead
                process.stdin.write(self._orders)

    def _reap(self, names: list[str]) -> list[Attempt]:
        """End workers, and give the attempts that they held. Killing is safe: only a commit makes work count."""
        processes = [self._workers.pop(name) for name in names]
        for process in processes:
            process.kill()
        for process in processes:
            process.communicate()
        return [lease.attempt for lease in leases.held_by(self._database, names)]

    def _dismiss(self, names: list[str]) -> None:
        with uninterrupted():
            for attempt in self._reap(names):
                units.give_back(self._database, attempt)

    def _bury(self, name: str, ending: str) -> str:
        attempts = self._reap([name])
        for attempt in attempts:
            units.fail(self._database, attempt, f"its worker {ending}")
        if not attempts:
            # No unit's tries run out here, so without a limit workers that cannot start would be started for ever.
            now = time.monotonic()
            self._idle_deaths = [*(then for then in self._idle_deaths if now - then < 60), now]
            if len(self._idle_deaths) >= _IDLE_DEATHS_LIMIT * self._size:
                raise JobError(f"workers keep stopping before they take any work; the last one {ending}")
        return f"Worker {name} {ending}"


def _ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    if status == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"died of signal {-status} ({signal.strsignal(-status)})"
