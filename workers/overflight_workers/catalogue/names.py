"""What people type as a name."""

import unicodedata

from overflight_workers.errors import FieldError

MAX_NAME = 100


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
