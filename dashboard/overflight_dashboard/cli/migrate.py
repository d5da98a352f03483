"""`overflight migrate`."""

import typer


def migrate() -> None:
    """Create the record's tables, or bring them up to date."""
    from overflight_workers.record.schema import open_record
    from overflight_workers.record.tables import REVISION
    from overflight_workers.settings import Settings

    with open_record(Settings().site().database_url) as database:
        typer.echo(f"The database {database.name} has schema {REVISION}.")
