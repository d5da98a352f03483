"""The files of unfinished jobs, the cache that jobs share, and the lock that gives each job one command at a time."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from overflight.errors import JobError
from overflight_workers.errors import SettingsError

MAX_CACHE_BYTES = 1 << 30
SERVER = "server"  # the key of the lock that a running dashboard holds
_LOCK_PATIENCE_S = 0.5  # `is_held` takes the lock for an instant, which must not turn a command away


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

    def delete(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def start_afresh(self) -> None:
        self.delete()  # left by a record that has since been deleted
        self.root.mkdir(parents=True)


class Store:
    def __init__(self, folder: str) -> None:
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

    @contextmanager
    def hold(self, key: str, title: str) -> Iterator[None]:
        """Be the only command that runs this job. The system frees the lock however the process ends."""
        path = self._lock(key)
        give_up = time.monotonic() + _LOCK_PATIENCE_S
        while True:
            try:
                self._jobs.mkdir(exist_ok=True)
                file = path.open("a")
            except OSError as error:
                raise SettingsError(
                    f"cannot write in {self._jobs}: {error.strerror}. "
                    "Set OVERFLIGHT_WORKSPACE or OVERFLIGHT_STORE_URL to another folder"
                ) from error
            with file:
                if _take(file.fileno(), path):
                    try:
                        yield
                    finally:
                        path.unlink(missing_ok=True)
                    return
            if time.monotonic() > give_up:
                raise JobError(f"another command is already running this job ({title}); see `overflight jobs`")
            time.sleep(0.05)

    def is_held(self, key: str) -> bool:
        try:
            with suppress(FileNotFoundError), self._lock(key).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def _lock(self, key: str) -> Path:
        return self._jobs / f"{key}.lock"


def _take(descriptor: int, path: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have unlinked the file between our opening and locking it.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False
