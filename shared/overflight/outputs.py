"""Outputs appear whole or not at all, and never replace a file that Overflight did not write."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from overflight import s3
from overflight.errors import OutputError

# Holds an empty file named after the digest of each output, so an output that someone edited is safe too.
_RECEIPTS = ".overflight"
_MARK = "overflight"  # in the metadata of an object in a bucket, which an edited copy of it lacks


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
def whole_folder(path: Path) -> Iterator[Path]:
    """A hidden folder to fill, which becomes `path` unless another process has made that meanwhile."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        yield draft
        try:
            draft.rename(path)
        except OSError:
            if not path.is_dir():
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as cause:
        raise OutputError(f"Cannot write in {folder}: {cause.strerror}.") from cause


def refuse_unwritable(folder: Path) -> None:
    if s3.holds(s3.path_of(folder)):
        raise OutputError(f"Cannot write in {s3.worded(s3.path_of(folder))}: this output needs a folder, not a bucket.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise OutputError(f"Cannot write in {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OutputError(f"Cannot write in {folder}: permission denied.")


def refuse_to_replace(folder: Path, names: Iterable[str]) -> None:
    if s3.holds(folder):
        for path in s3.objects(folder).keys() & {folder / name for name in names}:
            if _MARK not in (s3.head(path) or {}).get("Metadata", {}):
                raise not_ours(path)
        return
    refuse_unwritable(folder)
    for path in (folder / name for name in names):
        if os.path.lexists(path) and not (path.is_file() and _receipt(path, path).exists()):
            raise not_ours(path)


def not_ours(path: Path) -> OutputError:
    return OutputError(f"{path} exists, and is not as Overflight wrote it. Move it, or choose another --out.")


def publish(folder: Path, files: Mapping[str, Path]) -> list[Path]:
    """Copy finished files into the user's folder, under these names. None appears until all are there."""
    refuse_to_replace(folder, files)
    if s3.holds(folder):  # where each appears whole, but one after the other
        for name, source in files.items():
            s3.upload(source, folder / name, **{_MARK: "output"})
        return [folder / name for name in files]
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
