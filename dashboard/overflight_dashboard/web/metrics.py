"""`/metrics`, for Prometheus: the site's figures, and how long requests take."""

import hmac
import time

from flask import Flask, Response, g, request
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder

from overflight_dashboard.web import access
from overflight_dashboard.web.services import Services
from overflight_workers.operations.figures import Figures

_BUCKETS_S = 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60


def add_metrics(app: Flask, services: Services) -> None:
    registry = CollectorRegistry()
    registry.register(Figures(services.workspace))
    ProcessCollector(registry=registry)
    durations = Histogram(
        "overflight_http_request_duration_seconds",
        "Until the answer starts.",
        ["route", "status"],
        registry=registry,
        buckets=_BUCKETS_S,
    )

    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def observe(response: Response) -> Response:
        # The view's name, since a path holds ids and links' secrets, and strangers could make up any number.
        durations.labels(request.endpoint or "none", response.status_code).observe(time.perf_counter() - g.started)
        return response

    @app.get("/metrics")
    def metrics() -> Response:
        if not _has_token(services.settings.metrics_token):
            access.refuse_unless_operator(access.caller())
        encode, media_type = choose_encoder(request.headers.get("Accept", ""))
        return Response(encode(registry), content_type=media_type)


def _has_token(token: str | None) -> bool:
    """Unlike an API token, it opens nothing else, and works while the database is away."""
    given = request.authorization and request.authorization.token
    return bool(token and given and hmac.compare_digest(given.encode(), token.encode()))
