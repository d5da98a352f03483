"""Input files as jobs name them: by path and state, so that a changed file is never taken for the old one."""

import zlib
from collections.abc import Callable, Collection
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from overflight import s3
from overflight.errors import InputError

# Set by a runner whose workers do not share the user's files. Given a path as another machine wrote it, and whether
# the file will be read by window, it tells where this process finds its copy. None if there is no copy.
COPIES: ContextVar[Callable[[Path, bool], Path | None]] = ContextVar("copies", default=lambda path, by_window: None)


def reached(path: Path, by_window: bool = False) -> Path:
    """Where to open a file that an earlier unit wrote. What is read `by_window` may be left in a bucket, for GDAL."""
    return COPIES.get()(path, by_window) or path


class Data(BaseModel):
    """A value that travels between units, or into a model file, as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class File(Data):
    path: Path
    size: int
    changed_ns: int

    @classmethod
    def at(cls, path: Path, error: type[InputError] = InputError) -> Self:
        if s3.holds(path):
            if (found := s3.head(path)) is None:
                raise error(f"{s3.worded(path)} does not exist.")
            # S3 counts whole seconds, so the rest stands for the contents.
            changed_ns = int(found["LastModified"].timestamp()) * 10**9 + zlib.crc32(found["ETag"].encode()) % 10**9
            return cls(path=path, size=found["ContentLength"], changed_ns=changed_ns)
        try:
            state = path.stat()
        except OSError as cause:
            raise error(f"{path} cannot be read: {cause.strerror}.") from cause
        if not path.is_file():
            raise error(f"{path} is not a file.")
        return cls(path=path.absolute(), size=state.st_size, changed_ns=state.st_mtime_ns)

    def unchanged(self, by_window: bool = False) -> Path:
        """Where to open the file, as with `reached`. Its sidecars are beside it. `path` is only for messages."""
        if copy := COPIES.get()(self.path, by_window):
            return copy
        if File.at(self.path) != self:
            raise InputError(f"{self.path} changed while the job ran. Run the command again.")
        return self.path


def is_folder(path: Path) -> bool:
    return s3.head(path) is None and bool(s3.objects(path)) if s3.holds(path) else path.is_dir()


def files_in(folder: Path, endings: Collection[str]) -> list[Path]:
    """The visible files of a folder that have one of these endings, in any letter case."""
    try:
        found = sorted(s3.objects(folder) if s3.holds(folder) else folder.iterdir())
    except OSError as cause:
        raise InputError(f"{folder} cannot be read: {cause.strerror}.") from cause
    return [path for path in found if path.suffix.lower() in endings and not path.name.startswith(".")]
