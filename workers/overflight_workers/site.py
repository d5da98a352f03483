"""Where the record, the files and the broker are."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Site:
    """Checked settings as plain strings, so that a worker process need not import what checked them."""

    database_url: str = field(repr=False)
    store_folder: str  # with a bucket, the working copy
    broker_url: str | None = field(repr=False)
    bucket_url: str | None = None
    shared_folders: Sequence[str] = ()  # which every worker sees at the same paths
