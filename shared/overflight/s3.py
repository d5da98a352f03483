"""Objects in S3, under the paths that GDAL gives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Around GDAL's reading of any raster."""
    yield
