"""`overflight serve`."""

from typing import Annotated

import typer

from overflight_dashboard.cli.worker import Workers

USUAL_PORT = 8000
LOOPBACK = "127.0.0.1"
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")]


def serve(
    port: Port = USUAL_PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = LOOPBACK,
    workers: Workers = None,
) -> None:
    """Run the dashboard and, with no broker set, its workers."""
    from overflight_dashboard.web import server

    server.serve(host, port, workers, typer.echo)
    typer.echo("Stopped. Unfinished jobs go on at the next start.")  # stderr is the log
