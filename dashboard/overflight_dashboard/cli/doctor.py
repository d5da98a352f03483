"""`overflight doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from overflight_dashboard.cli import reports
from overflight_dashboard.cli.jobs import AsJson

Here = Annotated[bool, typer.Option("--here", help="Look only for this machine's workers, and run no trial job.")]
Wait = Annotated[int, typer.Option(min=1, max=3600, metavar="SECONDS", help="How long to wait for each answer.")]


def doctor(as_json: AsJson = False, here: Here = False, wait: Wait = 15) -> None:
    """Check the broker, the database, the store and the workers."""
    from overflight_workers.errors import SettingsError
    from overflight_workers.operations.doctor import Check, examine
    from overflight_workers.settings import Settings

    try:
        checks = examine(Settings().site(), wait, here)
    except SettingsError as error:
        checks = [Check("settings", "failed", f"{error}.")]
    is_well = all(check.state == "ok" for check in checks)
    if as_json:
        typer.echo(json.dumps({"ok": is_well, "checks": [asdict(check) for check in checks]}, indent=2))
    else:
        rows = []
        for check in checks:
            rows += [(check.name, check.state, check.finding), *[("", "", check.remedy)] * bool(check.remedy)]
        typer.echo("\n".join(reports.table(rows)))
    raise typer.Exit(0 if is_well else 1)
