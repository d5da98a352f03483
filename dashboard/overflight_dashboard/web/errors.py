"""Errors as people see them: JSON from the API, and a page elsewhere."""

import errno
import logging
import re

from apiflask import APIFlask, HTTPError
from flask import Response, jsonify, make_response, render_template, request
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from overflight.errors import InputError, OverflightError
from overflight_dashboard.web.services import workspace
from overflight_workers.errors import ConflictError, FieldError, NotFoundError, RecordError

API = "/api/v1"
ERROR_SCHEMA = {
    "type": "object",
    "required": ["message", "detail"],
    "properties": {
        "message": {"type": "string"},
        "detail": {"type": "object", "additionalProperties": {"type": "string"}, "description": "By field."},
    },
}
# The field of a form that stands for each flag.
_FIELDS = {
    **{name: name for name in ("area", "bands", "crs", "nodata", "time", "format", "forests", "towns")},
    **{name: name for name in ("seed", "steps", "policy", "operators", "depth", "price")},
    "resolution": "resolution_m",
    "class": "classes",
    "layer": "layers",
    "labels-crs": "crs",
    "area-layer": "area_layer",
}
_FLAG = re.compile(rf"(?<!\S)--({'|'.join(_FIELDS)})(?![\w-])")
_AGAIN_S = "2"

_log = logging.getLogger(__name__)


def in_plain_words(message: str) -> str:
    """The library speaks to the command line. Here its flags are fields, and the store's folders nobody's business."""
    store = re.escape(workspace().site.store_folder)
    message = re.sub(rf"{store}/(projects/\w+/\w+/\w+|jobs/[\w-]+)/", "", message)
    message = re.sub(r" `overflight operators` [^.]*\.", "", message)
    message = re.sub(r"\. Run the command again\.", ".", _FLAG.sub(r"“\1”", message.replace(" with --resolution", "")))
    return message if message.endswith((".", "?")) else f"{message}."


def _answer(status: int, message: str, detail: dict[str, str] | None = None) -> Response:
    if request.path.startswith("/api/"):
        return make_response(jsonify(message=message, detail=detail or {}), status)
    return make_response(render_template("error.html", status=status, message=message), status)


def _ours(error: OverflightError) -> Response:
    statuses = {NotFoundError: 404, ConflictError: 409, InputError: 400, OverflightError: 503}
    status, message = next(statuses[kind] for kind in statuses if isinstance(error, kind)), in_plain_words(str(error))
    if isinstance(error, FieldError):
        return _answer(status, message, {error.field: message})
    flag = _FLAG.search(str(error))
    return _answer(status, message, flag and {_FIELDS[flag[1]]: message})


def _without_record(error: RecordError) -> Response:
    """Nobody can be told from a stranger now, so the cause, which names hosts and users, goes only to the log."""
    _log.warning("A request failed: %s", error, extra={"route": request.endpoint})
    answer = _answer(503, "The server cannot use its database at the moment. Try again shortly.")
    answer.headers["Retry-After"] = _AGAIN_S
    return answer


def _invalid(error: HTTPError) -> Response:
    by_path = next(iter(error.detail.values())) if isinstance(error.detail, dict) and error.detail else {}
    # A path such as `train.image_ids.0` starts with the kind of a union, and may end in a place in a list.
    detail = {re.sub(r"(\.\d+)+$", "", path).rpartition(".")[2]: f"{texts[0]}." for path, texts in by_path.items()}
    message = " ".join(text if field == "_schema" else f"{field}: {text}" for field, text in detail.items())
    return _answer(error.status_code, message or str(error.message), detail)


def _http(error: HTTPException) -> Response:
    words = {404: "There is no such page.", 500: "Something went wrong on the server. Its log has the details."}
    message = words.get(error.code or 500, error.description or error.name)
    if isinstance(error, CSRFError):
        message = "This page is out of date, or the request lacks its CSRF token. Reload the page and try again."
    answer = _answer(error.code or 500, message)
    answer.headers.update({name: value for name, value in error.get_headers() if name != "Content-Type"})
    return answer


def _system(error: OSError) -> Response:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return _answer(507, "The server's disk is full.")


def handle_errors(app: APIFlask) -> None:
    app.register_error_handler(OverflightError, _ours)
    app.register_error_handler(RecordError, _without_record)
    app.register_error_handler(HTTPError, _invalid)
    app.register_error_handler(HTTPException, _http)
    app.register_error_handler(OSError, _system)
