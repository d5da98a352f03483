"""Running a job from the terminal, with its progress on stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from overflight_workers.pace import Pace

if TYPE_CHECKING:
    from rich.progress import TaskID

    from overflight.plans.plan import Job, Results, Runner
    from overflight_workers.record.status import JobStatus, StageStatus

_REDRAW_S = 0.25
_PLAIN_LINE_S = 30.0
_QUIET_S = 5.0


def queued_runner(workers: int | None, workspace: Path | None = None) -> Runner:
    """A runner on the user's settings. `workspace` takes the place of OVERFLIGHT_WORKSPACE."""
    from overflight_workers.runner import run_job
    from overflight_workers.settings import Settings

    settings = Settings() if workspace is None else Settings(workspace=workspace)

    @contextmanager
    def run(job: Job) -> Iterator[Results]:
        display = Bars() if sys.stderr.isatty() else Lines()
        if job.outlook:
            display.announce(job.outlook)
        with closing(display), run_job(job, settings.site(), workers, display) as results:
            display.close()  # the caller may print
            yield results

    return run


def _words(pace: Pace, stage: StageStatus) -> str:
    counts = f"{stage.done:,}/{stage.total:,}" if stage.total != 1 else f"{stage.done + stage.partial:.0%}"
    if stage.done == stage.total:
        return f"{counts} in {_clock(pace.elapsed_s)}"
    if (outlook := pace.outlook(stage)) is None:
        return counts
    rate, left_s = outlook
    speed = f"{rate:.1f}/s" if rate >= 1 else f"{1 / rate:.0f} s each"
    speed = speed if stage.total != 1 else f"{rate:.1%}/s"
    return f"{counts}, {speed}, {_clock(left_s)} left"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9)))).removeprefix("0:")


class _Stages:
    """Follows the stages that have work in this run, and says how each stands."""

    def __init__(self) -> None:
        self._paces: dict[str, Pace] = {}
        self._finished: set[str] = set()

    def news(self, status: JobStatus) -> Iterator[tuple[StageStatus, str]]:
        for stage in status.stages:
            if stage.total and stage.name not in self._finished:
                if stage.done == stage.total:
                    self._finished.add(stage.name)
                yield stage, _words(self._paces.setdefault(stage.name, Pace(stage)), stage)


class Bars:
    """One bar a stage, for a terminal."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[pace]}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._stages = _Stages()
        self._tasks: dict[str, TaskID] = {}
        self._due = 0.0

    def progress(self, status: JobStatus) -> None:
        for stage, pace in self._stages.news(status):
            if stage.name not in self._tasks:
                self._bars.start()
                self._tasks[stage.name] = self._bars.add_task(stage.title, total=stage.total, pace=pace)
            self._bars.update(self._tasks[stage.name], completed=stage.done + stage.partial, pace=pace)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _REDRAW_S
            self._bars.refresh()

    def notice(self, text: str) -> None:
        self._bars.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    announce = notice

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()


class Lines:
    """For logs: a line when a stage ends, and one now and then while it lasts.

    The first lines wait a moment, so that a job that stops on bad input prints its error and nothing else.
    """

    def __init__(self) -> None:
        self._stages = _Stages()
        self._due = time.monotonic() + _PLAIN_LINE_S
        self._quiet_until = time.monotonic() + _QUIET_S
        self._waiting: list[str] = []

    def progress(self, status: JobStatus) -> None:
        for stage, pace in self._stages.news(status):
            if stage.done == stage.total or time.monotonic() >= self._due:
                self._due = time.monotonic() + _PLAIN_LINE_S
                self._waiting.append(f"{stage.title}: {pace}")
        if self._waiting and (status.current is None or time.monotonic() >= self._quiet_until):
            self.notice("\n".join(self._waiting))
            self._waiting.clear()

    def announce(self, text: str) -> None:
        self._waiting.append(text)

    def notice(self, text: str) -> None:
        print(text, file=sys.stderr)

    def close(self) -> None:
        sys.stderr.flush()
