"""What the catalogue does with a job's outputs, once they are delivered."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import select

from overflight.errors import JobError
from overflight.files import Data
from overflight.plans.advice import Advised
from overflight.plans.ingest import Ingested
from overflight.plans.round import Round
from overflight.plans.train import Trained
from overflight_workers.catalogue import images, loop, models
from overflight_workers.catalogue.tables import Order, Project, Version
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.conductor import Conductor
from overflight_workers.record import jobs


def conductor_of(workspace: Workspace) -> Conductor:
    return Conductor(workspace.database, workspace.site, partial(_file, workspace))


def _file(workspace: Workspace, job_id: int, deliver: Callable[[], Data | None]) -> None:
    with workspace.read() as session:
        order = session.get(Order, job_id)
        project = order and found(session, Project, order.project_id)
    if not (order and project):  # a job of the command line, retried in the dashboard
        deliver()
        return
    try:
        _, key = jobs.load(workspace.database, job_id)
        if workspace.store.files(job_id, key).inputs.home != workspace.site.store_folder:
            raise JobError("the workspace has moved since it began: start it anew")  # its spec names the old one
        report = deliver()
        if isinstance(report, Ingested):
            for image in report.images:
                workspace.store.keep(image.out)
            images.file(workspace, project, job_id)
        elif isinstance(report, Round):
            loop.file_round(workspace, project, job_id, report)
            report = None
        elif isinstance(report, Advised):
            loop.file_advice(workspace, project, job_id, report)
            report = None
        elif isinstance(report, Trained):
            models.add(workspace, project, report.model, job_id=job_id)
            report = None  # the model says it all
        workspace.store.keep(workspace.folder_of(project, order))
        with workspace.write() as session:
            row = found(session, Order, job_id)
            row.report = report.model_dump_json() if report else "{}"
            row.model_id = row.model_id or session.scalar(select(Version.id).filter_by(job_id=job_id))
    finally:
        with workspace.read() as session:
            if session.get(Project, project.id) is None:  # deleted meanwhile, and delivering made its folder again
                workspace.store.remove(workspace.folder(project))
