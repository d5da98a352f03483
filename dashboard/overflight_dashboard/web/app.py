"""The app factory."""

import hashlib
import os
import secrets
from importlib.metadata import version
from pathlib import Path

from apiflask import APIFlask
from flask import Response, request
from flask_wtf.csrf import CSRFProtect
from werkzeug.routing import IntegerConverter

from overflight_dashboard.web import api
from overflight_dashboard.web.errors import API, ERROR_SCHEMA, handle_errors
from overflight_dashboard.web.metrics import add_metrics
from overflight_dashboard.web.pages import pages
from overflight_dashboard.web.services import Services
from overflight_workers.catalogue.credentials import LIFE_S, Kind

_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
_SECURITY_SCHEMES = {"token": {"type": "http", "scheme": "bearer", "description": "From the account page."}}


class _Number(IntegerConverter):
    regex = r"[0-9]{1,9}"  # fits every database's integer


def bare_app() -> APIFlask:
    """The routes and their description, with no workspace."""
    app = APIFlask(
        __name__, title="Overflight", version=version("overflight"), spec_path=f"{API}/openapi.json", docs_path=None
    )
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        AUTO_SERVERS=False,
        SECURITY_SCHEMES=_SECURITY_SCHEMES,
        HTTP_ERROR_SCHEMA=ERROR_SCHEMA,
        VALIDATION_ERROR_SCHEMA=ERROR_SCHEMA,
        VALIDATION_ERROR_STATUS_CODE=400,
        VALIDATION_ERROR_DESCRIPTION="The message names the cause",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LIFE_S[Kind.LOGIN],
        WTF_CSRF_CHECK_DEFAULT=False,  # `access` asks for it wherever a cookie is trusted
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,  # it compares with the Host header, which proxies rewrite
    )
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.converters["int"] = _Number
    CSRFProtect(app)
    handle_errors(app)
    app.after_request(_with_headers)
    app.register_blueprint(pages)
    for blueprint in api.BLUEPRINTS:
        app.register_blueprint(blueprint, url_prefix=API)
    return app


def create_app(services: Services) -> APIFlask:
    app, secret = bare_app(), _secret(Path(services.workspace.site.store_folder, "secret"))
    app.extensions["overflight"] = services
    add_metrics(app, services)
    app.config.update(
        SECRET_KEY=secret,
        # Cookies know no ports, so two workspaces on one host would log each other out.
        SESSION_COOKIE_NAME=f"overflight-{hashlib.sha256(secret.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SECURE=(services.settings.public_url or "").startswith("https://"),
    )
    return app


def _secret(path: Path) -> str:
    """It signs cookies. Deleting it logs everybody out, and loses nothing."""
    with open(path, "a+", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(0)
        if not (secret := file.read()):
            file.write(secret := secrets.token_hex(32))
    return secret


def _with_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    if request.path.startswith("/static/chunks/") and response.status_code < 400:
        response.headers["Cache-Control"] = "max-age=31536000, immutable"  # they are named by their contents
    response.headers.setdefault("Cache-Control", "no-store")
    return response
