"""Where the sun stands."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

import astral
import astral.sun

from overflight.errors import InputError

MID_MORNING = datetime(2024, 8, 20, 9, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Sun:
    """The azimuth runs clockwise from north, and the elevation up from the horizon."""

    azimuth_deg: float
    elevation_deg: float

    @property
    def direction(self) -> tuple[float, float, float]:
        """The unit vector towards the sun: east, north, up."""
        azimuth, elevation = math.radians(self.azimuth_deg), math.radians(self.elevation_deg)
        return math.sin(azimuth) * math.cos(elevation), math.cos(azimuth) * math.cos(elevation), math.sin(elevation)


def sun_at(when: datetime, latitude_deg: float, longitude_deg: float) -> Sun:
    """The sun by day. A time without a zone is read as UTC."""
    observer = astral.Observer(latitude_deg, longitude_deg)
    utc = when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
    sun = Sun(astral.sun.azimuth(observer, utc), astral.sun.elevation(observer, utc))
    if sun.elevation_deg <= 0:
        raise InputError(
            f"At {utc:%Y-%m-%d %H:%M} UTC the sun is {-sun.elevation_deg:.0f}° below the horizon at "
            f"{abs(latitude_deg):.1f}° {'NS'[latitude_deg < 0]}, {abs(longitude_deg):.1f}° {'EW'[longitude_deg < 0]}, "
            f"where noon is at about {round(12 - longitude_deg / 15) % 24:02}:00 UTC. Check the time and its zone."
        )
    return sun
