"""Who is asking, and what is theirs. Every id in a URL is held against the user's projects here, and only here."""

from typing import Any

from flask import current_app, request, session
from sqlalchemy import select
from sqlalchemy.orm import Session
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import credentials, projects
from overflight_workers.catalogue.credentials import Kind
from overflight_workers.catalogue.tables import (
    Credential,
    Example,
    Image,
    Import,
    Order,
    Project,
    Upload,
    User,
    Version,
)
from overflight_workers.catalogue.workspace import found, missing
from overflight_workers.record import tables

_PARTS: dict[str, type[Image | Import | Upload | Version | Example]] = {
    "image": Image,
    "import": Import,
    "upload": Upload,
    "model": Version,
    "example": Example,
}


def logged_in() -> User | None:
    return credentials.holder(workspace(), Kind.LOGIN, session["login"]) if "login" in session else None


def log_in(user: User) -> None:
    log_out()
    with workspace().write() as record:
        session["login"] = credentials.issue(record, Kind.LOGIN, user.id)[1]
    session.permanent = True


def log_out() -> None:
    if secret := session.pop("login", None):
        with workspace().write() as record:
            credentials.revoke(record, secret)


def check_csrf() -> None:
    current_app.extensions["csrf"].protect()


def caller() -> User:
    """Of the API. A browser sends its cookie by itself, so that counts only with the page's CSRF token."""
    if (given := request.authorization) and given.type == "bearer":
        user = credentials.holder(workspace(), Kind.TOKEN, given.token or "")
    elif user := logged_in():
        check_csrf()
    if user is None:
        message = "Log in, or send a valid API token as `Authorization: Bearer TOKEN`."
        raise Unauthorized(message, www_authenticate=WWWAuthenticate("bearer"))
    return user


def refuse_unless_operator(user: User) -> None:
    if not user.is_operator:
        raise Forbidden("Only an operator may do this.")


def owned(user: User, ids: dict[str, int]) -> dict[str, Any]:
    """The row that each id names, and their `project`. What is another's is as missing as what does not exist."""
    rows: dict[str, Any] = {}
    with workspace().read() as record:
        for parameter, key in ids.items():
            if (name := parameter.removesuffix("_id")) == "user":
                rows["person"] = found(record, User, key)
            elif name == "token":
                if (token := record.get(Credential, key)) is None or (token.user_id, token.kind) != (
                    user.id,
                    Kind.TOKEN,
                ):
                    raise missing(Credential, key)
                rows[name] = token
            elif name == "job" and _is_of_command_line(record, key):
                if not user.is_operator:
                    raise missing(Order, key)
                rows |= {"order": None, "project": None}
            else:
                kind = {"project": Project, "job": Order, **_PARTS}[name]
                row: Any = found(record, kind, key)
                project_id = row.id if kind is Project else row.project_id
                if not projects.is_member(record, project_id, user):
                    raise missing(kind, key)
                rows[{"job": "order", "import": "batch"}.get(name, name)] = row
                if rows.setdefault("project", project := found(record, Project, project_id)) is not project:
                    raise missing(kind, key)
    return rows


def _is_of_command_line(record: Session, job_id: int) -> bool:
    unordered = select(tables.jobs.c.id).outerjoin(Order).where(tables.jobs.c.id == job_id, Order.job_id.is_(None))
    return record.scalar(unordered) is not None
