"""Finding the files that nothing needs any more, and removing them while work goes on."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from overflight.errors import JobError, OverflightError
from overflight_workers.background import in_background
from overflight_workers.catalogue import uploads
from overflight_workers.catalogue.credentials import DAY_S
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.operations import scratch
from overflight_workers.operations.holdings import holdings_of
from overflight_workers.record.database import Now
from overflight_workers.record.tables import JobState, jobs, units
from overflight_workers.shelves import remove_here

_EVERY_S = 3600
_IN_THE_MAKING_S = DAY_S  # for which a folder may wait for its row, or a copy of an input for its job

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Litter:
    path: Path
    reason: str
    size: int  # in bytes, on this machine


def clean(workspace: Workspace, older_than_s: float | None, dry_run: bool = False) -> Iterator[Litter]:
    """Remove each thing, and tell of it. With no age, only what can be of no use to anybody."""

    def take(path: Path, reason: str, remove: Callable[[], None] | None = None) -> Litter:
        litter = Litter(path, reason, sum(size for size, _ in _states(path)))
        if not dry_run:
            (remove or partial(workspace.store.remove, path))()
        return litter

    store, holdings = workspace.store, holdings_of(workspace)
    for job_id, key in holdings.jobs:
        if _why_spent(workspace, job_id, key, older_than_s) is None or workspace.ledger.locks.is_held(key):
            continue
        # The lock keeps a command from creating or resuming the job meanwhile.
        with suppress(JobError), workspace.ledger.locks.hold(key, f"job {job_id}"):
            if reason := _why_spent(workspace, job_id, key, older_than_s):
                files = store.files(job_id, key)
                yield take(files.root, reason, files.delete)
    for path in holdings.deleted_projects:
        yield take(path, "its project was deleted")
    for project, upload in uploads.stale(workspace):
        discard = partial(uploads.discard, workspace, project, [upload])
        yield take(workspace.folder_of(project, upload), "an upload that was never used", discard)
    for path in scratch.abandoned(workspace.site):
        yield take(path, "left by a backup or a restore", partial(remove_here, path))
    if older_than_s is None:
        return
    patience_s = max(older_than_s, _IN_THE_MAKING_S)
    for path in holdings.strays:
        if _is_idle(path, patience_s):
            yield take(path, "no row names it")
    for path in store.unused_copies(patience_s):
        yield take(path, "a copy of an input")
    for path in sorted(store.cache.glob("[!.]*")):  # not the drafts that are being written
        if _is_idle(path, older_than_s):
            yield take(path, "cache", partial(remove_here, path))


def _why_spent(workspace: Workspace, job_id: int, key: str, older_than_s: float | None) -> str | None:
    """Why a job's files may go, provided that no command holds its lock."""
    last_lease = select(func.max(units.c.lease_until)).where(units.c.job_id == job_id).scalar_subquery()
    query = select(jobs, last_lease.label("last_lease"), Now().label("now")).filter_by(id=job_id, key=key)
    with workspace.database.read() as connection:
        job = connection.execute(query).first()
    if job is None or job.state == JobState.DELIVERED:
        return f"job {job_id} was {'delivered' if job else 'deleted'}"
    is_running = job.state == JobState.RUNNING
    if older_than_s is None or job.state == JobState.COMPUTED or (is_running and job.served):
        return None  # its results wait to be written, or the dashboard goes on with it at its next start
    # A command that was killed could not say when.
    if job.now - (job.ended_at or min(job.last_lease or job.created_at, job.now)) < older_than_s:
        return None
    if job.state == JobState.FAILED:
        return f"job {job_id} failed"
    return f"job {job_id} was {JobState.INTERRUPTED if is_running else job.state}"


def _states(path: Path) -> Iterator[tuple[int, float]]:
    """The size and the time of each file and folder."""
    with suppress(FileNotFoundError):
        for each in (path, *path.rglob("*")):
            state = each.lstat()
            yield 0 if each.is_dir() else state.st_size, state.st_mtime


def _is_idle(path: Path, for_s: float) -> bool:
    return all(changed <= time.time() - for_s for _, changed in _states(path))


def cleaning(workspace: Workspace) -> AbstractContextManager[None]:
    """Now, and then every hour."""

    def keep_on(stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                workspace.store.trim_scratch(keep=())
                for litter in clean(workspace, None):
                    _log.info("Removed %s: %s", litter.path, litter.reason, extra={"bytes": litter.size})
            except Exception as error:  # the database or the store may come back
                _log.warning("Not cleaning up: %s", error, exc_info=not isinstance(error, OverflightError | OSError))
            stop.wait(_EVERY_S)

    return in_background("cleaning", keep_on)
