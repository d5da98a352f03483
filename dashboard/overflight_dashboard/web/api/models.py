"""The versions of a project's model."""

from io import BytesIO

from flask import Response
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.control.paths import cost
from overflight.evaluation.curves import Curve
from overflight.evaluation.tally import Scores
from overflight.files import Data
from overflight.learning.about import Policy, Result
from overflight.reports.explanation import GraphNode, graph_of
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Shown, Text, download
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import models, uploads
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.requests import Score
from overflight_workers.catalogue.tables import Project, Version
from overflight_workers.catalogue.workspace import found

routes = Routes("models")


class ModelShown(Shown):
    id: int
    project_id: int
    number: int = Field(description="Of the version, within its project.")
    note: str
    job_id: int | None
    is_from_labeling: bool = Field(description="From a round of labeling. The last one's judge follows the answers.")
    created_at: Moment
    is_current: bool
    is_chosen: bool = Field(description="A chosen version stays current. Until one is, the newest is current.")
    threshold: float
    trained_threshold: float
    policy: Policy
    resolution_m: float
    by_pixels: bool = Field(description="Whether IoU is the score that counts, or F1.")
    cost_ms: float = Field(description="Nominal, for a megapixel.")
    objects: int = Field(description="That it learned from.")
    ground_m2: float
    steps: int
    seed: int
    held_out_blocks: int
    held_out: Scores | None = Field(description="At the trained threshold, on blocks that training did not see.")
    curve: Curve | None = Field(description="On those same blocks.")


class ModelInFull(ModelShown):
    graph: list[GraphNode]
    sequences: int = Field(description="That training tried.")
    policies: dict[Policy, Result]


class ModelChange(Data):
    note: Text | None = None
    threshold: Score | None = Field(None, description="Null goes back to the trained one.")
    is_chosen: bool | None = Field(None, description="True makes it current.")


class NewModel(Data):
    upload_id: Id = Field(description="Of a file that `overflight train` wrote.")


def _shown(record: Session, project: Project, version: Version) -> ModelShown:
    model, current = models.as_trained(workspace(), project, version), models.current(record, project)
    about, training = model.about, models.training_of(model)
    own = {
        "is_current": current is not None and current.id == version.id,
        "is_chosen": project.chosen_model_id == version.id,
        "threshold": about.judge.threshold if version.threshold is None else version.threshold,
        "trained_threshold": training.threshold,
        "by_pixels": about.is_scored_by_pixels,
        "steps": training.steps if "network" in model.fitted else 0,
        "cost_ms": cost(model.recipes),
    }
    return ModelShown.model_validate(dict(about) | dict(training) | version.columns() | own)


@routes("GET", "/projects/<int:project_id>/models", Who.OPERATOR)
def list_models(project: Project, query: Paging) -> Page[ModelShown]:
    """The versions, newest first."""
    versions = select(Version).filter_by(project_id=project.id).order_by(Version.id.desc())
    with workspace().read() as record:
        return query.of_rows(record, versions, lambda rows: [_shown(record, project, row[0]) for row in rows])


@routes("POST", "/projects/<int:project_id>/models", Who.OPERATOR, 201)
def import_model(project: Project, body: NewModel) -> ModelShown:
    """Add an uploaded model file as a new version."""
    (upload,) = uploads.finished(workspace(), project, [body.upload_id])
    version = models.add(workspace(), project, uploads.path_of(workspace(), project, upload), f"From {upload.name}")
    uploads.discard(workspace(), project, [upload])
    with workspace().read() as record:
        return _shown(record, project, version)


@routes("GET", "/models/<int:model_id>", Who.OPERATOR)
def get_model(project: Project, model: Version) -> ModelInFull:
    """A version, with its operator graph and the Q-values."""
    loaded = models.as_trained(workspace(), project, model)
    search = models.training_of(loaded).search
    with workspace().read() as record:
        shown = _shown(record, project, model)
    return ModelInFull(**dict(shown), graph=graph_of(loaded), sequences=search.sequences, policies=search.policies)


@routes("PATCH", "/models/<int:model_id>", Who.OPERATOR)
def change_model(model: Version, body: ModelChange) -> ModelShown:
    """Make a version current, or set its note or the threshold of its later detections."""
    with workspace().write() as record:
        version, project = found(record, Version, model.id), found(record, Project, model.project_id)
        version.note = version.note if body.note is None else body.note.strip()
        if "threshold" in body.model_fields_set:
            version.threshold = body.threshold
        if body.is_chosen or (body.is_chosen is False and project.chosen_model_id == version.id):
            project.chosen_model_id = version.id if body.is_chosen else None
        return _shown(record, project, version)


@routes("DELETE", "/models/<int:model_id>", Who.OPERATOR)
def delete_model(project: Project, model: Version) -> None:
    """Delete a version. What it detected stays."""
    models.delete(workspace(), project, model)


@routes("GET", "/models/<int:model_id>/file", Who.OPERATOR, gives="application/octet-stream")
def download_model(project: Project, model: Version) -> Response:
    """The model file, with its present threshold, for `overflight detect`."""
    content = models.as_set(workspace(), project, model).to_bytes()
    return download(BytesIO(content), f"{project.name} v{model.number}.model")
