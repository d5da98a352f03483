"""Where the record, the files and the broker are."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Site:
    """Checked settings as plain strings, so that a worker process need not import what checked them."""

    database_url: str = field(repr=False)
    store_folder: str
    broker_url: str | None = field(repr=False)
