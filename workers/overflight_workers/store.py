"""The files of unfinished jobs, the cache that jobs share, and the lock that gives each job one command at a time."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from overflight.plans.plan import Json
from overflight_workers.site import Site

MAX_CACHE_BYTES = 1 << 30


@dataclass(frozen=True)
class JobFiles:
    root: Path

    @property
    def queue(self) -> Path:
        """The messages of the embedded broker."""
        return self.root / ".queue"

    def attempt(self, stage: str, index: int, attempt: int) -> Path:
        return self.root / stage / f"{index}.{attempt}"

    def checkpoints(self, stage: str, index: int) -> Path:
        return self.root / stage / f"{index}.checkpoints"

    def exist(self) -> bool:
        return self.root.is_dir()

    def stage(self, spec: Json, notice: Callable[[str], None]) -> None:
        """Put the job's inputs where workers find them. Slow the first time, and needed before any unit runs."""

    def changed_input(self, spec: Json) -> Path | None:
        """An input that is not as it was when it was staged, so that the job cannot be resumed."""

    def delete(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def start_afresh(self) -> None:
        self.delete()  # left by a record that has since been deleted
        self.root.mkdir(parents=True)


class Store:
    def __init__(self, site: Site) -> None:
        folder = site.store_folder
        self._jobs = Path(folder) / "jobs"
        self.cache = Path(folder) / "cache"
        self.server_queue = self._jobs / ".queue"

    def trim_cache(self) -> None:
        """Delete what was used longest ago."""
        files = []
        for path in self.cache.glob("*"):
            with suppress(FileNotFoundError):  # another command trims too
                files.append((path.stat(), path))
        kept = 0
        for state, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            kept += state.st_size
            if kept > MAX_CACHE_BYTES:
                path.unlink(missing_ok=True)

    def files(self, job_id: int, key: str) -> JobFiles:
        # The key keeps a new record, whose ids start again, away from the checkpoints of an old one's jobs.
        return JobFiles(self._jobs / f"{job_id}-{key}")
