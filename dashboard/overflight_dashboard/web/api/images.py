"""A project's imagery, where it may come from, and its tiles."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Literal

from flask import Response
from pydantic import Field
from sqlalchemy import select

from overflight.files import Data
from overflight.imagery.reading import ImageReading
from overflight.imagery.sources import Entry
from overflight.imagery.tiles import Window
from overflight.viewing.pictures import Pictures
from overflight_dashboard.web.api import jobs
from overflight_dashboard.web.api.jobs import JobShown
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Rows, Shown, Text, lasting
from overflight_dashboard.web.errors import in_plain_words
from overflight_dashboard.web.services import services, workspace
from overflight_workers.catalogue import images
from overflight_workers.catalogue.facts import Facts
from overflight_workers.catalogue.names import Id, by_code_point
from overflight_workers.catalogue.orders import UNFINISHED
from overflight_workers.catalogue.tables import Image, LabelCount, Project, User
from overflight_workers.crew import usable_cores
from overflight_workers.record import tables

routes = Routes("images")
_CROPPERS = threading.Semaphore(max(usable_cores() // 2, 1))  # crops are fetched ahead, and leave cores for saves
_WITH_STATE = (
    select(Image, LabelCount, tables.jobs.c.state)
    .outerjoin_from(Image, LabelCount)
    .outerjoin(tables.jobs, tables.jobs.c.id == Image.job_id)
)


class ImageShown(Shown):
    id: int
    project_id: int
    name: str
    location: str | None = Field(description="None if it was uploaded.")
    state: Literal["adding", "ready", "failed"]
    job_id: int | None = Field(description="Of the job that has yet to make it ready.")
    error: str | None
    facts: Facts | None = Field(description="Once it is ready.")
    labels: int = Field(description="Labelled things.")
    labelled_m2: float = Field(description="Ground on which everything is labelled.")
    created_at: Moment


class NewImages(Data):
    upload_ids: list[Id] = Field([], max_length=10_000, description="Images, with any world files, .prj and .aux.xml.")
    locations: list[Text] = Field([], max_length=10_000, description="Files or folders from `/sources`.")
    resolution_m: float | None = Field(None, gt=0, description="Metres a pixel, for images with no georeferencing.")
    bands: Text | None = Field(None, description="To read, counted from 1 and with red first, such as 3,2,1.")
    nodata: float | Text | None = Field(
        None, description="The value of missing pixels, or none. By default the file's."
    )
    crs: Text | None = Field(None, description="Such as EPSG:32633, for images that have a world file but no CRS.")


class Colouring(Data):
    false_colour: bool = Field(False, description="Shows the fourth band as red, where there is one.")


class Place(Paging):
    location: Text | None = Field(None, description="By default, the allowed folders and buckets themselves.")


@lru_cache(maxsize=256)
def _pictures(folder: Path) -> Pictures:
    return Pictures(folder)


def pictures_of(project: Project, image: Image) -> Pictures:
    return _pictures(workspace().folder_of(project, images.refuse_unready(image)))


def _shown(rows: Rows) -> list[ImageShown]:
    shown = []
    for image, count, job_state in rows:
        state = "ready" if image.facts else "adding" if job_state in UNFINISHED else "failed"
        error = image.error or f"Job {image.job_id}, which was adding it, has stopped. Retry that job."
        own = {
            "state": state,
            "error": in_plain_words(error) if state == "failed" else None,
            "facts": image.facts and Facts.model_validate_json(image.facts),
            "labels": count.things if count else 0,
            "labelled_m2": count.complete_m2 if count else 0,
        }
        shown.append(ImageShown.model_validate(image.columns() | own))
    return shown


@routes("GET", "/sources", Who.OPERATOR)
def list_sources(query: Place) -> Page[Entry]:
    """Browse the folders and buckets that OVERFLIGHT_SOURCES allows."""
    return query.of(services().sources.list(query.location))


@routes("GET", "/projects/<int:project_id>/images", Who.ANYONE)
def list_images(project: Project, query: Paging) -> Page[ImageShown]:
    """A project's images, by name."""
    its_own = _WITH_STATE.where(Image.project_id == project.id).order_by(by_code_point(Image.stem))
    with workspace().read() as record:
        return query.of_rows(record, its_own, _shown)


@routes("POST", "/projects/<int:project_id>/images", Who.OPERATOR, 202)
def add_images(user: User, project: Project, body: NewImages) -> JobShown:
    """Check images, and queue the job that makes them ready. Refused uploads are kept for another try."""
    locations = services().sources.images(body.locations)
    reading = ImageReading.model_validate(body.model_dump(include=set(ImageReading.model_fields)))
    job_id = images.add(workspace(), project, user, body.upload_ids, locations, body.resolution_m, reading)
    return jobs.shown_one(job_id)


@routes("GET", "/images/<int:image_id>", Who.ANYONE)
def get_image(image: Image) -> ImageShown:
    """One image."""
    with workspace().read() as record:
        return _shown(record.execute(_WITH_STATE.where(Image.id == image.id)).all())[0]


@routes("DELETE", "/images/<int:image_id>", Who.OPERATOR)
def delete_image(project: Project, image: Image) -> None:
    """Delete an image with its labels and results. A file in an allowed folder or bucket stays there."""
    images.delete(workspace(), project, image)


@routes("GET", "/images/<int:image_id>/thumbnail", Who.ANYONE, gives="image/*")
def get_thumbnail(project: Project, image: Image) -> Response:
    """A small picture of the whole image."""
    return lasting(*pictures_of(project, image).thumbnail())


@routes("GET", "/images/<int:image_id>/tiles/<int:level>/<int:x>/<int:y>", Who.ANYONE, gives="image/*")
def get_tile(project: Project, image: Image, level: int, x: int, y: int, query: Colouring) -> Response:
    """A tile of 256 map pixels. Level 0 is the finest, and tiles count from the top left corner."""
    return lasting(*pictures_of(project, image).tile(level, x, y, query.false_colour) or (None, "image/png"))


@routes(
    "GET", "/images/<int:image_id>/crops/<int:left>/<int:top>/<int:right>/<int:bottom>", Who.ANYONE, gives="image/*"
)
def get_crop(
    project: Project, image: Image, left: int, top: int, right: int, bottom: int, query: Colouring
) -> Response:
    """A picture of these pixels of the image, at most 1024 across."""
    with _CROPPERS:
        return lasting(*pictures_of(project, image).crop(Window(top, left, bottom, right), query.false_colour))
