"""Telling an outage, which waiting may mend, from a fault of the work; and waiting it out."""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from overflight.errors import OutageError
from overflight_workers.errors import DiskFullError, first_line

RETRY_S = 0.5
LEAST_FREE_BYTES = 1 << 20
_SUSPECT_FREE_BYTES = 8 << 20  # what a writer may free as it cleans up after failing
# GDAL, SQLite and safetensors pass on the words, but not the number.
_FULL_WORDS = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "disk is full", "Free disk space available is")
_ADVICE = ". Free some space, and run the same command again to resume"

Result = TypeVar("Result")


def outage_in(error: BaseException) -> OutageError | None:
    """The outage behind an error, however it was wrapped on its way up."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for each in chain:
        if isinstance(each, DiskFullError):
            return each
        has_number = isinstance(each, OSError) and each.errno in (errno.ENOSPC, errno.EDQUOT)
        if has_number or any(words in str(each) for words in _FULL_WORDS):
            return DiskFullError(f"a disk is full ({getattr(each, 'strerror', None) or first_line(each)})")
    return next((each for each in chain if isinstance(each, OutageError)), None)


def is_full(folder: Path, least_bytes: int = LEAST_FREE_BYTES) -> bool:
    with suppress(OSError):  # whoever writes there will say what is wrong
        total, _, free = shutil.disk_usage(folder)
        return total > 0 and free < least_bytes  # some network file systems tell no sizes
    return False


def require_room(folder: Path, least_bytes: int = LEAST_FREE_BYTES) -> None:
    if is_full(folder, least_bytes):
        mount = next(each for each in (folder, *folder.parents) if each.is_mount() or each == each.parent)
        raise DiskFullError(f"the disk at {mount} is full")


@contextmanager
def minding_the_disk(folder: Path) -> Iterator[None]:
    """Blame a full disk for an error in the block. GDAL may not say why it failed, or even that it did."""
    require_room(folder)
    try:
        yield
    except Exception:
        require_room(folder, _SUSPECT_FREE_BYTES)
        raise
    require_room(folder)


def _stop_for(outage: DiskFullError) -> DiskFullError:
    return DiskFullError(str(outage).removesuffix(_ADVICE) + _ADVICE)


@contextmanager
def naming_a_full_disk() -> Iterator[None]:
    """For a command that cannot wait for room."""
    try:
        yield
    except Exception as error:
        if isinstance(outage := outage_in(error), DiskFullError):
            raise _stop_for(outage) from error
        raise


class Patience:
    """Says each cause of an outage once, and says when it is over."""

    def __init__(self, notice: Callable[[str], None], stops_when_full: bool = False) -> None:
        self._notice = notice
        self._stops_when_full = stops_when_full
        self._told: set[str] = set()
        self.outage: OutageError | None = None

    def bear(self, error: Exception) -> None:
        """Raises an error that is not to be waited out."""
        if (outage := outage_in(error)) is None:
            raise error
        if self._stops_when_full and isinstance(outage, DiskFullError):
            raise _stop_for(outage) from error
        self.outage = outage
        if str(outage) not in self._told:
            self._told.add(str(outage))
            self._notice(f"Waiting: {outage}")

    def relax(self) -> None:
        if self.outage:
            self.outage = None
            self._told.clear()
            self._notice("Going on.")

    @contextmanager
    def trying(self) -> Iterator[None]:
        """For a step that its caller takes again and again."""
        try:
            yield
        except Exception as error:
            self.bear(error)
        else:
            self.relax()

    def until_done(self, step: Callable[[], Result]) -> Result:
        while True:
            with self.trying():
                return step()
            time.sleep(RETRY_S)
