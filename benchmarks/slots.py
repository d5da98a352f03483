"""How many workers the queue and the record can feed, with stand-in units that only wait."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.farm import Farm, new_farm, span_s
from benchmarks.harness import header, row
from benchmarks.stopwatch import Lap
from overflight.plans.plan import Job
from overflight_workers.record.status import JobStatus
from overflight_workers.runner import run_job

_ROUNDS = 30  # of one-second units, for each slot
_INSTANT_UNITS = 4000


class _Enough(Exception):  # noqa: N818 (no error)
    pass


@dataclass
class _Watch:
    """An observer of a job, which may stop it once a unit is done."""

    stops_early: bool = False

    def progress(self, status: JobStatus) -> None:
        if self.stops_early and status.done:
            raise _Enough

    def notice(self, text: str) -> None:
        pass


def _run(farm: Farm, units: int, seconds: float, stops_early: bool = False) -> list[Lap]:
    job = Job("wait", {"units": units, "seconds": seconds}, "Wait")
    with suppress(_Enough), run_job(job, farm.site, None, _Watch(stops_early)):
        pass
    return farm.laps()


def _cpu_s(pid: int) -> float:
    """Of a process and all that it has started."""
    total_s = 0.0
    for process in (own := psutil.Process(pid), *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:4])
    return total_s


def run(names: Sequence[str], slots: int = 64) -> None:
    with new_farm() as farm:
        worker = farm.add_worker(slots)
        pids = [each.process.pid for each in (worker, farm.redis, farm.postgres)]
        _run(farm, 3 * slots, 1)  # each process connects, and loads the plan

        header(
            "Units", "Slots used", "Busy", "Units a second", "CPU a unit, ms: workers", "Redis", "PostgreSQL", "Command"
        )
        for units, seconds in ((_ROUNDS * slots, 1), (_INSTANT_UNITS, 0)):
            before_s = [*map(_cpu_s, pids), time.process_time()]
            laps = _run(farm, units, seconds)
            after_s = [*map(_cpu_s, pids), time.process_time()]
            costs = [f"{1000 * (after - before) / units:.2f}" for before, after in zip(before_s, after_s, strict=True)]
            busy = f"{sum(lap.own_s for lap in laps) / (slots * span_s(laps)):.1%}" if seconds else ""
            used = f"{len({lap.pid for lap in laps})} of {slots}"
            row(f"{units:,} of {seconds} s", used, busy, f"{units / span_s(laps):.1f}", *costs)

        memory_mb = sum(process.memory_full_info().pss for process in worker.family()) / 2**20 / slots
        submitted = time.time()
        first = min(lap.began for lap in _run(farm, 1_000_000, 1, stops_early=True))
        print(
            f"\nThe first of a million units started after {first - submitted:.2f} s. A slot took {memory_mb:.0f} MB."
        )
