"""Slowing down the guessing of passwords."""

import hashlib
import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from limits import RateLimitItemPerMinute, storage, strategies
from werkzeug.exceptions import TooManyRequests

from overflight_workers.catalogue.names import folded

Result = TypeVar("Result")

# Wrong passwords in a quarter of an hour. One address cannot lock an account against the others.
_FOR_NAME_AT_ADDRESS, _FOR_ADDRESS, _FOR_NAME = (RateLimitItemPerMinute(count, 15) for count in (5, 30, 50))


class Throttle:
    def __init__(self) -> None:
        self._limiter = strategies.MovingWindowRateLimiter(storage.MemoryStorage())
        self._one_at_a_time = threading.Lock()  # or guesses sent together would all pass; a hash also takes 64 MB

    def attempt(self, name: str, address: str, check: Callable[[], Result | None]) -> Result | None:
        """Run `check`, for which None is a wrong password, unless there have been too many of those."""
        name = hashlib.sha256(folded(name).encode(errors="replace")).hexdigest()
        limits = [(_FOR_NAME_AT_ADDRESS, name + address), (_FOR_ADDRESS, address), (_FOR_NAME, name)]
        with self._one_at_a_time:
            if full := [each for each in limits if not self._limiter.test(*each)]:
                wait_s = max(self._limiter.get_window_stats(*each).reset_time for each in full) - time.time()
                message = f"Too many wrong passwords. Try again in {math.ceil(wait_s / 60)} min."
                raise TooManyRequests(message, retry_after=math.ceil(wait_s))
            if (result := check()) is None:
                for each in limits:
                    self._limiter.hit(*each)
            else:
                self._limiter.clear(*limits[0])
            return result
