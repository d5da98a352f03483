"""Input files as jobs name them: by path and state, so that a changed file is never taken for the old one."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from overflight.errors import InputError


class Data(BaseModel):
    """A value that travels between units, or into a model file, as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class File(Data):
    path: Path
    size: int
    changed_ns: int

    @classmethod
    def at(cls, path: Path, error: type[InputError] = InputError) -> Self:
        try:
            state = path.stat()
        except OSError as cause:
            raise error(f"{path} cannot be read: {cause.strerror}.") from cause
        if not path.is_file():
            raise error(f"{path} is not a file.")
        return cls(path=path.absolute(), size=state.st_size, changed_ns=state.st_mtime_ns)

    def unchanged(self) -> Path:
        if File.at(self.path) != self:
            raise InputError(f"{self.path} changed while the job ran. Run the command again.")
        return self.path


def files_in(folder: Path, endings: Collection[str]) -> list[Path]:
    """The visible files of a folder that have one of these endings, in any letter case."""
    try:
        found = sorted(folder.iterdir())
    except OSError as cause:
        raise InputError(f"{folder} cannot be read: {cause.strerror}.") from cause
    return [path for path in found if path.suffix.lower() in endings and not path.name.startswith(".")]
