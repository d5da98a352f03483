"""What a detection found on one image, for the map: while it runs, and when it is done."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from flask import Response
from pydantic import Field

from overflight.files import Data
from overflight.plans import export, findings
from overflight.viewing.findings import Described, Findings, Summary
from overflight_dashboard.web import access
from overflight_dashboard.web.api.labels import GEOJSON
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Page, Paging, Shown, lasting
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import orders
from overflight_workers.catalogue.requests import RESULT_KINDS, Score
from overflight_workers.catalogue.tables import Image, Order, OrderedImage, Project, User
from overflight_workers.errors import ConflictError, NotFoundError
from overflight_workers.record.status import unit_states
from overflight_workers.record.tables import JobState, UnitState
from overflight_workers.recorded_job import RecordedJob

routes = Routes("results")
_RESULT = "/jobs/<int:job_id>/images/<int:image_id>"
_TILE = "<int:level>/<int:x>/<int:y>"


class Least(Data):
    least_score: Score | None = Field(None, description="By default the model's threshold.")


class Tile(Shown):
    unit: int
    box: tuple[float, float, float, float] = Field(description="Left, top, right and bottom, in the image's pixels.")
    state: Literal["waiting", "running", "done", "failed"]


class Tiles(Shown):
    state: JobState
    tiles: list[Tile] = Field(description="Empty before they are laid out, and once the job is delivered.")


class Format(Shown):
    name: str
    title: str
    only_roofs: bool


def _number(user: User, order: Order, image: Image) -> int:
    with workspace().read() as record:
        place = record.get(OrderedImage, (order.job_id, image.id))
    if place is None or order.kind not in RESULT_KINDS:
        raise NotFoundError(f"Job {order.job_id} does not map {image.name}.")
    if order.kind != "detect":
        access.refuse_unless_operator(user)
    return place.number


@lru_cache(maxsize=64)
def _opened(folder: Path, job_id: int) -> Findings:
    if workspace().ledger.status(job_id).state != JobState.DELIVERED:
        raise ConflictError(f"Job {job_id} has not finished.")
    return Findings(folder)


def _findings(user: User, project: Project, order: Order, image: Image) -> Findings:
    return _opened(orders.out_of(workspace(), project, order) / str(_number(user, order, image)), order.job_id)


@lru_cache(maxsize=16)
def _cores(store: str, job_id: int, number: int) -> tuple[RecordedJob, dict[int, tuple[float, float, float, float]]]:
    job = RecordedJob(workspace().database, workspace().store, job_id)
    return job, findings.tile_cores(job.spec, job, number)


@routes("GET", _RESULT, Who.ANYONE)
def get_result(user: User, project: Project, order: Order, image: Image) -> Summary:
    """The counts and areas of a finished detection, at each score."""
    return _findings(user, project, order, image).summary


@routes("GET", f"{_RESULT}/outlines/{_TILE}", Who.ANYONE, gives=GEOJSON)
def get_outlines(user: User, project: Project, order: Order, image: Image, level: int, x: int, y: int) -> Response:
    """The objects in a tile, in the image's pixels, each with its `score`. Up to the result's `outline_level`."""
    return lasting(_findings(user, project, order, image).outlines(level, x, y), GEOJSON)


@routes("GET", f"{_RESULT}/shading/{_TILE}", Who.ANYONE, gives="image/png")
def get_shading(
    user: User, project: Project, order: Order, image: Image, level: int, x: int, y: int, query: Least
) -> Response:
    """Where objects lie, for the levels above `outline_level`."""
    found = _findings(user, project, order, image)
    least_score = found.summary.threshold if query.least_score is None else query.least_score
    return lasting(found.shading(level, x, y, least_score), "image/png")


@routes("GET", f"{_RESULT}/objects/<int:number>", Who.ANYONE)
def get_object(user: User, project: Project, order: Order, image: Image, number: int) -> Described:
    """An object's score, its features and the operators that made it."""
    if (described := _findings(user, project, order, image).describe(number)) is None:
        raise NotFoundError(f"There is no object {number}.")
    return described


@routes("GET", f"{_RESULT}/tiles", Who.ANYONE)
def get_progress(user: User, order: Order, image: Image) -> Tiles:
    """How far a detection has come with each tile."""
    number, status = _number(user, order, image), workspace().ledger.status(order.job_id)
    if status.state in (JobState.COMPUTED, JobState.DELIVERED) or not status.stages[0].done:
        return Tiles(state=status.state, tiles=[])
    _, cores = _cores(workspace().site.store_folder, order.job_id, number)
    states = (
        unit_states(workspace().database, order.job_id, "generate", range(min(cores), max(cores) + 1)) if cores else {}
    )
    shown = {UnitState.DONE: "done", UnitState.FAILED: "failed"}
    shown |= {UnitState.RUNNING: "running"} if status.state == JobState.RUNNING else {}
    tiles = [
        Tile.model_validate(
            {"unit": unit, "box": box, "state": shown.get(states.get(unit, UnitState.WAITING), "waiting")}
        )
        for unit, box in cores.items()
    ]
    return Tiles(state=status.state, tiles=tiles)


@routes("GET", f"{_RESULT}/tiles/<int:unit>", Who.ANYONE, gives=GEOJSON)
def get_found_so_far(user: User, order: Order, image: Image, unit: int) -> Response:
    """What one finished tile of a running detection found. Empty once the job is delivered."""
    number, status = _number(user, order, image), workspace().ledger.status(order.job_id)
    if status.state not in (JobState.COMPUTED, JobState.DELIVERED) and status.stages[0].done:
        job, cores = _cores(workspace().site.store_folder, order.job_id, number)
        with suppress(IndexError, FileNotFoundError):  # not yet done, or delivered just now
            if unit in cores:
                return lasting(findings.found_in(job.spec, job, unit), GEOJSON)
    return Response(status=204)


@routes("GET", "/formats", Who.ANYONE)
def list_formats(query: Paging) -> Page[Format]:
    """The formats of an export."""
    formats = export.FORMATS.items()
    return query.of([Format(name=name, title=each.title, only_roofs=each.only_roofs) for name, each in formats])
