"""The versions of a project's model."""

import shutil
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.errors import ModelError
from overflight.learning.about import Training
from overflight.learning.model import Model, load_model
from overflight.outputs import whole_or_nothing
from overflight.plans.linking import link
from overflight_workers.catalogue.tables import Project, Version, new_folder
from overflight_workers.catalogue.workspace import Workspace, found, removed_on_error

_FILE = "model"
MAX_BYTES = 200 * 2**20


def add(
    workspace: Workspace,
    project: Project,
    source: Path,
    note: str = "",
    job_id: int | None = None,
    is_from_labeling: bool = False,
) -> Version:
    """A job adds its model once, however often it is asked to."""
    if source.stat().st_size > MAX_BYTES:
        raise ModelError(f"{source.name} is not an Overflight model: those have less than {MAX_BYTES >> 20} MB.")
    training_of(model := load_model(source))
    if (target := model.about.target) != project.target:
        raise ModelError(f"{source.name} maps {target}, but this project maps {project.target}.")
    with workspace.read() as session:
        if job_id and (version := session.scalar(select(Version).filter_by(job_id=job_id))):
            return version
    version = Version(
        project_id=project.id, folder=new_folder(), job_id=job_id, note=note, is_from_labeling=is_from_labeling
    )
    with removed_on_error(workspace.folder_of(project, version)) as folder:
        with whole_or_nothing(folder / _FILE) as draft:
            shutil.copyfile(source, draft)
        workspace.store.keep(folder)
        with workspace.write() as session:
            row = found(session, Project, project.id)
            version.number = row.versions = row.versions + 1
            session.add(version)
    return version


def rejudge(workspace: Workspace, project: Project, version: Version, source: Path) -> None:
    """A round's version follows the newest answers. Jobs are not disturbed, since each has its own copy."""
    with suppress(FileNotFoundError):  # the version was deleted just now
        link(source, workspace.folder_of(project, version) / _FILE)
        workspace.store.keep(workspace.folder_of(project, version))


def training_of(model: Model) -> Training:
    if model.about.training is None:
        raise ModelError("This model holds no record of its training. `overflight train` makes one that does.")
    return model.about.training


def current(session: Session, project: Project) -> Version | None:
    """The one that an operator chose, or else the newest. The loop's short trainings do not push a full one aside."""
    is_chosen = Version.id == (project.chosen_model_id or 0)
    return session.scalar(
        select(Version)
        .filter_by(project_id=project.id)
        .order_by(is_chosen.desc(), Version.is_from_labeling, Version.id.desc())
    )


def as_trained(workspace: Workspace, project: Project, version: Version) -> Model:
    return load_model(workspace.folder_of(project, version) / _FILE)


def as_set(workspace: Workspace, project: Project, version: Version) -> Model:
    """With the threshold that an operator gave it."""
    model = as_trained(workspace, project, version)
    return model if version.threshold is None else model.with_threshold(version.threshold)


def delete(workspace: Workspace, project: Project, version: Version) -> None:
    with workspace.write() as session:
        session.delete(found(session, Version, version.id))
        if (row := found(session, Project, project.id)).chosen_model_id == version.id:
            row.chosen_model_id = None
    workspace.store.remove(workspace.folder_of(project, version))
