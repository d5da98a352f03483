"""Listing the imagery in a bucket, and copying an image out of it for the dashboard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from overflight import s3
from overflight.errors import ImageError, InputError
from overflight.imagery.uploads import MAX_SIDECAR_BYTES, sidecar_name

_BLOCK_BYTES = 16 * 2**20


@contextmanager
def _reaching(url: str) -> Iterator[Any]:
    if not s3.is_plain(url):
        raise InputError(f"{url} is not of the form s3://bucket/key.")
    try:
        with s3.reaching(s3.path_of(url)) as store:
            yield store
    except FileNotFoundError as cause:
        raise InputError(f"{url} does not exist.") from cause


def listing(url: str) -> dict[str, int | None]:
    """The sizes of the objects directly under a prefix, by URL; None for a prefix. An object lists as itself."""
    with _reaching(url) as store:
        found = store.ls(url.removesuffix("/"), detail=True)
    return {s3.SCHEME + each["name"]: None if each["type"] == "directory" else each["size"] for each in found}


def fetch(url: str, folder: Path, report: Callable[[float], None]) -> Path:
    """Copy an image and its sidecars into a folder."""
    parent, _, name = url.rpartition("/")
    with _reaching(url) as store:
        _copy(store, url, folder / name, report)
        bucket, key, _ = store.split_path(url)
        near = store.call_s3("list_objects_v2", Bucket=bucket, Prefix=key.rpartition(".")[0] + ".", Delimiter="/")
        for each in near.get("Contents", []):
            given = each["Key"].rpartition("/")[2]
            if kept := sidecar_name(given, name):
                if each["Size"] > MAX_SIDECAR_BYTES:
                    raise ImageError(f"{parent}/{given} is too large for a sidecar.")
                _copy(store, f"{parent}/{given}", folder / kept, lambda share: None)
    return folder / name


def _copy(store: Any, url: str, path: Path, report: Callable[[float], None]) -> None:
    """s3fs ties every block to the object's ETag, so an object that is replaced meanwhile is an error."""
    with store.open(url, "rb", cache_type="none") as source, path.open("wb") as copy:
        while block := source.read(_BLOCK_BYTES):
            copy.write(block)
            report(copy.tell() / source.size)
