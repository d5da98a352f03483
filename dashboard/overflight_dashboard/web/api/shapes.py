"""What the API's answers have in common: lists come in pages, and files with safe headers."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated, Any, Generic, TypeVar

from flask import Response, send_file
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session
from werkzeug.exceptions import Unauthorized

from overflight.files import Data
from overflight_workers.catalogue.tables import User

Item = TypeVar("Item")
Rows = Sequence[Sequence[Any]]
Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Moment = datetime  # pydantic reads the record's seconds as UTC


class Shown(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Signed(Data):
    """A browser's tabs share one cookie, which may have become somebody else's since the page was opened."""

    account: Text | None = Field(None, description="From `/me`. If it is not the caller's, the answer is 401.")

    def refuse_unless_from(self, user: User) -> None:
        if self.account not in (None, user.account):
            raise Unauthorized("Somebody else has logged in here. Log in again to go on.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    page: int
    per_page: int

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"PageOf{params[0].__name__}"


class Paging(Data):
    page: int = Field(1, ge=1, le=10**6)
    per_page: int = Field(50, ge=1, le=500)

    def of(self, items: Sequence[Item]) -> Page[Item]:
        return self._page(items[(self.page - 1) * self.per_page :][: self.per_page], len(items))

    def of_rows(
        self, record: Session, query: Select[*tuple[Any, ...]], show: Callable[[Rows], list[Item]]
    ) -> Page[Item]:
        total = record.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
        rows = record.execute(query.limit(self.per_page).offset((self.page - 1) * self.per_page)).all()
        return self._page(show(rows), total)

    def _page(self, items: Sequence[Item], total: int) -> Page[Item]:
        return Page(items=list(items), total=total, page=self.page, per_page=self.per_page)


def download(file: Path | IO[bytes], name: str) -> Response:
    response = send_file(file, as_attachment=True, download_name=re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", name))
    response.cache_control.private = True
    return response


def lasting(content: bytes | None, media_type: str) -> Response:
    """A tile that never changes. Where there is none, the answer is empty and no error."""
    response = Response(content, 200 if content else 204, mimetype=media_type)
    response.headers["Cache-Control"] = "private, max-age=86400"
    response.vary.update(("Cookie", "Authorization"))
    return response
