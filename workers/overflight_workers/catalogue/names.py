"""What things are called: names that people type, and numbers."""

import unicodedata
from typing import Annotated

from pydantic import Field
from sqlalchemy import ColumnElement, SQLColumnExpression, Text, cast

from overflight_workers.errors import FieldError

MAX_NAME = 100
MAX_ID = 2**31 - 1
Id = Annotated[int, Field(ge=1, le=MAX_ID)]


def tidy(name: str, field: str = "name") -> str:
    """Without stray spaces, and in one Unicode form."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 1 <= len(name) <= MAX_NAME:
        raise FieldError(field, f"A name has 1 to {MAX_NAME} characters, not {len(name)}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise FieldError(field, "A name cannot hold control characters.")
    return name


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def by_code_point(name: SQLColumnExpression[str]) -> ColumnElement[str]:
    """To sort by. PostgreSQL would follow its locale, and a job's result depends on the order of its images."""
    return cast(name, Text().with_variant(Text(collation="C"), "postgresql"))
