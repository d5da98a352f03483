"""The `overflight` command. Its modules import the library only when a command runs, so that `--help` is quick."""

import os
import signal
import sys
from typing import Annotated

import typer

from overflight.errors import InputError, OverflightError
from overflight.s3 import worded
from overflight_dashboard.cli import (
    backup,
    clean,
    demo,
    doctor,
    inquiry,
    jobs,
    labels,
    mapping,
    migrate,
    serve,
    users,
    worker,
)
from overflight_workers.threads import ONE_THREAD

_INTERRUPTED = 130  # what Typer makes of a KeyboardInterrupt

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    mapping.train,
    mapping.detect,
    mapping.evaluate,
    inquiry.explain,
    inquiry.operators,
    inquiry.study,
    serve.serve,
    worker.worker,
    doctor.doctor,
    clean.clean,
    backup.backup,
    backup.restore,
    migrate.migrate,
):
    app.command()(command)
app.add_typer(jobs.app, name="jobs")
app.add_typer(users.app, name="users")
app.add_typer(labels.app, name="labels")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"overflight {version('overflight')}")
        raise typer.Exit


@app.callback()
def _overflight(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Map roofs, tree crowns and ground cover in aerial images."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.update(ONE_THREAD)  # a small job runs in this process
    try:
        app()
    except OverflightError as error:
        typer.echo("Error: " + " ".join(worded(error).splitlines()), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as end:
        if end.code != _INTERRUPTED:
            raise
        typer.echo("Stopped. Run the same command again to resume.", err=True)
        sys.exit(1)
