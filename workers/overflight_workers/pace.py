"""A stage's rate and time left, from the progress that one process has seen."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from overflight_workers.record.status import StageStatus


class Outlook(NamedTuple):
    units_per_s: float
    left_s: float


class Pace:
    def __init__(self, stage: StageStatus) -> None:
        self._began = time.monotonic()
        self._found_at = stage.done + stage.partial
        # The rate is timed from the first progress, or the start of the workers would count as slow work.
        self._first: tuple[float, float] | None = None

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began

    def outlook(self, stage: StageStatus) -> Outlook | None:
        """None until the stage has been seen to move twice."""
        now, reached = time.monotonic(), stage.done + stage.partial
        if self._first is None and reached > self._found_at:
            self._first = (now, reached)
        since, start = self._first or (now, reached)
        if reached <= start or now <= since:
            return None
        rate = (reached - start) / (now - since)
        return Outlook(rate, ((stage.total or 0) - reached) / rate)
