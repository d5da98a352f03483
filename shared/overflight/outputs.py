"""Outputs appear whole or not at all, and never replace a file that Overflight did not write."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from overflight.errors import OutputError

# Holds an empty file named after the digest of each output, so an output that someone edited is safe too.
_RECEIPTS = ".overflight"


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """A hidden draft to write, which takes the place of `path` if all goes well."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as cause:
        raise OutputError(f"Cannot write in {folder}: {cause.strerror}.") from cause


def refuse_unwritable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise OutputError(f"Cannot write in {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(f"Cannot write in {folder}: permission denied.")


def refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    refuse_unwritable(folder)
    for path in (folder / name for name in names):
        if os.path.lexists(path) and not (path.is_file() and _receipt(path, path).exists()):
            raise not_ours(path)


def not_ours(path: Path) -> OutputError:
    return OutputError(f"{path} exists, and is not as Overflight wrote it. Move it, or choose another --out.")


def publish(folder: Path, files: Mapping[str, Path]) -> list[Path]:
    """Copy finished files into the user's folder, under these names. None appears until all are there."""
    refuse_to_replace(folder, files)
    with writing_in(folder):
        (folder / _RECEIPTS).mkdir(exist_ok=True)
        old = {_receipt(folder / name, folder / name) for name in files if (folder / name).exists()}
        new = {_receipt(folder / name, source) for name, source in files.items()}
        with ExitStack() as drafts:
            for name, source in files.items():
                shutil.copyfile(source, drafts.enter_context(whole_or_nothing(folder / name)))
            for receipt in new:
                receipt.touch()
        for receipt in old - new:
            receipt.unlink(missing_ok=True)
    return [folder / name for name in files]


def _receipt(output: Path, content: Path) -> Path:
    with content.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(output.name)))
    return output.parent / _RECEIPTS / digest.hexdigest()
