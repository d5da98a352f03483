"""Uploads, of imagery, labels and models alike."""

from flask import request
from pydantic import Field
from werkzeug.exceptions import LengthRequired

from overflight.files import Data
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Shown, Text
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import uploads
from overflight_workers.catalogue.tables import Project, Upload

routes = Routes("uploads")
PIECE_BYTES = 16 * 2**20


class NewUpload(Data):
    name: Text = Field(description="The file's name, without folders.")
    size: int = Field(ge=0, le=2**50, description="In bytes.")


class UploadShown(Shown):
    id: int
    name: str
    size: int
    received: int = Field(description="The offset of the next piece.")
    piece_bytes: int = Field(description="The most that one piece may have.")


class Piece(Data):
    offset: int = Field(0, ge=0, le=2**50)


def _shown(project: Project, upload: Upload) -> UploadShown:
    received = uploads.received(workspace(), project, upload)
    return UploadShown(id=upload.id, name=upload.name, size=upload.size, received=received, piece_bytes=PIECE_BYTES)


@routes("POST", "/projects/<int:project_id>/uploads", Who.OPERATOR, 201)
def begin_upload(project: Project, body: NewUpload) -> UploadShown:
    """Announce a file. Send its pieces, and then give its id to whatever is to use it, within two days."""
    return _shown(project, uploads.begin(workspace(), project, body.name, body.size))


@routes("GET", "/uploads/<int:upload_id>", Who.OPERATOR)
def get_upload(project: Project, upload: Upload) -> UploadShown:
    """How much of a file has arrived."""
    return _shown(project, upload)


@routes("PUT", "/uploads/<int:upload_id>", Who.OPERATOR)
def send_piece(project: Project, upload: Upload, query: Piece) -> UploadShown:
    """Send the next piece as the request's body, with the type application/octet-stream. It may be sent again."""
    if request.content_length is None:
        raise LengthRequired("A piece needs a Content-Length.")
    uploads.append(workspace(), project, upload, query.offset, request.content_length, request.stream)
    return _shown(project, upload)


@routes("DELETE", "/uploads/<int:upload_id>", Who.OPERATOR)
def discard_upload(project: Project, upload: Upload) -> None:
    """Give up an upload."""
    uploads.discard(workspace(), project, [upload])
