"""The store: the files of unfinished jobs, copies of their inputs, the dashboard's projects, and a cache."""

import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePath

from overflight import s3
from overflight.errors import OutageError
from overflight_workers.job_files import FETCHED, INPUTS, JOBS, JobFiles
from overflight_workers.shelves import Bucket, Folder, Shelf, remove_here
from overflight_workers.site import Site
from overflight_workers.staging import KEPT_S, PROJECTS, Inputs, unused_copies

MAX_CACHE_BYTES = 1 << 30
_IDLE_S = 3600  # for which a worker keeps its copy of what is in a bucket


class Store:
    """With a bucket, `site.store_folder` holds this machine's working copy of some of it."""

    def __init__(self, site: Site) -> None:
        self._site, self._home = site, Path(site.store_folder)
        self._shelf: Shelf = Bucket(site.bucket_url) if site.bucket_url else Folder(self._home)
        self.cache = self._home / "cache"
        self.server_queue = self._home / JOBS / ".queue"

    def files(self, job_id: int, key: str) -> JobFiles:
        # The key keeps a new record, whose ids start again, away from the checkpoints of an old one's jobs.
        return JobFiles(self._site, self._shelf, f"{job_id}-{key}")

    def job_folders(self) -> list[tuple[int, str]]:
        """The id and key of each job that has files."""
        return _jobs_among({*self._shelf.folders(JOBS), *Folder(self._home).folders(JOBS)})

    def keep(self, folder: Path) -> None:
        """Make a folder of a project outlast this machine."""
        self._shelf.keep(folder.relative_to(self._home), folder)

    def remove(self, path: Path) -> None:
        """A file or a folder of a project."""
        is_folder = path.is_dir()
        remove_here(path)
        try:
            self._shelf.remove(path.relative_to(self._home))
        except OutageError:
            if is_folder:
                path.mkdir(exist_ok=True)  # which `overflight clean` finds, and then takes out of the bucket too

    def has_projects(self) -> bool:
        return bool(self._shelf.folders(PROJECTS)) or any((self._home / PROJECTS).glob("*"))

    def bring_back(self) -> None:
        """Complete the working copy of the projects, as on a new machine."""
        self._shelf.fill(PROJECTS, self._home / PROJECTS)

    def check(self) -> None:
        """Write, read and delete a file."""
        key, content = PurePath(f".check-{secrets.token_hex(8)}"), secrets.token_bytes(16)
        place = s3.worded(self._shelf.root)
        try:
            self._shelf.write(key, content)
            came_back = self._shelf.read(key)
            self._shelf.remove(key)
        except OSError as error:
            raise OutageError(f"cannot write in {place}: {error.strerror or error}") from error
        if came_back != content:
            raise OutageError(f"{place} does not give back what is written to it")

    def trim_cache(self) -> None:
        """Delete what was used longest ago, and the copies of inputs that no job has asked for lately."""
        self._trim_arrays()
        with suppress(OutageError):
            for path in self.unused_copies():
                self.remove(path)

    def unused_copies(self, kept_s: float = KEPT_S) -> list[Path]:
        """What `remove` may take of the copies of inputs."""

        def needed() -> set[str]:
            listed = (self._shelf.read(JOBS / name / INPUTS) for name in self._shelf.folders(JOBS))
            return {key for content in listed if content for key in Inputs.from_bytes(content).copies.values()}

        return [self._home / key for key in unused_copies(self._shelf, needed, kept_s)]

    def trim_scratch(self, keep: Collection[tuple[int, str]]) -> None:
        """Free a worker's disk of what it fetched from a bucket, but for the files of these jobs."""
        if not self._site.bucket_url:
            return
        self._trim_arrays()
        for job_id, key in set(_jobs_among(Folder(self._home).folders(JOBS))) - set(keep):
            # A command that shares this workspace may be about to deliver the job.
            if not (files := self.files(job_id, key)).exist():
                remove_here(files.root)
        for folder in (self._home / FETCHED).glob("*") if not keep else ():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - _IDLE_S:
                    remove_here(folder)

    def _trim_arrays(self) -> None:
        files = []
        for path in self.cache.glob("*"):
            with suppress(FileNotFoundError):  # another command trims too
                files.append((path.stat(), path))
        kept = 0
        for state, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            kept += state.st_size
            if kept > MAX_CACHE_BYTES:
                path.unlink(missing_ok=True)


def _jobs_among(names: Collection[str]) -> list[tuple[int, str]]:
    parts = (name.partition("-") for name in names)
    return sorted((int(number), key) for number, _, key in parts if number.isdecimal())
