"""The lock that gives each job one command at a time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from overflight.errors import JobError
from overflight_workers.errors import SettingsError
from overflight_workers.site import Site

SERVER = "server"  # the key of the lock that a running dashboard holds
_LOCK_PATIENCE_S = 0.5  # `is_held` takes the lock for an instant, which must not turn a command away


class Locks:
    def __init__(self, site: Site) -> None:
        self._jobs = Path(site.store_folder) / "jobs"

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
