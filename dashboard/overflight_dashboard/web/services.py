"""What a request can reach."""

from dataclasses import dataclass, field

from flask import current_app

from overflight.imagery.sources import Sources
from overflight_dashboard.web.settings import WebSettings
from overflight_dashboard.web.throttle import Throttle
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.conductor import Conductor


@dataclass(frozen=True)
class Services:
    workspace: Workspace
    conductor: Conductor
    sources: Sources
    settings: WebSettings
    throttle: Throttle = field(default_factory=Throttle)


def services() -> Services:
    found: Services = current_app.extensions["overflight"]
    return found


def workspace() -> Workspace:
    return services().workspace
