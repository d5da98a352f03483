"""Workers on a real Redis and PostgreSQL, whose units are timed from within."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks import stopwatch
from benchmarks.stopwatch import LAPS, PLANS, Lap
from cluster.commands import Command
from overflight_workers.record import roster
from overflight_workers.record.schema import open_record
from overflight_workers.settings import Settings
from services import Postgres, Redis, running


class Farm:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._numbers = stack, count(1)
        self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="overflight-")))
        self.redis, self.postgres = (stack.enter_context(running(kind)) for kind in (Redis, Postgres))
        self.store, self._laps = self.folder / "store", self.folder / "laps"
        self._laps.touch()
        self._settings = {
            "OVERFLIGHT_BROKER_URL": self.redis.url,
            "OVERFLIGHT_DATABASE_URL": self.postgres.url(),
            "OVERFLIGHT_STORE_URL": str(self.store),
            LAPS: str(self._laps),
            "PYTHONPATH": os.pathsep.join(map(str, [self._plug_in(), Path(__file__).parents[1], *_python_path()])),
        }
        with patch.dict(os.environ, self._settings):
            self.site = Settings(workspace=self.folder / "workspace").site()
        self.database = stack.enter_context(open_record(self.site.database_url))

    def _plug_in(self) -> Path:
        """It comes first on the path, so its plans stand in for those of the same name."""
        (info := self.folder / "plug-in" / "stopwatch-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stopwatch\nVersion: 1\n")
        entries = "".join(f"{name} = {stopwatch.__name__}:{name}\n" for name in PLANS)
        (info / "entry_points.txt").write_text(f"[overflight.plans]\n{entries}")
        sys.path.append(str(info.parent))  # here only for `wait`
        return info.parent

    def start(self, *arguments: object) -> Command:
        return self._stack.enter_context(Command(self.folder / str(next(self._numbers)), self._settings, *arguments))

    def add_worker(self, slots: int) -> Command:
        """Returns when all of its processes are ready."""
        wanted, worker = len(roster.at_work(self.database)) + slots, self.start("worker", "--workers", slots)
        while len(roster.at_work(self.database)) < wanted:
            if not worker.is_alive:
                raise SystemExit(worker.log)
            time.sleep(0.2)
        return worker

    def laps(self) -> list[Lap]:
        """Of the units that have ended since the last call that found any."""
        if lines := self._laps.read_text().splitlines():
            self._laps.write_text("")
        return [Lap(*json.loads(line)) for line in lines]


def _python_path() -> list[Path]:
    return [Path(part).absolute() for part in os.environ.get("PYTHONPATH", "").split(os.pathsep) if part]


def span_s(laps: list[Lap]) -> float:
    return max(lap.ended for lap in laps) - min(lap.began for lap in laps)


@contextmanager
def new_farm() -> Iterator[Farm]:
    with ExitStack() as stack:
        yield Farm(stack)
