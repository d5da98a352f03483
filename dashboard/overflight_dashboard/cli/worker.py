"""`overflight worker`."""

import signal
from functools import partial
from typing import Annotated

import typer

Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", show_default="the cores", help="How many worker processes to run.")
]


def worker(workers: Workers = None) -> None:
    """Work for the broker in OVERFLIGHT_BROKER_URL."""
    from overflight_workers.queued import lend_workers
    from overflight_workers.settings import Settings

    say = partial(typer.echo, err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        lend_workers(Settings().site(), workers, say)
    except KeyboardInterrupt:  # the usual way to end, and no failure
        say("Stopped. Unfinished units go to other workers.")
