"""A backup's file: a zip of `backup.json`, `record/TABLE.jsonl` and `projects/`. It holds data, and no SQL."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from overflight.errors import InputError
from overflight_workers.errors import first_line

RECORD, PROJECTS = "record", "projects"
_MANIFEST = "backup.json"
_MOST_MANIFEST_BYTES = 2**20
_NAME = re.compile(rf"({RECORD}|{PROJECTS})(/(?!\.\.?(/|$))[^/\0]+)*/?")


class ArchiveError(InputError):
    """A backup is damaged, or is none."""


class Manifest(BaseModel):
    """Later versions may add fields, but must go on reading these."""

    kind: Literal["overflight backup"]
    version: str  # of the Overflight that wrote it
    revision: Annotated[str, Field(pattern=r"^[0-9]{4}$")]  # of the schema that its rows follow
    rows: dict[str, int]
    last_ids: dict[str, Annotated[int, Field(ge=1, lt=2**63)]]
    files: int


def damaged(cause: str) -> ArchiveError:
    return ArchiveError(f"This is not a backup of Overflight, or it is damaged: {cause.rstrip('.')}.")


def pack(folder: Path, manifest: Manifest, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))
        for top, packing in ((RECORD, zipfile.ZIP_DEFLATED), (PROJECTS, zipfile.ZIP_STORED)):  # images shrink no more
            for path in sorted((folder / top).rglob("*")):
                archive.write(path, path.relative_to(folder), packing)


def count_files(folder: Path) -> int:
    return sum(path.is_file() for path in (folder / PROJECTS).rglob("*"))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.header_offset < 0:
                    raise damaged(f"{entry.filename!r} is not packed as a backup's files are")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise damaged(first_line(error) or "it ends too soon") from error


def manifest_of(path: Path) -> Manifest:
    with _opened(path) as archive:
        try:
            with archive.open(_MANIFEST) as file:
                return Manifest.model_validate_json(file.read(_MOST_MANIFEST_BYTES))
        except (KeyError, ValidationError) as error:
            raise damaged(f"it has no valid {_MANIFEST}") from error


def unpack(path: Path, manifest: Manifest, folder: Path) -> None:
    """Each file is held against its checksum. Only plain files and folders are made, and none outside `folder`."""
    with _opened(path) as archive:
        entries = [entry for entry in archive.infolist() if entry.filename != _MANIFEST]
        if stray := next((entry for entry in entries if not _NAME.fullmatch(entry.filename)), None):
            raise damaged(f"it holds {stray.filename!r}")
        size, free = sum(entry.file_size for entry in entries), shutil.disk_usage(folder).free
        if size > free:
            raise ArchiveError(f"The backup holds {size / 1e9:,.1f} GB, but the store has {free / 1e9:,.1f} GB free.")
        (folder / PROJECTS).mkdir()
        for entry in entries:
            try:
                archive.extract(entry, folder)
            except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
                raise damaged(f"{entry.filename!r} is both a file and a folder") from error
    if (found := count_files(folder)) != manifest.files:
        raise damaged(f"it has {found:,} of its {manifest.files:,} files")
