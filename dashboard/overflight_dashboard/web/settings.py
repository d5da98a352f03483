"""The `OVERFLIGHT_` settings that only the dashboard reads."""

import re
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from overflight_workers.errors import SettingsError
from overflight_workers.settings import Settings


class WebSettings(Settings):
    sources: str = ""
    public_url: str | None = None
    proxy: str | None = None
    metrics_token: str | None = Field(default=None, repr=False)

    @property
    def roots(self) -> list[str]:
        return [root.strip() for root in self.sources.split(",") if root.strip()]

    def link_to(self, usual_origin: str, secret: str) -> str:
        return f"{self.public_url or usual_origin}/join/{secret}"

    @field_validator("metrics_token")
    @classmethod
    def _hard_to_guess(cls, token: str | None) -> str | None:
        if token is not None and not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
            raise SettingsError(
                "OVERFLIGHT_METRICS_TOKEN must have 16 or more letters and digits, as from `openssl rand -hex 24`"
            )
        return token

    @field_validator("public_url")
    @classmethod
    def _origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise SettingsError("OVERFLIGHT_PUBLIC_URL must look like https://HOST or https://HOST:PORT, with no path")
        return f"{parts.scheme}://{parts.netloc}"
