"""Copying the label files out of an upload or a zip, into one folder of plain files with nothing else beside them."""

import filecmp
import io
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from overflight.errors import LabelError
from overflight.files import File, files_in
from overflight.labels import limits

ARCHIVES = (".zip", ".kmz")
_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg", ".yaml", ".yml", ".names")  # of a Shapefile, and of YOLO
_LISTS = (".json", ".csv", ".txt", ".yaml")  # a data set may have one of each name in each of its folders


class _Member(NamedTuple):
    name: str
    size: int  # `zipfile` reads no more than a zip states
    open: Callable[[], IO[bytes]]


def unpack(upload: Path, folder: Path, endings: Collection[str], images: Sequence[File] = ()) -> Path:
    """`upload` is a file, a folder or a zip. Returns the one label file, or else `folder`. `images` are no labels."""
    folder.mkdir(parents=True)
    endings = [ending for ending in endings if ending not in ARCHIVES]
    try:
        with ExitStack() as archives:
            members = [each for each in _members(upload, endings, images, archives) if _is_wanted(each.name, endings)]
            limits.refuse_past(limits.MOST_FILES, len(members), "files", upload.name)
            size = sum(member.size for member in members)
            limits.refuse_past(limits.MOST_UNPACKED_BYTES, size, "bytes when unpacked", upload.name)
            _copy(members, folder, images, upload)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as cause:
        reason = getattr(cause, "strerror", None) or cause
        raise LabelError(f"{upload.name} cannot be unpacked: {reason}.") from cause
    if not (found := files_in(folder, endings)):
        raise LabelError(f"{upload.name} has no label file: those end in {', '.join(endings)}, or are in a .zip.")
    return found[0] if len(found) == 1 else folder


@contextmanager
def named_within(folder: Path, archive: Path) -> Iterator[None]:
    """Messages speak of the user's zip, not of where it was unpacked."""
    try:
        yield
    except LabelError as cause:
        raise LabelError(str(cause).replace(str(folder), str(archive))) from cause


def _copy(members: list[_Member], folder: Path, images: Sequence[File], upload: Path) -> None:
    alike, stems = {(each.path.name, each.size): each for each in images}, {each.path.stem for each in images}
    for number, (name, size, open_it) in enumerate(members):
        with open_it() as source, (draft := folder / f".{number}").open("wb") as destination:
            shutil.copyfileobj(source, destination)
        if (name, size) in alike and filecmp.cmp(draft, alike[name, size].unchanged(), shallow=False):
            draft.unlink()
        elif not (copy := folder / name).exists():
            draft.rename(copy)
        elif copy.suffix.lower() in _LISTS and copy.stem not in stems:
            draft.rename(copy.with_name(f"{copy.stem} ({number}){copy.suffix}"))
        else:
            raise LabelError(f"{upload.name} holds two files called {name}. Keep one.")


def _members(upload: Path, endings: list[str], images: Sequence[File], archives: ExitStack) -> Iterator[_Member]:
    if upload.is_dir():
        own = {image.path.resolve() for image in images}
        files = [file for file in files_in(upload, [*endings, *_COMPANIONS, ".kmz"]) if file.resolve() not in own]
        files = files or files_in(upload, ARCHIVES)
    else:
        files = [File.at(upload, LabelError).path]
        if upload.suffix.lower() == ".shp":
            files += [file for file in files_in(upload.parent, _COMPANIONS) if file.stem == upload.stem]
    for file in files:
        if file.suffix.lower() in ARCHIVES:
            yield from _zipped(file, archives.enter_context(zipfile.ZipFile(file)))
        elif file.is_file():
            yield _Member(file.name, file.stat().st_size, partial(io.FileIO, file))


def _zipped(file: Path, archive: zipfile.ZipFile) -> Iterator[_Member]:
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in path.name or stat.S_ISLNK(member.external_attr >> 16):
            raise LabelError(f"{file.name} holds {member.filename!r}, which is a link or leads out of the zip.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others inflate unboundedly
            raise LabelError(f"{file.name} is compressed in an unusual way. Zip it again, with Deflate.")
        if file.suffix.lower() != ".kmz" and not member.is_dir():
            yield _Member(path.name, member.file_size, partial(archive.open, member))
        elif path.suffix.lower() == ".kml":  # the first is the document, and the rest are icons or what it links to
            yield _Member(f"{file.stem}.kml", member.file_size, partial(archive.open, member))
            return


def _is_wanted(name: str, endings: list[str]) -> bool:
    """GDAL would act on an `.aux.xml` beside a mask."""
    return (
        name.lower().endswith((*endings, *_COMPANIONS))
        and not name.startswith(".")
        and not name.lower().endswith(".aux.xml")
    )
