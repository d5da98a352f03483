"""A crew's hold on one worker process, and the little that the two say to each other."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from overflight_workers.record.units import Attempt
from overflight_workers.threads import ONE_THREAD

_TROUBLE_LASTS_S = 20.0  # a worker learns that it is over only from its next unit, which may never come


class Order(Enum):
    DRAIN = b"d"  # take no more units, and leave
    HAND_BACK = b"h"  # and stop the present one when it next reports


class Word(NamedTuple):
    """From a worker, whenever any of it changes."""

    attempt: Attempt | None
    deadline_s: int
    trouble: str | None
    is_disk_full: bool
    is_well: bool  # so any earlier trouble is over


class Hand:
    def __init__(self, orders: dict[str, Any]) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
        heard, told = os.pipe()
        # A terminal or a supervisor may signal workers too. They inherit this mask, so are deaf from the start.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "overflight_workers.worker"],  # -P: import nothing from the cwd
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env=environment | ONE_THREAD,
                pass_fds=[told],
            )
            self.word: Word | None = None  # the last; None until the worker has started up
            self._trouble: tuple[Word, float] | None = None
            self._listener = threading.Thread(target=self._listen, args=(heard,), daemon=True)
            self._listener.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.close(told)
        # Not as arguments, where any user could read the passwords.
        self._say(json.dumps(orders | {"pipe": told}).encode() + b"\n")

    @property
    def attempt(self) -> Attempt | None:
        return word.attempt if (word := self.word) else None

    @property
    def trouble(self) -> Word | None:
        last = self._trouble
        return last[0] if last and time.monotonic() - last[1] < _TROUBLE_LASTS_S else None

    def order(self, order: Order) -> None:
        self._say(order.value)

    def end(self) -> Attempt | None:
        """Gives the attempt that it held. Killing is safe: only a commit makes work count."""
        self.process.kill()
        self.process.communicate()
        self._listener.join()
        return self.attempt

    def _say(self, words: bytes) -> None:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):  # the crew will find it dead
            self.process.stdin.write(words)

    def _listen(self, pipe: int) -> None:
        with os.fdopen(pipe) as lines, suppress(json.JSONDecodeError):  # it was killed in mid-line
            for attempt, *rest in map(json.loads, lines):
                word = Word(attempt and Attempt(*attempt), *rest)
                if word.trouble or word.is_well:
                    self._trouble = (word, time.monotonic()) if word.trouble else None
                self.word = word
