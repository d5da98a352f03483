"""One worker against two on Redis and PostgreSQL, and the share of their time that the queue and the record take."""

import shutil
import signal
import time
from collections.abc import Sequence
from statistics import mean
from typing import NamedTuple

from benchmarks.farm import Farm, new_farm, span_s
from benchmarks.harness import WORK, folder_of, header, row, train
from benchmarks.mosaic import mosaic
from benchmarks.stopwatch import Lap

_PAUSE_S = 2  # until a stopped worker's last request for a message has run out


class Timing(NamedTuple):
    units: int
    stage_s: float
    job_s: float  # from the start of its first unit to the end of its last
    command_s: float
    overhead: float  # in the stage


def _overhead(laps: list[Lap]) -> float:
    """The share of each worker's time, from its first unit to its last, that was not the units' own."""
    spans_s = [span_s([lap for lap in laps if lap.pid == pid]) for pid in {lap.pid for lap in laps}]
    return 1 - sum(lap.own_s for lap in laps) / sum(spans_s)


def _timed(farm: Farm, stage: str, arguments: Sequence[object]) -> Timing:
    shutil.rmtree(farm.store / "cache", ignore_errors=True)
    began, command = time.perf_counter(), farm.start(*arguments)
    if command.process.wait():
        raise SystemExit(command.log)
    command_s, laps = time.perf_counter() - began, farm.laps()
    fanned = [lap for lap in laps if lap.stage == stage]
    return Timing(len(fanned), span_s(fanned), span_s(laps), command_s, _overhead(fanned))


def compare(jobs: dict[str, tuple[str, Sequence[object], int]]) -> None:
    """Each job is the stage that fans out, the command's arguments, and the runs for each number of workers."""
    header(
        "", "Workers", "Units", "Stage, s", "Speed", "All stages, s", "Speed", "Command, s", "Speed", "Queue and record"
    )
    with new_farm() as farm:
        farm.add_worker(1)
        second = farm.add_worker(1)
        for name, (stage, arguments, runs) in jobs.items():
            _timed(farm, stage, arguments)  # warms both workers
            timings: dict[int, list[Timing]] = {1: [], 2: []}
            for _ in range(runs):
                for workers, order in ((1, signal.SIGSTOP), (2, signal.SIGCONT)):
                    second.signal(order)
                    time.sleep(_PAUSE_S)
                    timings[workers].append(_timed(farm, stage, arguments))
            for workers, own in timings.items():
                cells = []
                for field in ("stage_s", "job_s", "command_s"):
                    alone_s, times_s = ([getattr(each, field) for each in group] for group in (timings[1], own))
                    cells += [", ".join(f"{s:.1f}" for s in times_s), f"{mean(alone_s) / mean(times_s):.2f}"]
                row(name, workers, own[0].units, *cells, f"{mean(each.overhead for each in own):.1%}")


def run(names: Sequence[str]) -> None:
    if not (model := WORK / "santa-rosa.model").exists():
        train("santa-rosa")
    known = folder_of("santa-rosa") / "train"
    taught = min((known / "images").iterdir()), "--labels", known / "labels", "--target", "roofs"
    graph = "--operators", "classical", "--depth", 3
    compare(
        {
            "Detection": ("generate", ("detect", mosaic(), "--model", model, "--out", "maps"), 2),
            "Expansion": ("expand", ("train", *taught, *graph, "--out", "model"), 1),
        }
    )
