"""Queueing, following and steering jobs."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from flask import Response, send_file
from pydantic import Field, RootModel
from sqlalchemy import func, select

from overflight.plans.evaluate import Evaluated
from overflight.plans.learning_curve import LearningCurve
from overflight.studies.catalogue import STUDIES
from overflight_dashboard.web import access
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Shown, download
from overflight_dashboard.web.errors import in_plain_words
from overflight_dashboard.web.services import services, workspace
from overflight_workers.catalogue import orders, projects, requests
from overflight_workers.catalogue.loop import ADVICE, ROUND, retry_round
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.requests import AnyRequest
from overflight_workers.catalogue.tables import Order, OrderedImage, Project, User, Version
from overflight_workers.catalogue.workspace import found
from overflight_workers.errors import NotFoundError
from overflight_workers.record.status import JobStatus
from overflight_workers.record.tables import JobState, jobs

routes = Routes("jobs")
Kind = Literal[
    "ingest", "candidates", "train", "detect", "evaluate", "learning-curve", "export", "study", "round", "command"
]

# A report holds its own scripts. In a sandbox they have no origin, so they reach neither the API nor the cookie.
_REPORT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data: blob:; frame-ancestors 'self'"
)


class Stage(Shown):
    name: str
    title: str
    total: int | None = Field(description="Of units. None until the stage before is done.")
    done: int
    failed: int
    running: int
    partial: float = Field(description="The shares that the running units have done, summed.")


class JobShown(Shown):
    id: int
    kind: Kind = Field(description="`command` for any job from the command line.")
    title: str
    project_id: int | None
    project_name: str | None
    by: str | None
    state: JobState
    created: Moment
    ended: Moment | None
    error: str | None
    stage: Stage | None = Field(description="The first that is not done.")
    share: float = Field(description="Of the stages, counted alike.")
    units_per_s: float | None = Field(description="In the present stage.")
    left_s: float | None = Field(description="Of the present stage.")
    model_id: int | None = Field(description="That it used or, for a training, made.")
    model_number: int | None
    images: int


class Failure(Shown):
    stage: str
    unit: str
    tries: int
    cause: str
    trace: str | None


class File(Shown):
    name: str
    size: int


class JobInFull(JobShown):
    stages: list[Stage]
    failures: list[Failure]
    request: dict[str, Any] = Field(description="As it was queued.")
    image_ids: list[int]
    files: list[File]
    headlines: list[str] = Field(description="Of a study.")
    evaluation: Evaluated | None
    learning_curve: LearningCurve | None


class Filter(Paging):
    project_id: Id | None = None
    image_id: Id | None = None
    model_id: Id | None = None
    kind: Kind | None = None
    state: JobState | None = None


class NewJob(RootModel[AnyRequest]):
    pass


class StudyShown(Shown):
    name: str
    question: str
    options: list[str] = Field(description="With `set`, it takes `test_image_ids`.")
    needs_set: bool = Field(description="Whether it cannot run on rendered scenes.")
    target: str | None = Field(description="That a project must have, for its labels to be used.")


def _shown(status: JobStatus, facts: dict[str, Any]) -> JobShown:
    outlook, stage = services().conductor.outlook(status), status.current
    with_work = [each for each in status.stages if each.total != 0]
    done = sum((each.done + each.partial) / each.total for each in with_work if each.total)
    return JobShown(
        **{name: getattr(status, name) for name in ("id", "title", "state", "created", "ended")},
        **facts | {"kind": facts["kind"] or "command"},
        error=status.error and in_plain_words(status.error),
        stage=stage and Stage.model_validate(stage),
        share=done / max(len(with_work), 1),
        units_per_s=outlook and outlook.units_per_s,
        left_s=outlook and outlook.left_s,
    )


def shown_many(job_ids: Sequence[int]) -> list[JobShown]:
    images = select(func.count()).where(OrderedImage.job_id == jobs.c.id).scalar_subquery()
    query = (
        select(jobs.c.id, Order.kind, Order.project_id, Project.name.label("project_name"), User.name.label("by"))
        .add_columns(Version.id.label("model_id"), Version.number.label("model_number"), images.label("images"))
        .outerjoin_from(jobs, Order)
        .outerjoin(Project, Project.id == Order.project_id)
        .outerjoin(User, User.id == Order.user_id)
        .outerjoin(Version, Version.id == Order.model_id)
        .where(jobs.c.id.in_(job_ids), Order.kind.is_distinct_from(ADVICE))
    )
    with workspace().read() as record:
        facts = {(own := row._asdict()).pop("id"): own for row in record.execute(query)}
    statuses = {status.id: status for status in workspace().ledger.statuses(job_ids)}
    return [_shown(statuses[key], facts[key]) for key in job_ids if key in statuses and key in facts]


def shown_one(job_id: int) -> JobShown:
    if not (shown := shown_many([job_id])):
        raise NotFoundError(f"There is no job {job_id}.")
    return shown[0]


def visible_to(user: User) -> Any:
    """A condition on `jobs` joined to their orders. A labeler sees only what is shown on the map."""
    own = Order.project_id.in_(projects.ids_of(user))
    if not user.is_operator:
        return own & (Order.kind == "detect")
    return own & (Order.kind != ADVICE) | Order.job_id.is_(None)


def _files(project: Project | None, order: Order | None) -> dict[str, Path]:
    if not (project and order) or order.kind not in ("evaluate", "export", "study"):
        return {}
    paths = sorted(orders.out_of(workspace(), project, order).glob("[!.]*"))
    return {path.name: path for path in paths if path.is_file()}


@routes("GET", "/jobs", Who.ANYONE)
def list_jobs(user: User, query: Filter) -> Page[JobShown]:
    """The jobs of the caller's projects and of the command line, newest first. Labelers see only detections."""
    wanted = select(jobs.c.id).outerjoin_from(jobs, Order).where(visible_to(user)).order_by(jobs.c.id.desc())
    kind, state = func.coalesce(Order.kind, "command"), jobs.c.state
    for column, value in (
        (Order.project_id, query.project_id),
        (Order.model_id, query.model_id),
        (kind, query.kind),
        (state, query.state),
    ):
        wanted = wanted if value is None else wanted.where(column == value)
    if query.image_id:
        wanted = wanted.where(jobs.c.id.in_(select(OrderedImage.job_id).filter_by(image_id=query.image_id)))
    with workspace().read() as record:
        return query.of_rows(record, wanted, lambda rows: shown_many([row[0] for row in rows]))


