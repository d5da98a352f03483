"""Putting the demo's scenes and models into the workspace, by the steps that an operator would take."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from overflight.errors import JobError
from overflight_workers.catalogue import filing, images, imports, models, projects, requests, uploads
from overflight_workers.catalogue.orders import UNFINISHED
from overflight_workers.catalogue.tables import Project, Role, User
from overflight_workers.catalogue.workspace import Workspace, open_workspace
from overflight_workers.locks import SERVER
from overflight_workers.settings import Settings

_ABOUT = "Rendered scenes with exact labels. The model learned from all but the first two."


class Sample(NamedTuple):
    name: str
    target: str
    taught: Path  # a folder of images and their labels
    unseen: Path
    model: Path


def load_samples(samples: Sequence[Sample], workers: int | None) -> bool:
    """Tells whether a dashboard is running on the workspace. A project that an earlier demo made is left as it is."""
    with open_workspace(Settings().site()) as workspace:
        is_served = workspace.ledger.locks.is_held(SERVER)
        with workspace.read() as session:
            there = session.scalars(select(Project.name).filter_by(description=_ABOUT)).all()
        if new := [sample for sample in samples if sample.name not in there]:
            with nullcontext() if is_served else filing.conductor_of(workspace).running(workers):
                for sample in new:
                    _load(workspace, sample)
    return is_served


def _load(workspace: Workspace, sample: Sample) -> None:
    with workspace.write() as session:
        operators = session.scalars(select(User).filter_by(role=Role.OPERATOR))
        project = projects.create(session, sample.name, sample.target, _ABOUT, operators)
    try:
        upload_ids, unseen = [], sorted(sample.unseen.glob("*.tif"))
        for path in (*unseen, *sorted(sample.taught.glob("*.tif"))):
            upload = uploads.begin(workspace, project, path.name, path.stat().st_size)
            with path.open("rb") as file:
                uploads.append(workspace, project, upload, 0, upload.size, file)
            upload_ids.append(upload.id)
        _wait(workspace, images.add(workspace, project, None, upload_ids, [], None))
        ids = {image.name: image.id for image in images.ready(workspace, project)}
        for folder in (sample.taught, sample.unseen):
            own = [ids[path.name] for path in folder.glob("*.tif")]
            imports.import_file(workspace, project, None, folder, f"The labels in {folder.name}", image_ids=own)
        models.add(workspace, project, sample.model, "Trained by the demo")
        for request in (
            requests.Detect(kind="detect", project_id=project.id),
            requests.Evaluate(kind="evaluate", project_id=project.id, image_ids=[ids[path.name] for path in unseen]),
        ):
            _wait(workspace, requests.place(workspace, project, None, request))
    except BaseException:
        projects.delete(workspace, project)
        raise


def _wait(workspace: Workspace, job_id: int) -> None:
    while (status := workspace.ledger.status(job_id)).state in UNFINISHED:
        time.sleep(0.1)
    if cause := workspace.ledger.cause(job_id):
        raise JobError(f"{status.title} stopped: {cause}")
