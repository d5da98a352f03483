"""The dashboard on waitress, with the conductor of its jobs."""

import logging
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import waitress

from overflight.errors import InputError
from overflight.imagery.sources import Sources
from overflight_dashboard.web.api.uploads import PIECE_BYTES
from overflight_dashboard.web.app import create_app
from overflight_dashboard.web.services import Services
from overflight_dashboard.web.settings import WebSettings
from overflight_workers.catalogue import accounts, filing
from overflight_workers.catalogue.coach import coaching
from overflight_workers.catalogue.workspace import Workspace, open_workspace
from overflight_workers.logs import set_up_logs
from overflight_workers.operations.cleaning import cleaning

_THREADS = 48  # most of them wait, and must not keep a save from starting
_SWITCH_S = 0.0005  # a writer gives up the GIL at each statement, and by default waits 5 ms to get it back


@contextmanager
def dashboard(settings: WebSettings, host: str, port: int, workers: int | None) -> Iterator[tuple[Any, str, Workspace]]:
    """A server that is yet to be run, its address and its workspace. Its jobs and labeling loops run already."""
    sources = Sources(settings.roots)
    sys.setswitchinterval(_SWITCH_S)
    set_up_logs("warning")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a map asks for many tiles at once
    with open_workspace(settings.site()) as workspace:
        workspace.store.bring_back()
        conductor = filing.conductor_of(workspace)
        with conductor.running(workers), coaching(workspace), cleaning(workspace), _listening(host, port) as listener:
            # Behind a proxy every request has the proxy's address, and one guesser would lock everybody out.
            proxy = {"trusted_proxy": settings.proxy, "trusted_proxy_headers": "x-forwarded-for"}
            server = waitress.create_server(
                create_app(Services(workspace, conductor, sources, settings)),
                sockets=[listener],
                threads=_THREADS,
                ident=None,
                connection_limit=500,
                asyncore_use_poll=True,
                max_request_body_size=PIECE_BYTES + 1,  # waitress takes in a whole body before asking who sent it
                **(proxy if settings.proxy else {}),
            )
            with closing(server):
                yield server, settings.public_url or _origin(listener), workspace


def serve(host: str, port: int, workers: int | None, say: Callable[[str], None]) -> None:
    """Until interrupted."""
    with dashboard(settings := WebSettings(), host, port, workers) as (server, origin, workspace):
        welcome = f"Overflight is at {origin}. Press Ctrl-C to stop."
        if secret := accounts.first_link(workspace):
            link = settings.link_to(origin, secret)
            welcome += f"\nMake the first account with this link, which works once:\n\n  {link}\n"
        say(welcome)
        server.run()


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as cause:
        reason = (cause.strerror or "").partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from cause


def _origin(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
