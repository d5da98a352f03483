"""A project's jobs: put on record for the conductor, and deleted with what they made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.plans.plan import Job
from overflight_workers.catalogue.tables import Image, Labeling, Order, OrderedImage, Project, User, Version, new_folder
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.errors import ConflictError
from overflight_workers.record import jobs, tables
from overflight_workers.record.tables import JobState

UNFINISHED = (JobState.RUNNING, JobState.COMPUTED)
OUT = "out"  # within an order's folder, beside its inputs


@dataclass
class Draft:
    """An order in the making. Its job gets copies of the labels and the model, which may change while it runs."""

    workspace: Workspace
    project: Project
    user: User | None
    images: Sequence[Image] = ()
    model: Version | None = None
    name: str = field(default_factory=new_folder)

    @property
    def folder(self) -> Path:
        return self.workspace.folder(self.project, Order, self.name)

    @property
    def out(self) -> Path:
        return self.folder / OUT

    def place(self, session: Session, kind: str, job: Job, request_json: str = "{}") -> int:
        found(session, Project, self.project.id)  # any of them may have been deleted meanwhile
        images = [found(session, Image, image.id) for image in self.images]
        model_id = self.model and found(session, Version, self.model.id).id
        job_id = jobs.create(session.connection(), job, key := jobs.key_of(job), served=True)
        who = {"project_id": self.project.id, "user_id": self.user and self.user.id}
        session.add(Order(job_id=job_id, kind=kind, folder=self.name, model_id=model_id, request=request_json, **who))
        session.flush()
        session.add_all(OrderedImage(job_id=job_id, image_id=each.id, number=n) for n, each in enumerate(images))
        self.workspace.store.files(job_id, key).start_afresh()
        return job_id


def out_of(workspace: Workspace, project: Project, order: Order) -> Path:
    return workspace.folder_of(project, order) / OUT


def numbers_of(session: Session, order: Order) -> dict[int, int]:
    """The place in the job of each image that is still there, by the image's id."""
    rows = select(OrderedImage.image_id, OrderedImage.number).filter_by(job_id=order.job_id)
    return dict(session.execute(rows.order_by(OrderedImage.number)).all())


def refuse_while_used(session: Session, image: Image) -> None:
    using = (
        select(Order.job_id)
        .join(OrderedImage)
        .join(tables.jobs, tables.jobs.c.id == Order.job_id)
        .where(OrderedImage.image_id == image.id, tables.jobs.c.state.in_(UNFINISHED))
    )
    if job_id := session.scalar(using):
        raise ConflictError(f"Job {job_id} is working on {image.name}. Cancel it first, or wait for it.")


def delete(workspace: Workspace, job_id: int) -> None:
    """A job of a project or of the command line, with its results in the workspace. A model that it made stays."""
    status = workspace.ledger.status(job_id)
    if status.state == JobState.RUNNING or (
        workspace.ledger.locks.is_held(status.key) and status.state == JobState.COMPUTED
    ):
        raise ConflictError(f"Job {job_id} is still running. Cancel it first.")
    with workspace.write() as session:
        if session.scalar(select(Labeling.project_id).filter_by(pool_job_id=job_id)):
            raise ConflictError(f"Labelers are being asked about the candidates of job {job_id}, so it must stay.")
        folders = [workspace.store.files(job_id, status.key).root]
        if order := session.get(Order, job_id):
            project = found(session, Project, order.project_id)
            folders.append(workspace.folder_of(project, order))
            for image in session.scalars(select(Image).where(Image.job_id == job_id)).all():  # never made ready
                folders.append(workspace.folder_of(project, image))
                session.delete(image)
            session.flush()
        jobs.forget(session.connection(), job_id)
    for folder in folders:
        workspace.store.remove(folder)
