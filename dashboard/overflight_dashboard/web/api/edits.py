"""Saving what labelers do, and what they need to know on the map."""

from typing import Annotated

from pydantic import Field

from overflight.files import Data
from overflight.labeling.parts import Inspection, filters_from, filters_of, inspect_roof
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight_dashboard.web.api.images import pictures_of
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.scenes import Polygons, polygons_of
from overflight_dashboard.web.api.shapes import Shown, Signed
from overflight_dashboard.web.errors import in_plain_words
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import edits, models
from overflight_workers.catalogue.changes import AnyChange, Rings, polygon
from overflight_workers.catalogue.desk import Thing, look_up
from overflight_workers.catalogue.tables import Image, Project, User
from overflight_workers.errors import ConflictError

routes = Routes("edits")


class Changes(Signed):
    edits: Annotated[list[AnyChange], Field(min_length=1, max_length=200)]


class Receipt(Shown):
    key: str
    refusal: str | None = Field(description="None if it is saved. Sending a refused edit again will not help.")


class Receipts(Shown):
    items: list[Receipt]


class Outline(Shown):
    polygons: Polygons = Field(description="Each one's rings, in the image's pixels.")


class Suspect(Data):
    rings: Rings


@routes("POST", "/projects/<int:project_id>/edits", Who.ANYONE)
def save_edits(user: User, project: Project, body: Changes) -> Receipts:
    """Save answers and changes, in order. They are on disk when this answers, and may safely be sent again."""
    body.refuse_unless_from(user)
    refusals = zip(body.edits, edits.save(workspace(), project, user, body.edits), strict=True)
    return Receipts(items=[Receipt(key=edit.key, refusal=why and in_plain_words(why)) for edit, why in refusals])


@routes("GET", "/images/<int:image_id>/outline", Who.ANYONE)
def get_outline(project: Project, image: Image, query: Thing) -> Outline:
    """The whole outline of a label or of a detected object, which tiles clip and simplify."""
    with workspace().read() as record:
        shape, _ = look_up(workspace(), record, project, image, query)
    return Outline(polygons=polygons_of(shape))


@routes("POST", "/images/<int:image_id>/inspections", Who.ANYONE)
def inspect(project: Project, image: Image, body: Suspect) -> Inspection:
    """Which step of the grouping lost or made a roof with this outline, and the lines, junctions and Us there."""
    if project.target != "roofs":
        raise ConflictError("Only roofs are grouped from lines.")
    with workspace().read() as record:
        parts, version = edits.part_labels(record, project), models.current(record, project)
    model = version and models.as_trained(workspace(), project, version)
    filters = (model and filters_of(model)) or filters_from(parts)
    raster = pictures_of(project, image).raster
    return inspect_roof(
        raster, polygon(body.rings), filters, model.about.resolution_m if model else WORKING_RESOLUTION_M
    )