@routes("POST", "/jobs", Who.OPERATOR, 202)
def queue_job(user: User, body: NewJob) -> JobShown:
    """Queue a job. What can be checked at once is refused at once."""
    project = access.owned(user, {"project_id": body.root.project_id})["project"]
    return shown_one(requests.place(workspace(), project, user, body.root))


@routes("GET", "/jobs/<int:job_id>", Who.OPERATOR)
def get_job(job_id: int, project: Project | None, order: Order | None) -> JobInFull:
    """A job's stages, why any units failed, and what it made."""
    job, status = shown_one(job_id), workspace().ledger.status(job_id)
    request, report, image_ids = {}, {}, []
    if order:
        with workspace().read() as record:
            order = found(record, Order, job_id)
            request, report = json.loads(order.request), json.loads(order.report or "{}")
            image_ids = list(orders.numbers_of(record, order))
    titles = {stage.name: stage.title for stage in status.stages}
    return JobInFull(
        **dict(job),
        stages=[Stage.model_validate(stage) for stage in status.stages],
        failures=[
            Failure(**asdict(each) | {"stage": titles[each.stage], "cause": in_plain_words(each.cause)})
            for each in workspace().ledger.failures(job_id)
        ],
        request=request,
        image_ids=image_ids,
        files=[File(name=name, size=path.stat().st_size) for name, path in _files(project, order).items()],
        headlines=report.get("headlines", []),
        evaluation=Evaluated(**report | {"files": []}) if report and job.kind == "evaluate" else None,
        learning_curve=LearningCurve(**report) if report and job.kind == "learning-curve" else None,
    )


@routes("POST", "/jobs/<int:job_id>/cancel", Who.OPERATOR)
def cancel_job(job_id: int) -> JobShown:
    """Stop a running job. Its finished units are kept."""
    workspace().ledger.cancel(job_id)
    return shown_one(job_id)


@routes("POST", "/jobs/<int:job_id>/retry", Who.OPERATOR)
def retry_job(job_id: int, project: Project | None, order: Order | None) -> JobShown:
    """Run what failed or never ran, with the labels and the model that the job began with."""
    if project and order and order.kind == ROUND:
        retry_round(workspace(), project, job_id)
    else:
        workspace().ledger.retry_on_server(job_id)
    return shown_one(job_id)


@routes("DELETE", "/jobs/<int:job_id>", Who.OPERATOR)
def delete_job(job_id: int) -> None:
    """Delete a job that has stopped, with its results. A model that it made stays."""
    orders.delete(workspace(), job_id)


@routes("GET", "/jobs/<int:job_id>/files/<name>", Who.OPERATOR, gives="*/*")
def get_file(project: Project | None, order: Order | None, name: str) -> Response:
    """A download, an evaluation's picture or a study's report."""
    if (path := _files(project, order).get(name)) is None:
        raise NotFoundError(f"This job has no file {name}.")
    if order and order.kind == "study" and path.suffix == ".html":
        response = send_file(path)
        response.cache_control.private = True
        response.headers["Content-Security-Policy"] = _REPORT_POLICY
        return response
    return download(path, name)


@routes("GET", "/studies", Who.OPERATOR)
def list_studies(query: Paging) -> Page[StudyShown]:
    """The studies that can be queued."""
    offered = {"set", *requests.Study.model_fields}
    return query.of(
        [
            StudyShown(
                name=name,
                question=study.question,
                options=[option for option in study.options if option in offered],
                needs_set=study.needs_set,
                target=study.target,
            )
            for name, study in STUDIES.items()
        ]
    )
