"""The files of one unfinished job, as this machine reaches them."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from overflight import s3
from overflight.errors import InputError, JobError, OutageError
from overflight.files import COPIES
from overflight.plans.plan import Json
from overflight_workers.shelves import Shelf
from overflight_workers.site import Site
from overflight_workers.staging import PROJECTS, Inputs, copy_inputs, note_inputs

JOBS, FETCHED = PurePath("jobs"), PurePath("fetched")
INPUTS = "inputs.json"
_FRESH = ".fresh"  # nothing of the job is in the store yet
_CHECKPOINT_EVERY_S = 5.0


class JobFiles:
    def __init__(self, site: Site, shelf: Shelf, name: str) -> None:
        self._site, self._shelf = site, shelf
        self._home, self._key = Path(site.store_folder), JOBS / name
        self.root = self._home / self._key
        self.queue = self.root / ".queue"  # the messages of the embedded broker
        self._inputs: Inputs | None = None
        self._originals: dict[str, str] = {}  # the user's folder for each copy that was handed out

    def start_afresh(self) -> None:
        """Quick, since it leaves a bucket to `stage`."""
        shutil.rmtree(self.root, ignore_errors=True)  # left by a record that has since been deleted
        self.root.mkdir(parents=True)
        (self.root / _FRESH).touch()

    def exist(self) -> bool:
        return (self.root / _FRESH).exists() or self._shelf.read(self._key / INPUTS) is not None

    def stage(self, spec: Json, notice: Callable[[str], None]) -> None:
        """Put the job's inputs where workers find them. Slow the first time, and needed before any unit runs."""
        if (self.root / _FRESH).exists():
            if self._site.bucket_url:
                self._shelf.remove(self._key)
            if self._site.broker_url is None:
                inputs = note_inputs(spec, self._home)
            else:
                shared = list(map(Path, self._site.shared_folders))
                inputs = copy_inputs(spec, self._home, self._shelf, shared, notice)
            self._shelf.write(self._key / INPUTS, inputs.to_bytes())
            (self.root / _FRESH).unlink()
        self.root.mkdir(parents=True, exist_ok=True)

    def changed_input(self) -> Path | None:
        """An input that is not as it was when it was staged, so that the job cannot be resumed."""
        content = self._shelf.read(self._key / INPUTS)
        return None if content is None else Inputs.from_bytes(content).replaced()

    def delete(self) -> None:
        with suppress(OutageError):  # `overflight clean` finds what is left
            self._shelf.remove(self._key)
        shutil.rmtree(self.root, ignore_errors=True)

    @property
    def inputs(self) -> Inputs:
        if self._inputs is None:
            if (content := self._shelf.read(self._key / INPUTS)) is None:
                place = s3.worded(self._shelf.root / self._key)
                raise OutageError(f"cannot see {place}: every worker needs the job's OVERFLIGHT_STORE_URL")
            self._inputs = Inputs.from_bytes(content)
        return self._inputs

    def finished(self, stage: str, index: int, attempt: int) -> Path:
        """The folder of a unit that is done."""
        return self._fetched(PurePath(stage, f"{index}.{attempt}"))

    @contextmanager
    def attempt(self, stage: str, index: int, attempt: int) -> Iterator[Path]:
        """An empty folder. What it holds is safe in the store if the block ends well, and is deleted if not."""
        out = self.root / stage / f"{index}.{attempt}"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        try:
            yield out
            self._shelf.keep(out.relative_to(self._home), out)
        except BaseException:
            shutil.rmtree(out, ignore_errors=True)
            raise

    @contextmanager
    def checkpoints(self, stage: str, index: int, attempt: int) -> Iterator[tuple[Path, Callable[[], None]]]:
        """The folder that all attempts share, and a cheap function that passes it on to other machines now and then."""
        key = self._key / stage / f"{index}.checkpoints"
        folder = self._home / key
        folder.mkdir(parents=True, exist_ok=True)
        if attempt > 1:
            self._shelf.fill(key, folder)
        due = time.monotonic() + _CHECKPOINT_EVERY_S

        def pass_on() -> None:
            nonlocal due
            if time.monotonic() >= due:
                with suppress(OutageError, FileNotFoundError):  # the work can go on without
                    self._shelf.keep(key, folder)
                due = time.monotonic() + _CHECKPOINT_EVERY_S

        try:
            yield folder, pass_on
        except BaseException:
            due = 0.0
            pass_on()
            raise

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Within this, a path that any machine wrote into the job's spec or results leads to the file."""
        token = COPIES.set(self._copy_of)
        try:
            yield
        except InputError as error:
            message = str(error)
            for copy, original in self._originals.items():
                message = message.replace(copy, original)
            if isinstance(error, s3.UnreadError):  # so worth another try
                raise JobError(s3.worded(message)) from error
            error.args = (s3.worded(message),)
            raise
        finally:
            COPIES.reset(token)

    def _copy_of(self, path: Path, by_window: bool) -> Path | None:
        if self.root.name in path.parts:
            within = PurePath(*path.parts[path.parts.index(self.root.name) + 1 :])
            if by_window and not (self.root / within).exists():
                return self._shelf.root / self._key / within
            return self._fetched(PurePath(*within.parts[:2])).joinpath(*within.parts[2:])
        if (key := self._folder_with(path)) is None:
            # A project's files never change, but their times do when they are brought back from a bucket.
            return path if path.is_relative_to(self.inputs.home / PROJECTS) else None
        folder = self._shelf.root / key
        if s3.holds(folder) and not by_window:
            folder = self._shelf.fetch(key, self._home / FETCHED / "-".join(key.parts))
            os.utime(folder)  # what lies unused is deleted
        self._originals[str(folder)] = str(path.parent)
        return folder / path.name

    def _folder_with(self, path: Path) -> PurePath | None:
        """The folder in the store that has the copy of an input."""
        if copies := self.inputs.copies.get(str(path)):
            return PurePath(copies)
        if path.is_relative_to(self.inputs.home / PROJECTS) and not path.exists():
            return path.parent.relative_to(self.inputs.home)
        return None

    def _fetched(self, within: PurePath) -> Path:
        return self._shelf.fetch(self._key / within, self.root / within)
