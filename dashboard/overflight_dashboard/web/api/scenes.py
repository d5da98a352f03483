"""An outline in its surroundings, as the labeling view draws it."""

import math
from collections.abc import Iterable
from typing import Any

import shapely
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.viewing.pictures import MAX_CROP_PX
from overflight_dashboard.web.api.shapes import Shown
from overflight_dashboard.web.errors import API
from overflight_workers.catalogue.facts import Facts
from overflight_workers.catalogue.tables import Image

_SURROUNDINGS = 3  # the picture's side, in the outline's extents
_LEAST_PX = 96
Polygons = list[list[list[tuple[float, float]]]]


class Scene(Shown):
    image_id: int
    image_name: str
    polygons: Polygons = Field(description="Each one's rings, in the image's pixels.")
    box: tuple[int, int, int, int] = Field(description="Left, top, right and bottom of the picture, in those pixels.")
    picture: str = Field(description="Its URL.")
    pixel_m: float = Field(description="The width of a column.")
    has_false_colour: bool


def polygons_of(shape: shapely.Geometry) -> Polygons:
    rings = (shapely.get_rings(part) for part in shapely.get_parts(shape) if part.area)
    return [[shapely.get_coordinates(ring).tolist() for ring in own] for own in rings]


def scenes_of(record: Session, rows: Iterable[Any]) -> list[Scene]:
    """Of rows that have an `image_id` and a `wkb`."""
    rows = list(rows)
    images = record.scalars(select(Image).where(Image.id.in_({row.image_id for row in rows})))
    known = {image.id: (image, Facts.model_validate_json(image.facts or "")) for image in images}
    return [_scene(*known[row.image_id], shapely.from_wkb(row.wkb)) for row in rows]


def _scene(image: Image, facts: Facts, outline: shapely.Geometry) -> Scene:
    left, top, right, bottom = outline.bounds
    side = min(max(math.ceil(_SURROUNDINGS * max(right - left, bottom - top)), _LEAST_PX), MAX_CROP_PX)
    width, height = min(side, facts.columns), min(side, facts.rows)
    x = min(max(round((left + right - width) / 2), 0), facts.columns - width)
    y = min(max(round((top + bottom - height) / 2), 0), facts.rows - height)
    return Scene(
        image_id=image.id,
        image_name=image.name,
        polygons=polygons_of(outline),
        box=(x, y, x + width, y + height),
        picture=f"{API}/images/{image.id}/crops/{x}/{y}/{x + width}/{y + height}",
        pixel_m=facts.map_pixel_m,
        has_false_colour=facts.bands > 3,
    )
