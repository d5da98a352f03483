"""What a user says of label files, where the files themselves leave it open."""

import re

from pydantic import field_validator
from pyproj import CRS
from pyproj.exceptions import CRSError

from overflight.errors import LabelError
from overflight.files import Data

ALL = "all"  # classes, or layers
# In place of a CRS: the image's pixels, and the coordinates of its georeferencing, whatever they are.
PIXELS, MAP = "pixels", "map"


class LabelReading(Data):
    """The flags `--class`, `--layer`, `--labels-crs` and `--area-layer`."""

    classes: tuple[str, ...] = ()  # each `A`, `A,B` or `COLUMN=A,B`
    layers: tuple[str, ...] = ()
    crs: str | None = None  # overrules the files
    area_layer: str | None = None

    @field_validator("classes", "layers", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given or ()

    @field_validator("crs")
    @classmethod
    def _by_code(cls, given: str | None) -> str | None:
        """Only codes, for a CRS that is spelled out can make PROJ open files."""
        if (typed := (given or "").strip().lower()) in ("", PIXELS, MAP):
            return typed or None
        refusal = LabelError(f"--labels-crs is a code such as EPSG:4326, {PIXELS} or {MAP}, not {typed[:60]!r}.")
        if not re.fullmatch(r"((epsg|esri|ogc|ignf):)?\w{1,20}(\+\d{1,6})?", typed):
            raise refusal
        code = typed.upper() if ":" in typed else f"EPSG:{typed}"
        try:
            CRS(code)
        except CRSError as cause:
            raise refusal from cause
        return code


AS_THEY_ARE = LabelReading()
