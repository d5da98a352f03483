"""The `OVERFLIGHT_` settings that only the dashboard reads."""

from urllib.parse import urlsplit

from pydantic import field_validator

from overflight_workers.errors import SettingsError
from overflight_workers.settings import Settings


class WebSettings(Settings):
    sources: str = ""
    public_url: str | None = None
    proxy: str | None = None

    @property
    def roots(self) -> list[str]:
        return [root.strip() for root in self.sources.split(",") if root.strip()]

    def link_to(self, usual_origin: str, secret: str) -> str:
        return f"{self.public_url or usual_origin}/join/{secret}"

    @field_validator("public_url")
    @classmethod
    def _origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise SettingsError("OVERFLIGHT_PUBLIC_URL must look like https://HOST or https://HOST:PORT, with no path")
        return f"{parts.scheme}://{parts.netloc}"
