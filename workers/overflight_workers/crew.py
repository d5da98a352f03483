"""The worker processes of one command, and the watch over them.

Leases are renewed and deadlines enforced from here, because native code can hold a worker's GIL for minutes.
"""

import os
import secrets
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from overflight.errors import JobError, OutageError
from overflight_workers.broker import Broker, is_shared
from overflight_workers.build import this_build
from overflight_workers.errors import DiskFullError, RecordError
from overflight_workers.executor import worker_name
from overflight_workers.hands import Hand, Order
from overflight_workers.interrupts import uninterrupted
from overflight_workers.logs import level_in_force
from overflight_workers.record import leases, roster, units
from overflight_workers.record.database import Database
from overflight_workers.record.tickets import Ticket
from overflight_workers.record.units import Attempt
from overflight_workers.site import Site

_GRACE_S = 2.0  # for a halted job's unit to stop by itself, which saves starting a new worker
_LONGEST_TICK_S = 5.0  # a longer gap is an outage or a freeze, which does not count against a deadline
_STILLBIRTHS_LIMIT = 3  # for each worker, within a minute


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    def __init__(
        self, database: Database, site: Site, notice: Callable[[str], None], only_quick: bool = False, niceness: int = 0
    ) -> None:
        assert site.broker_url is not None
        self._database, self._notice, self._only_quick = database, notice, only_quick
        self._broker = Broker(site.broker_url)
        self._parts = this_build().parts if is_shared(site.broker_url) else ()
        self._name = secrets.token_hex(3)
        self._orders = {"site": asdict(site), "crew": self._name, "only_quick": only_quick, "niceness": niceness}
        self._hands: dict[str, Hand] = {}
        self._size = 0
        self._order: Order | None = None
        self._owed: list[Callable[[], list[Ticket]]] = []  # ends of attempts that are not yet on record
        self._spent_s: dict[Attempt, float] = {}
        self._last_wanted: dict[Attempt, float] = {}
        self._watched_at = time.monotonic()  # unlike the record's clock, this stands still while a laptop sleeps
        self._enlisted: tuple[roster.Muster | None, float] = None, 0.0
        self._stillbirths: list[float] = []

    def grow_to(self, size: int) -> None:
        self._size = max(self._size, size)
        while len(self._hands) < size:
            with uninterrupted():
                hand = Hand(self._orders | {"log_level": level_in_force()})
                self._hands[worker_name(hand.process.pid, self._name)] = hand

    def order(self, order: Order) -> None:
        if order != self._order:
            self._order = order
            for hand in self._hands.values():
                hand.order(order)

    @property
    def is_gone(self) -> bool:
        return all(hand.process.poll() is not None for hand in self._hands.values())

    @property
    def is_idle(self) -> bool:
        return not any(hand.attempt for hand in self._hands.values())

    @property
    def outages(self) -> list[OutageError]:
        """That the workers have met lately."""
        words = filter(None, (hand.trouble for hand in self._hands.values()))
        return [(DiskFullError if word.is_disk_full else OutageError)(word.trouble) for word in words]

    def watch(self) -> None:
        """Renew leases, and end workers that overrun. Call it about once a second, also during an outage."""
        for name, hand in list(self._hands.items()):
            if hand.process.poll() is not None:
                self._bury(name, hand.process.returncode)
        busy = {name: word for name, hand in self._hands.items() if (word := hand.word) and word.attempt}
        attempts = [word.attempt for word in busy.values() if word.attempt]
        wanted = leases.renew(self._database, attempts)

        now = time.monotonic()
        tick_s, self._watched_at = min(now - self._watched_at, _LONGEST_TICK_S), now
        self._spent_s = {each: self._spent_s.get(each, -tick_s) + tick_s for each in attempts}
        self._last_wanted = {each: now if each in wanted else self._last_wanted.get(each, now) for each in attempts}
        for (name, word), attempt in zip(busy.items(), attempts, strict=True):
            if self._hands[name].attempt != attempt:
                continue
            if now - self._last_wanted[attempt] > _GRACE_S:
                self._dismiss(name)
            elif self._spent_s[attempt] > word.deadline_s:
                overrun = f"ran past its deadline of {word.deadline_s} s"
                self._owed.append(partial(units.fail, self._database, attempt, f"it {overrun}"))
                self._dismiss(name)
                self._notice(f"Worker {name} {overrun}")
        self._pay()
        self._enlist()

    def close(self) -> None:
        with uninterrupted():
            for hand in self._hands.values():
                hand.process.kill()
            for name in list(self._hands):
                self._dismiss(name)
            with suppress(RecordError):  # the leases will run out
                self._pay()
                if self._enlisted[0]:
                    self._enlist()
            self._broker.close()

    def _pay(self) -> None:
        while self._owed:
            self._broker.send(self._owed[0]())
            del self._owed[0]

    def _enlist(self) -> None:
        troubles = {name: (word := hand.trouble) and word.trouble for name, hand in self._hands.items() if hand.word}
        muster = roster.Muster(troubles, self._only_quick, this_build().version, self._parts, self._order is not None)
        if muster != self._enlisted[0] or time.monotonic() - self._enlisted[1] > roster.ENLIST_EVERY_S:
            roster.enlist(self._database, self._name, muster)
            self._enlisted = muster, time.monotonic()

    def _dismiss(self, name: str) -> None:
        with uninterrupted():
            if attempt := self._hands.pop(name).end():
                self._owed.append(partial(units.give_back, self._database, attempt))

    def _bury(self, name: str, status: int) -> None:
        hand, ending = self._hands.pop(name), _ending(status)
        if attempt := hand.end():
            self._owed.append(partial(units.fail, self._database, attempt, f"its worker {ending}"))
        elif self._order and not status:
            return
        elif hand.word is None:
            # No unit's tries run out here, so without a limit workers that cannot start would be started for ever.
            now = time.monotonic()
            self._stillbirths = [*(then for then in self._stillbirths if now - then < 60), now]
            if len(self._stillbirths) >= _STILLBIRTHS_LIMIT * self._size:
                raise JobError(f"workers keep stopping before they take any work; the last one {ending}")
        self._notice(f"Worker {name} {ending}")


def _ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    if status == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"died of signal {-status} ({signal.strsignal(-status)})"
