"""Where the store keeps files: in a folder that all machines share, or in a bucket.

A key is a path relative to the store. Work is always done in local folders, which `keep` makes safe and `fetch` fills.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Protocol

from overflight import s3
from overflight.outputs import whole_folder, whole_or_nothing


class Shelf(Protocol):
    root: Path  # as GDAL would open it

    def read(self, key: PurePath) -> bytes | None: ...

    def write(self, key: PurePath, content: bytes) -> None: ...

    def put(self, key: PurePath, file: Path) -> None: ...

    def remove(self, key: PurePath) -> None:
        """A file or a folder, if it is there."""

    def folders(self, key: PurePath) -> list[str]: ...

    def files(self, key: PurePath) -> dict[str, float]:
        """Those directly in a folder, with the times when they were written."""

    def keep(self, key: PurePath, folder: Path) -> None:
        """Make the files of a folder's working copy outlast this machine."""

    def fetch(self, key: PurePath, folder: Path) -> Path:
        """Where to read a folder that no longer changes. If a copy is needed, it is made at `folder`."""

    def fill(self, key: PurePath, folder: Path) -> None:
        """Add to a folder's working copy the files that it lacks."""


class Folder:
    """It is its own working copy."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, key: PurePath) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self.root / key).read_bytes()
        return None

    def write(self, key: PurePath, content: bytes) -> None:
        with whole_or_nothing(self._new(key)) as draft:
            draft.write_bytes(content)

    def put(self, key: PurePath, file: Path) -> None:
        with whole_or_nothing(self._new(key)) as draft:
            shutil.copyfile(file, draft)

    def remove(self, key: PurePath) -> None:
        remove_here(self.root / key)

    def folders(self, key: PurePath) -> list[str]:
        return [path.name for path in (self.root / key).glob("*") if path.is_dir()]

    def files(self, key: PurePath) -> dict[str, float]:
        found = {}
        for path in filter(Path.is_file, (self.root / key).glob("*")):
            with suppress(FileNotFoundError):
                found[path.name] = path.stat().st_mtime
        return found

    def keep(self, key: PurePath, folder: Path) -> None:
        for path in _files_under(folder):
            with path.open("rb") as file:
                os.fsync(file.fileno())

    def fetch(self, key: PurePath, folder: Path) -> Path:
        return self.root / key

    def fill(self, key: PurePath, folder: Path) -> None:
        pass

    def _new(self, key: PurePath) -> Path:
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        return self.root / key


class Bucket:
    def __init__(self, url: str) -> None:
        self.root = s3.path_of(url)

    def read(self, key: PurePath) -> bytes | None:
        with suppress(FileNotFoundError), s3.reaching(self.root) as client:
            return bytes(client.cat_file(s3.worded(self.root / key)))
        return None

    def write(self, key: PurePath, content: bytes) -> None:
        with s3.reaching(self.root) as client:
            client.pipe_file(s3.worded(self.root / key), content)

    def put(self, key: PurePath, file: Path) -> None:
        s3.upload(file, self.root / key)

    def remove(self, key: PurePath) -> None:
        s3.remove(self.root / key)

    def folders(self, key: PurePath) -> list[str]:
        return s3.folders(self.root / key)

    def files(self, key: PurePath) -> dict[str, float]:
        return {path.name: state.changed_s for path, state in s3.objects(self.root / key).items()}

    def keep(self, key: PurePath, folder: Path) -> None:
        if not (files := list(_files_under(folder))):
            return
        kept = self._under(key)
        for file in files:
            name, state = file.relative_to(folder), file.stat()
            if name not in kept or kept[name].size != state.st_size or kept[name].changed_s < state.st_mtime:
                self.put(key / name, file)

    def fetch(self, key: PurePath, folder: Path) -> Path:
        if not folder.is_dir():
            with whole_folder(folder) as draft:
                for name in self._under(key):
                    s3.download(self.root / key / name, draft / name)
        return folder

    def fill(self, key: PurePath, folder: Path) -> None:
        for name, state in self._under(key).items():
            if not (folder / name).exists():
                with whole_or_nothing(folder / name) as draft:
                    s3.download(self.root / key / name, draft)
                    os.utime(draft, (state.changed_s - 1,) * 2)  # so that `keep` does not send it back

    def _under(self, key: PurePath) -> dict[PurePath, s3.Object]:
        found = s3.objects(self.root / key, deep=True)
        return {path.relative_to(self.root / key): state for path, state in found.items()}


def remove_here(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _files_under(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".draft-"))
