"""Where the sun and the camera stood, as the image sees them."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Self

import numpy as np
from affine import Affine
from pydantic import Field

from overflight.files import Data
from overflight.imagery.ground import apply, is_on_earth, pixel_sides_m, reproject
from overflight.imagery.sun import sun_at

Vector = tuple[float, float]  # x to the right, y down


class Angles(Data):
    """Azimuths run clockwise from the image's up direction, and point from the ground to the sun or the camera."""

    sun_azimuth_deg: float | None = None
    sun_elevation_deg: Annotated[float, Field(gt=0, le=90)] | None = None
    off_nadir_deg: Annotated[float, Field(ge=0, lt=90)] | None = None
    view_azimuth_deg: float | None = None

    @property
    def shadow_direction(self) -> Vector | None:
        """The unit vector along which shadows fall."""
        return None if self.sun_azimuth_deg is None else _away_from(self.sun_azimuth_deg, 1.0)

    @property
    def shadow_per_m(self) -> Vector | None:
        """Metres from the foot of a point 1 m high to its shadow."""
        if self.sun_azimuth_deg is None or self.sun_elevation_deg is None:
            return None
        return _away_from(self.sun_azimuth_deg, 1 / math.tan(math.radians(self.sun_elevation_deg)))

    @property
    def lean_per_m(self) -> Vector | None:
        """Metres from the foot of a point 1 m high to where the image shows it."""
        if self.off_nadir_deg == 0:
            return 0.0, 0.0
        if self.off_nadir_deg is None or self.view_azimuth_deg is None:
            return None
        return _away_from(self.view_azimuth_deg, math.tan(math.radians(self.off_nadir_deg)))

    @property
    def tell_heights(self) -> bool:
        return bool(self.shadow_per_m or (self.off_nadir_deg and self.lean_per_m))

    def completed_by(self, other: "Angles") -> Self:
        """These angles, with the unknown ones taken from `other`."""
        return self.model_copy(update=other.model_dump() | self.model_dump(exclude_none=True))

    def in_image(self, transform: Affine, crs: str | None, shape: tuple[int, int]) -> Self:
        """Turn azimuths that were measured from true north into the image's, at its centre.

        An image with no place on earth is taken to have north up.
        """
        if crs is None or not is_on_earth(crs):
            return self
        sides_m = pixel_sides_m(transform, crs, np.array([shape[::-1]]) / 2)[0]
        axes = sides_m / np.linalg.norm(sides_m, axis=1, keepdims=True)  # as after resampling to square pixels

        def turned(azimuth_deg: float | None) -> float | None:
            if azimuth_deg is None:
                return None
            bearing = math.radians(azimuth_deg)
            x, y = np.linalg.solve(axes.T, [math.sin(bearing), math.cos(bearing)])
            return math.degrees(math.atan2(x, -y)) % 360

        azimuths = {"sun_azimuth_deg": self.sun_azimuth_deg, "view_azimuth_deg": self.view_azimuth_deg}
        return self.model_copy(update={name: turned(value) for name, value in azimuths.items()})


UNKNOWN = Angles()


def angles_from_tags(tags: Mapping[str, str], transform: Affine, crs: str | None, shape: tuple[int, int]) -> Angles:
    """The angles that a raster's tags give. A value that is no number, or out of range, counts as absent."""
    numbers = {name.upper(): _number(text) for name, text in tags.items()}

    def first(*names: str, least: float = -360, below: float = 720) -> float | None:
        found = (numbers.get(name, math.nan) for name in names)
        return next((value for value in found if least <= value < below), None)

    # Maxar's target azimuth is the bearing from the satellite to the ground.
    target_deg = first("TARGET_AZIMUTH")
    view_deg = first("VIEW_AZIMUTH", "SATELLITE_AZIMUTH", "MEANSATAZ")
    from_north = Angles(
        sun_azimuth_deg=first("SUN_AZIMUTH", "MEANSUNAZ"),
        sun_elevation_deg=first("SUN_ELEVATION", "MEANSUNEL", least=0.01, below=math.nextafter(90, 91)),
        off_nadir_deg=first("VIEW_OFF_NADIR", "OFF_NADIR", "MEANOFFNADIRVIEWANGLE", least=0, below=90),
        view_azimuth_deg=(target_deg + 180) % 360 if view_deg is None and target_deg is not None else view_deg,
    )
    return from_north.in_image(transform, crs, shape)


def angles_at(when: datetime, transform: Affine, crs: str | None, shape: tuple[int, int]) -> Angles:
    """The sun over the image's centre; nothing if the image has no place on earth."""
    if crs is None or not is_on_earth(crs):
        return Angles()
    longitude_deg, latitude_deg = reproject(apply(transform, np.array([shape[::-1]]) / 2), crs, "EPSG:4326")[0]
    sun = sun_at(when, float(latitude_deg), float(longitude_deg))
    return Angles(sun_azimuth_deg=sun.azimuth_deg, sun_elevation_deg=sun.elevation_deg).in_image(transform, crs, shape)


def _away_from(azimuth_deg: float, length: float) -> Vector:
    azimuth = math.radians(azimuth_deg)
    return -length * math.sin(azimuth), length * math.cos(azimuth)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
