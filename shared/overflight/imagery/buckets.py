"""Listing and copying objects in S3. The credentials and the endpoint come from the usual AWS_* variables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from overflight.errors import ImageError, InputError
from overflight.imagery.uploads import MAX_SIDECAR_BYTES, sidecar_name

SCHEME = "s3://"

_PATIENCE = {"connect_timeout": 3, "read_timeout": 10, "retries": {"total_max_attempts": 1}}
_BLOCK_BYTES = 16 * 2**20


def is_plain(url: str) -> bool:
    """Whether a URL means one key and nothing more, to fsspec and to any server that tidies paths."""
    parts = url.removeprefix(SCHEME).removesuffix("/").split("/")
    has_syntax = any(sign in url for sign in ("::", "*", "?", "\\")) or ":" in parts[0] or not url.isprintable()
    return url.startswith(SCHEME) and not has_syntax and {"", ".", ".."}.isdisjoint(parts)


@contextmanager
def _reaching(url: str, attempts: int) -> Iterator[Any]:
    import s3fs  # type: ignore[import-untyped]  # slow to import, and most installations have no bucket
    from aiohttp import ClientError as TransferError
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError  # type: ignore[import-untyped]

    if not is_plain(url):
        raise InputError(f"{url} is not of the form s3://bucket/key.")
    store = s3fs.S3FileSystem(config_kwargs=_PATIENCE, use_listings_cache=False, skip_instance_cache=True)
    store.retries = attempts
    try:
        yield store
    except FileNotFoundError as cause:
        raise InputError(f"{url} does not exist.") from cause
    except (PermissionError, NoCredentialsError) as cause:
        raise InputError(f"The bucket refused access to {url}. Check the server's AWS_* credentials.") from cause
    except (OSError, BotoCoreError, ClientError, TransferError, s3fs.utils.FileExpired) as cause:
        raise InputError(f"{url} cannot be fetched: {' '.join(str(cause).split()) or 'no answer'}") from cause


def listing(url: str) -> dict[str, int | None]:
    """The sizes of the objects directly under a prefix, by URL; None for a prefix. An object lists as itself."""
    with _reaching(url, attempts=1) as store:
        found = store.ls(url.removesuffix("/"), detail=True)
    return {SCHEME + each["name"]: None if each["type"] == "directory" else each["size"] for each in found}


def fetch(url: str, folder: Path, report: Callable[[float], None]) -> Path:
    """Copy an image and its sidecars into a folder."""
    parent, _, name = url.rpartition("/")
    with _reaching(url, attempts=3) as store:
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
