"""`overflight clean`."""

from collections import Counter
from typing import Annotated

import typer

from overflight_dashboard.cli import reports

DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would go, and remove nothing.")]
Days = Annotated[
    float,
    typer.Option(min=0, metavar="DAYS", help="Keep the files of jobs that stopped since, and the cache used since."),
]


def clean(dry_run: DryRun = False, older_than: Days = 7) -> None:
    """Remove intermediate files. Running jobs, labels and results are left alone."""
    from overflight.errors import InputError
    from overflight_workers.catalogue.credentials import DAY_S
    from overflight_workers.catalogue.workspace import open_workspace
    from overflight_workers.operations import cleaning
    from overflight_workers.settings import Settings

    if not older_than >= 0:
        raise InputError(f"--older-than is a number of days, not {older_than}.")
    sizes: Counter[tuple[str, str]] = Counter()
    with open_workspace(site := Settings().site()) as workspace:
        for litter in cleaning.clean(workspace, older_than * DAY_S, dry_run):
            top, *within = litter.path.relative_to(site.store_folder).parts
            sizes["/".join([top, *within] if top in ("jobs", "projects") else [top, "..."]), litter.reason] += (
                litter.size
            )
    if not sizes:
        typer.echo("There is nothing to remove.")
        return
    typer.echo("\n".join(reports.table([(name, _megabytes(size), reason) for (name, reason), size in sizes.items()])))
    in_bucket = " on this machine, and the same files in the bucket" * bool(site.bucket_url)
    typer.echo(f"{'Would remove' if dry_run else 'Removed'} {_megabytes(sizes.total())}{in_bucket}.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
