"""The pages that the server renders: logging in, one-time links, and the shell in which the others are drawn."""

import re

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy import select
from werkzeug.exceptions import TooManyRequests

from overflight_dashboard.web import access
from overflight_dashboard.web.services import services, workspace
from overflight_workers.catalogue import accounts
from overflight_workers.errors import FieldError, RecordError

pages = Blueprint("pages", __name__)
_STALE = "This page was out of date. Please try again."


@pages.get("/healthz")
def health() -> ResponseReturnValue:
    """Pages and labels need only the database, so a broker or a worker that is away does not count."""
    try:
        with workspace().database.read() as connection:
            connection.execute(select(1))
    except RecordError:
        return {"status": "unavailable"}, 503
    return {"status": "ok"}


@pages.get("/", defaults={"section": ""})
@pages.get("/<any(projects, jobs, workers, people, account):section>")
@pages.get("/<any(projects, jobs):section>/<path:rest>")
def shell(section: str, rest: str = "") -> ResponseReturnValue:
    if access.logged_in() is None:
        return redirect(url_for(".login", next=request.full_path.removesuffix("?") if section else None))
    return render_template("app.html")


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    name, wanted = request.form.get("name", ""), request.values.get("next", "")
    # Only a path of ours: browsers take `//host` and `/\host` for another site, and skip tabs and line ends.
    after = wanted if re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/"

    def form(error: str | None = None) -> str:
        return render_template("login.html", error=error, name=name, next=after)

    if request.method != "POST":
        return redirect(after) if access.logged_in() else form()
    try:
        access.check_csrf()
        password = request.form.get("password", "")
        user = services().throttle.attempt(
            name, request.remote_addr or "", lambda: accounts.authenticate(workspace(), name, password)
        )
    except CSRFError:
        return form(_STALE), 400
    except TooManyRequests as error:
        return form(error.description), 429, {"Retry-After": str(error.retry_after)}
    if user is None:
        return form("The name or the password is wrong."), 401
    access.log_in(user)
    return redirect(after, 303)


@pages.post("/logout")
def logout() -> ResponseReturnValue:
    access.check_csrf()
    access.log_out()
    return redirect(url_for(".login"), 303)


@pages.route("/join/<secret>", methods=["GET", "POST"])
def join(secret: str) -> ResponseReturnValue:
    """Looking at a link does not use it up, since mail programs open links unasked."""
    with workspace().read() as record:
        invited = accounts.invited(record, secret)
    name, password = invited.name if invited else request.form.get("name", ""), request.form.get("password", "")

    def form(error: str | None = None) -> str:
        return render_template("join.html", error=error, name=name, is_first=invited is None)

    if request.method != "POST":
        return form()
    try:
        access.check_csrf()
        if password != request.form.get("again"):
            raise FieldError("again", "The two passwords differ.")
        access.log_in(accounts.join(workspace(), secret, name, password))
    except (CSRFError, FieldError) as error:
        return form(str(error) if isinstance(error, FieldError) else _STALE), 400
    return redirect("/", 303)
