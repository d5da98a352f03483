"""What a user may say of images, where their files say nothing or say it wrongly."""

import math
from typing import Any, Literal

from pydantic import field_validator
from pyproj import CRS
from pyproj.exceptions import CRSError

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.references import crs_leads_elsewhere


class ImageReading(Data):
    """Each field also takes the text of its flag."""

    bands: tuple[int, ...] | None = None  # counted from 1, in the order in which a model gets them
    nodata: float | Literal["none"] | None = None  # in place of the file's own value. "none" keeps black ground too
    crs: str | None = None  # for images that have a world file or control points, but no CRS
    mosaic: bool = False  # images that touch are one image

    @field_validator("bands", mode="before")
    @classmethod
    def _numbered(cls, given: Any) -> Any:
        if given is None:
            return None
        parts = [*map(str, given)] if isinstance(given, list | tuple) else str(given).replace(",", " ").split()
        if not parts or not all(part.isdecimal() and len(part) < 6 and int(part) for part in parts):
            raise InputError(f"--bands is band numbers from 1, such as 3,2,1, not {given!r}.")
        return tuple(map(int, parts))

    @field_validator("nodata", mode="before")
    @classmethod
    def _finite(cls, given: Any) -> Any:
        if given is None:
            return None
        try:
            value = float(given)
        except (TypeError, ValueError) as cause:
            if str(given).strip().lower() == "none":
                return "none"
            raise InputError(f"--nodata is a number or none, not {given!r}.") from cause
        return value if math.isfinite(value) else "none"  # what is not finite is always missing

    @field_validator("crs", mode="before")
    @classmethod
    def _known(cls, given: Any) -> Any:
        if given is None:
            return None
        text = str(given).strip()
        refusal = InputError(f"--crs is a map's CRS, such as EPSG:32633, not {text[:60]!r}.")
        if crs_leads_elsewhere(text):
            raise refusal
        try:
            crs = CRS(text)
        except CRSError as cause:
            raise refusal from cause
        if not (crs.is_projected or crs.is_geographic or crs.is_engineering):
            raise refusal
        return text


AS_SAVED = ImageReading()
