"""Files that arrive in pieces, so that gigabytes pass any proxy and outlast a dropped connection."""

import fcntl
import os
import shutil
import time
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from sqlalchemy import delete, select

from overflight.errors import InputError
from overflight_workers.catalogue.credentials import DAY_S
from overflight_workers.catalogue.tables import Project, Upload
from overflight_workers.catalogue.workspace import Workspace, missing
from overflight_workers.errors import ConflictError, FieldError

KEPT_S = 2 * DAY_S  # an upload that nothing has used by then is deleted
_MAX_NAME_BYTES = 200  # outputs add endings to it, and file systems allow 255
_SPARE_BYTES = 200 * 2**20  # the record must always have room


def begin(workspace: Workspace, project: Project, name: str, size: int) -> Upload:
    name = _file_name(name)
    if size == 0:
        raise FieldError("size", f"{name} is empty.")
    _clear_stale(workspace)
    if size > (free := shutil.disk_usage(workspace.site.store_folder).free - _SPARE_BYTES):
        raise FieldError(
            "size", f"{name} has {size / 1e9:.1f} GB, but the server has room for {max(free, 0) / 1e9:.1f} GB."
        )
    with workspace.write() as session:
        session.add(upload := Upload(project_id=project.id, name=name, size=size))
        session.flush()
        workspace.folder_of(project, upload).mkdir(parents=True)
        path_of(workspace, project, upload).touch()
    return upload


def _file_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    is_odd = any(letter in "/\\" or unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if is_odd or not name or name.startswith(".") or len(name.encode()) > _MAX_NAME_BYTES:
        raise FieldError(
            "name",
            f"A file's name has up to {_MAX_NAME_BYTES} bytes, with no slash, control character or leading dot. "
            "Rename the file.",
        )
    return name


def path_of(workspace: Workspace, project: Project, upload: Upload) -> Path:
    return workspace.folder_of(project, upload) / upload.name


def received(workspace: Workspace, project: Project, upload: Upload) -> int:
    return path_of(workspace, project, upload).stat().st_size


def append(workspace: Workspace, project: Project, upload: Upload, offset: int, length: int, piece: IO[bytes]) -> None:
    """A piece may be sent again, since its sender cannot always know that it arrived."""
    if offset + length > upload.size:
        raise InputError(
            f"{upload.name} was to have {upload.size:,} bytes, but this piece ends at {offset + length:,}."
        )
    with path_of(workspace, project, upload).open("rb+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = os.fstat(file.fileno())
        if state.st_nlink > 1:  # what has been checked must not change
            raise ConflictError(f"{upload.name} is in use, and can no longer change.")
        if offset > state.st_size:
            raise ConflictError(f"{state.st_size:,} bytes of {upload.name} have arrived, so go on from there.")
        file.seek(offset)
        shutil.copyfileobj(piece, file)
        file.flush()
        os.fsync(file.fileno())


def finished(workspace: Workspace, project: Project, upload_ids: Sequence[int]) -> list[Upload]:
    uploads = []
    for upload_id in dict.fromkeys(upload_ids):
        if (upload := workspace.get(Upload, upload_id)).project_id != project.id:
            raise missing(Upload, upload_id)
        if (count := received(workspace, project, upload)) < upload.size:
            raise ConflictError(f"Only {count:,} of the {upload.size:,} bytes of {upload.name} have arrived.")
        uploads.append(upload)
    return uploads


def link_into(workspace: Workspace, project: Project, upload: Upload, folder: Path, name: str | None = None) -> Path:
    """The upload itself stays until it is discarded, so that a refused form need not be sent its file again."""
    path = folder / (name or upload.name)
    with path_of(workspace, project, upload).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            path.hardlink_to(file.name)
        except FileExistsError:
            raise InputError(f"Two of the files are called {upload.name}.") from None
    return path


def discard(workspace: Workspace, project: Project, uploads: Sequence[Upload]) -> None:
    with workspace.write() as session:
        session.execute(delete(Upload).where(Upload.id.in_([upload.id for upload in uploads])))
    for upload in uploads:
        workspace.store.remove(workspace.folder_of(project, upload))


def stale(workspace: Workspace) -> list[tuple[Project, Upload]]:
    old = select(Project, Upload).join(Upload).where(Upload.created_at < time.time() - KEPT_S).order_by(Upload.id)
    with workspace.read() as session:
        return [(project, upload) for project, upload in session.execute(old)]


def _clear_stale(workspace: Workspace) -> None:
    for project, upload in stale(workspace):
        discard(workspace, project, [upload])
