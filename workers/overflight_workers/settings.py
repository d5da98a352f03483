"""The `OVERFLIGHT_` settings. A URL may hold a password, so no message here repeats one."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from overflight import s3
from overflight_workers.errors import SettingsError
from overflight_workers.site import Site


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OVERFLIGHT_", env_ignore_empty=True, hide_input_in_errors=True)

    workspace: Path = Field(default_factory=lambda: user_data_path("overflight", appauthor=False))
    broker_url: str | None = Field(default=None, repr=False)
    database_url: str | None = Field(default=None, repr=False)
    store_url: str | None = Field(default=None, repr=False)
    shared_folders: str = ""

    @field_validator("workspace")
    @classmethod
    def _absolute(cls, workspace: Path) -> Path:
        return workspace.expanduser().absolute()

    @field_validator("broker_url")
    @classmethod
    def _redis(cls, url: str | None) -> str | None:
        if url is not None and not _is_redis_url(url):
            raise SettingsError(
                "OVERFLIGHT_BROKER_URL must look like redis://HOST:6379/0 or rediss://:PASSWORD@HOST:6379/0, "
                "with any / ? # or @ in the password percent-encoded"
            )
        return url

    @field_validator("database_url")
    @classmethod
    def _shared_database(cls, url: str | None) -> str | None:
        if url is not None and not _is_database_url(url):
            raise SettingsError(
                "OVERFLIGHT_DATABASE_URL must look like sqlite:////PATH/FILE or postgresql://USER:PASSWORD@HOST/NAME, "
                "with any @ in the password percent-encoded"
            )
        return url

    @field_validator("store_url")
    @classmethod
    def _folder_or_bucket(cls, url: str | None) -> str | None:
        is_url = url is not None and re.match(r"\w+:|s3//", url) and not url.startswith("file:///")
        if url and is_url and (not s3.is_plain(url) or "@" in url):
            raise SettingsError(
                "OVERFLIGHT_STORE_URL must be a folder's path, file:///PATH or s3://BUCKET/PREFIX, with any "
                f"credentials in the AWS_* variables; this {re.split('[:/]', url)[0]}:// URL is not supported"
            )
        return url

    def site(self) -> Site:
        """The places that these settings name. Creates the folders among them."""
        bucket_url = self.store_url if self.store_url and self.store_url.startswith(s3.SCHEME) else None
        if self.database_url is None or self.store_url is None or bucket_url:
            _create(self.workspace, "OVERFLIGHT_WORKSPACE", mode=0o700)  # it holds password hashes
        if self.store_url is None or bucket_url:
            store = self.workspace
        else:
            path = unquote(self.store_url.removeprefix("file://")) if "://" in self.store_url else self.store_url
            store = Path(path).expanduser().absolute()
            _create(store, "OVERFLIGHT_STORE_URL")
        default = URL.create("sqlite", database=str(self.workspace / "overflight.sqlite"))
        shared = [
            str(Path(name.strip()).expanduser().absolute()) for name in self.shared_folders.split(",") if name.strip()
        ]
        return Site(
            self.database_url or default.render_as_string(), str(store), self.broker_url, bucket_url, tuple(shared)
        )


def _is_redis_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    number = parts.path.removeprefix("/") or "0"
    # A password with a bare separator in it would be read, and then shown, as the host or the port.
    split_password = "@" in parts.query + parts.fragment
    has_address = bool(parts.hostname) and port != 0
    return parts.scheme in ("redis", "rediss") and has_address and number.isdecimal() and not split_password


def _is_database_url(url: str) -> bool:
    try:
        parts = make_url(url)
    except (ArgumentError, ValueError):
        return False
    if parts.get_backend_name() == "sqlite":
        return parts.database not in (None, "", ":memory:")
    return parts.get_backend_name() == "postgresql" and "@" not in (parts.host or "") + (parts.database or "")


def _create(folder: Path, setting: str, mode: int = 0o777) -> None:
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"cannot use {folder} as a folder: {error.strerror}. Set {setting} to another") from error
