"""Copying the label files out of an upload, into one folder of plain files with nothing else beside them."""

import filecmp
import io
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from overflight.errors import LabelError
from overflight.files import File, files_in
from overflight.labels.sources import LABEL_ENDINGS

MOST_BYTES = 2 * 2**30  # unpacked
MOST_FILES = 20_000
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_ENDINGS = (*LABEL_ENDINGS, *_SHAPEFILE_PARTS)

_Member = tuple[str, Callable[[], IO[bytes]]]  # a file's name, and how to open it


def unpack(upload: Path, folder: Path, images: Sequence[Path] = ()) -> Path:
    """`upload` is a file, a folder or a zip. Returns the one label file, or else `folder`. `images` are no labels."""
    folder.mkdir(parents=True)
    by_name, room = {image.name: image for image in images}, MOST_BYTES
    try:
        for count, (name, open_it) in enumerate(_members(upload, images), 1):
            if count > MOST_FILES:
                raise LabelError(f"{upload.name} holds more than {MOST_FILES:,} files, which is the limit.")
            if (copy := folder / name).exists():
                raise LabelError(f"{upload.name} holds two files called {name}. Keep one.")
            with open_it() as source, copy.open("wb") as destination:
                while chunk := source.read(2**20):  # the sizes that a zip states may be lies
                    if (room := room - destination.write(chunk)) < 0:
                        raise LabelError(f"{upload.name} unpacks to more than {MOST_BYTES / 2**30:g} GiB, the limit.")
            if name in by_name and filecmp.cmp(copy, by_name[name], shallow=False):
                copy.unlink()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as cause:
        reason = getattr(cause, "strerror", None) or cause
        raise LabelError(f"{upload.name} cannot be unpacked: {reason}.") from cause
    if not (found := files_in(folder, LABEL_ENDINGS)):
        raise LabelError(f"{upload.name} has no label file: those end in {', '.join(LABEL_ENDINGS)}, or are in a .zip.")
    return found[0] if len(found) == 1 else folder


def _members(upload: Path, images: Sequence[Path]) -> Iterator[_Member]:
    if upload.is_dir():
        own = {image.resolve() for image in images}
        files = [file for file in files_in(upload, _ENDINGS) if file.resolve() not in own]
        files = files or files_in(upload, [".zip"])
    else:
        files = [File.at(upload, LabelError).path]
        if upload.suffix.lower() == ".shp":
            files += [file for file in files_in(upload.parent, _SHAPEFILE_PARTS) if file.stem == upload.stem]
    for file in files:
        if file.suffix.lower() == ".zip":
            yield from _zipped(file)
        elif file.is_file() and _is_wanted(file.name):
            yield file.name, partial(io.FileIO, file)


def _zipped(file: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            path = PurePosixPath(member.filename.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or ":" in path.name or stat.S_ISLNK(member.external_attr >> 16):
                raise LabelError(f"{file.name} holds {member.filename!r}, which is a link or leads out of the zip.")
            if member.is_dir() or not _is_wanted(path.name):
                continue
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others inflate unboundedly
                raise LabelError(f"{file.name} is compressed in an unusual way. Zip it again, with Deflate.")
            yield path.name, partial(archive.open, member)


def _is_wanted(name: str) -> bool:
    """GDAL would act on an `.aux.xml` beside a mask."""
    return name.lower().endswith(_ENDINGS) and not name.startswith(".") and not name.lower().endswith(".aux.xml")
