"""Objects in S3, under the paths that GDAL gives them: s3://bucket/key is /vsis3/bucket/key.

Credentials and the endpoint come from the usual AWS_* variables.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from overflight.errors import InputError, OutageError

SCHEME = "s3://"

_ROOT = "/vsis3/"
_PATIENCE = {"connect_timeout": 3, "read_timeout": 20, "retries": {"total_max_attempts": 1}}
_GDAL_OPTIONS = {
    "CPL_VSIL_CURL_NON_CACHED": _ROOT,  # or a replaced object would be read from the old one's blocks
    "GDAL_HTTP_CONNECTTIMEOUT": 3,
    "GDAL_HTTP_LOW_SPEED_TIME": 20,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": 2,
    "GDAL_HTTP_RETRY_DELAY": 1,
}


class UnreadError(InputError):
    """GDAL could not read an object. It does not tell a damaged one from a connection that broke."""


class Object(NamedTuple):
    size: int
    changed_s: float
    tag: str  # differs for other contents


def is_plain(url: str) -> bool:
    """Whether a URL means one key and nothing more, to fsspec and to any server that tidies paths."""
    parts = url.removeprefix(SCHEME).removesuffix("/").split("/")
    has_syntax = any(sign in url for sign in ("::", "*", "?", "\\")) or ":" in parts[0] or not url.isprintable()
    return url.startswith(SCHEME) and not has_syntax and {"", ".", ".."}.isdisjoint(parts)


def path_of(place: str | os.PathLike[str]) -> Path:
    """A path or an s3:// URL as a user gave it, perhaps through `Path`, which drops one of its slashes."""
    if not (found := re.match(r"s3:/+(.*)", os.fspath(place), re.IGNORECASE | re.DOTALL)):
        return Path(place)
    if not is_plain(url := SCHEME + found[1]):
        raise InputError(f"{url} is not of the form s3://bucket/key.")
    return Path(_ROOT, found[1])


def holds(path: Path) -> bool:
    return str(path).startswith(_ROOT)


def worded(text: object) -> str:
    """With any path into a bucket as the URL that users know."""
    return str(text).replace(_ROOT, SCHEME)


@lru_cache(maxsize=1)
def _client(settings: frozenset[tuple[str, str]]) -> Any:
    import s3fs  # slow to import, and most installations have no bucket

    client = s3fs.S3FileSystem(config_kwargs=_PATIENCE, use_listings_cache=False, skip_instance_cache=True)
    client.retries = 3
    return client


@contextmanager
def reaching(path: Path) -> Iterator[Any]:
    """An fsspec file system. Of its errors only `FileNotFoundError` comes through as it is."""
    from aiohttp import ClientError as TransferError
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    from s3fs.utils import FileExpired

    try:
        yield _client(frozenset(each for each in os.environ.items() if each[0].startswith("AWS_")))
    except FileNotFoundError:
        raise
    except ValueError as cause:
        if not str(cause).startswith("Invalid endpoint"):  # botocore has no class for it
            raise
        raise InputError("AWS_ENDPOINT_URL must look like https://HOST or http://HOST:PORT.") from cause
    except (PermissionError, NoCredentialsError) as cause:
        raise OutageError(f"The bucket refused access to {worded(path)}. Check the AWS_* credentials.") from cause
    except (OSError, BotoCoreError, ClientError, TransferError, FileExpired) as cause:
        reason = " ".join(str(cause).split()) or "no answer"
        raise OutageError(f"{worded(path)} cannot be reached: {reason}") from cause


def _address(path: Path) -> tuple[str, str]:
    bucket, _, key = str(path).removeprefix(_ROOT).partition("/")
    return bucket, key


def head(path: Path) -> dict[str, Any] | None:
    """S3's own description of an object, or None if there is none."""
    bucket, key = _address(path)
    try:
        with reaching(path) as client:
            return dict(client.call_s3("head_object", Bucket=bucket, Key=key)) if key else None
    except FileNotFoundError:
        return None


def _pages(folder: Path, **options: str | int) -> Iterator[dict[str, Any]]:
    bucket, key = _address(folder)
    while True:
        try:
            with reaching(folder) as client:
                page = client.call_s3("list_objects_v2", Bucket=bucket, Prefix=key and f"{key}/", **options)
        except FileNotFoundError as cause:
            raise InputError(f"There is no bucket {SCHEME}{bucket}.") from cause
        yield page
        if not page.get("IsTruncated"):
            return
        options["ContinuationToken"] = page["NextContinuationToken"]


def objects(folder: Path, *, deep: bool = False) -> dict[Path, Object]:
    """Those directly under a prefix, or all under it."""
    bucket, _ = _address(folder)
    return {
        Path(_ROOT, bucket, each["Key"]): Object(each["Size"], each["LastModified"].timestamp(), each["ETag"])
        for page in _pages(folder, **({} if deep else {"Delimiter": "/"}))
        for each in page.get("Contents", [])
        if {"", ".", ".."}.isdisjoint(each["Key"].split("/"))  # a copy of any other would land outside its folder
    }


def folders(folder: Path) -> list[str]:
    """Those that hold an object. Some servers list empty ones too."""
    pages = _pages(folder, Delimiter="/")
    names = [each["Prefix"].split("/")[-2] for page in pages for each in page.get("CommonPrefixes", [])]
    return [name for name in names if any(page.get("Contents") for page in _pages(folder / name, MaxKeys=1))]


def download(path: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with reaching(path) as client:
        client.get_file(worded(path), str(copy))


def upload(file: Path, path: Path, **metadata: str) -> None:
    """An object appears whole or not at all."""
    with reaching(path) as client:
        client.put_file(str(file), worded(path), Metadata=metadata)


def remove(path: Path) -> None:
    """An object, or all under a prefix."""
    bucket, _ = _address(path)
    keys = [{"Key": _address(each)[1]} for each in (*objects(path, deep=True), *([path] if head(path) else []))]
    with reaching(path) as client:
        for first in range(0, len(keys), 1000):  # the most that S3 takes
            client.call_s3("delete_objects", Bucket=bucket, Delete={"Objects": keys[first : first + 1000]})


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Around GDAL's reading of any raster. It takes an endpoint in terms of its own."""
    if not holds(path):
        yield
        return
    import rasterio

    with reaching(path) as client:
        endpoint = urlsplit(client.s3.meta.endpoint_url)
    elsewhere = {
        "AWS_S3_ENDPOINT": endpoint.netloc + endpoint.path.rstrip("/"),
        "AWS_HTTPS": endpoint.scheme == "https",
        "AWS_VIRTUAL_HOSTING": False,
    }
    try:
        with rasterio.Env(**_GDAL_OPTIONS, **({} if endpoint.netloc.endswith(".amazonaws.com") else elsewhere)):
            yield
    except InputError as error:
        head(path)  # raises if the bucket is away
        raise UnreadError(str(error)) from error
