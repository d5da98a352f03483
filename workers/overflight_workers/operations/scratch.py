"""Folders for a backup's or a restore's work. On the store's disk, files are linked or moved, not copied."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from overflight_workers.site import Site

_LOCK = "in-use"


def _root(site: Site) -> Path:
    return Path(site.store_folder, "scratch")


@contextmanager
def scratch_folder(site: Site) -> Iterator[Path]:
    _root(site).mkdir(exist_ok=True)
    own = Path(tempfile.mkdtemp(dir=_root(site)))
    try:
        with (own / "starting").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.replace(lock.name, own / _LOCK)  # noqa: PTH105 (so it is never seen unlocked)
            (folder := own / "files").mkdir()
            yield folder
    finally:
        shutil.rmtree(own, ignore_errors=True)


def abandoned(site: Site) -> Iterator[Path]:
    """Those whose process was killed."""
    for path in _root(site).glob(f"*/{_LOCK}"):
        with suppress(BlockingIOError, FileNotFoundError), path.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield path.parent
