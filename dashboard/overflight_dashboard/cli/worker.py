"""`overflight worker`."""

import logging
from contextlib import suppress
from typing import Annotated

import typer

Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", show_default="the cores", help="How many worker processes to run.")
]


def worker(
    workers: Workers = None,
    grace: Annotated[
        int, typer.Option(min=0, metavar="S", help="Seconds for running units to end after SIGTERM.")
    ] = 50,
) -> None:
    """Work for the broker in OVERFLIGHT_BROKER_URL."""
    from overflight_workers.lending import lend_workers
    from overflight_workers.logs import set_up_logs
    from overflight_workers.settings import Settings

    set_up_logs()
    with suppress(KeyboardInterrupt):  # a usual way to end, and no failure
        lend_workers(Settings().site(), workers, grace)
    logging.getLogger(__name__).info("Stopped. Unfinished units go to other workers.")
