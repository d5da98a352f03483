"""Projects and their members."""

from typing import Any, Literal

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from overflight.files import Data
from overflight_dashboard.web.api import people
from overflight_dashboard.web.api.people import Person
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Shown, Text
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import models, projects
from overflight_workers.catalogue.names import by_code_point, tidy
from overflight_workers.catalogue.orders import UNFINISHED
from overflight_workers.catalogue.tables import Image, LabelCount, Member, Order, Project, User, Version
from overflight_workers.catalogue.workspace import found
from overflight_workers.record.tables import JobState, jobs

routes = Routes("projects")
TargetName = Literal["roofs", "crowns", "cover"]


class ProjectShown(Shown):
    id: int
    name: str
    target: TargetName
    description: str
    created_at: Moment
    images: int
    labels: int = Field(description="Labelled things.")
    models: int
    results: int = Field(description="Finished detections.")
    running_jobs: int
    members: int
    cover_image_id: int | None
    current_model_id: int | None


class NewProject(Data):
    name: Text
    target: TargetName
    description: Text = ""


class ProjectChange(Data):
    name: Text | None = None
    description: Text | None = None


def _shown(record: Session, project: Project) -> ProjectShown:
    def count(kind: type[Image | Version | Member | Order]) -> Any:
        return select(func.count()).select_from(kind).where(kind.project_id == project.id)

    its_jobs, current = count(Order).join(jobs), models.current(record, project)
    figures = {
        "images": count(Image),
        "labels": select(func.coalesce(func.sum(LabelCount.things), 0)).join(Image).filter_by(project_id=project.id),
        "models": count(Version),
        "results": its_jobs.where(Order.kind == "detect", jobs.c.state == JobState.DELIVERED),
        "running_jobs": its_jobs.where(jobs.c.state.in_(UNFINISHED)),
        "members": count(Member),
        "cover_image_id": select(func.min(Image.id)).where(Image.project_id == project.id, Image.facts.is_not(None)),
    }
    row = record.execute(select(*(query.scalar_subquery().label(name) for name, query in figures.items()))).one()
    return ProjectShown.model_validate(project.columns() | row._asdict() | {"current_model_id": current and current.id})


@routes("GET", "/projects", Who.ANYONE)
def list_projects(user: User, query: Paging) -> Page[ProjectShown]:
    """The projects of which the caller is a member, newest first."""
    own = select(Project).where(Project.id.in_(projects.ids_of(user))).order_by(Project.id.desc())
    with workspace().read() as record:
        return query.of_rows(record, own, lambda rows: [_shown(record, row[0]) for row in rows])


@routes("POST", "/projects", Who.OPERATOR, 201)
def create_project(user: User, body: NewProject) -> ProjectShown:
    """Make a project, with the caller as its first member."""
    with workspace().write() as record:
        return _shown(record, projects.create(record, body.name, body.target, body.description, [user]))


@routes("GET", "/projects/<int:project_id>", Who.ANYONE)
def get_project(project: Project) -> ProjectShown:
    """One project."""
    with workspace().read() as record:
        return _shown(record, project)


@routes("PATCH", "/projects/<int:project_id>", Who.OPERATOR)
def change_project(project: Project, body: ProjectChange) -> ProjectShown:
    """Rename or describe a project."""
    with workspace().write() as record:
        project = found(record, Project, project.id)
        project.name = project.name if body.name is None else tidy(body.name)
        project.description = project.description if body.description is None else body.description.strip()
        return _shown(record, project)


@routes("DELETE", "/projects/<int:project_id>", Who.OPERATOR)
def delete_project(project: Project) -> None:
    """Delete a project with its uploaded imagery, labels, models, jobs and results."""
    projects.delete(workspace(), project)


@routes("GET", "/projects/<int:project_id>/members", Who.OPERATOR)
def list_members(user: User, project: Project, query: Paging) -> Page[Person]:
    """A project's members."""
    members = select(User).join(Member).where(Member.project_id == project.id).order_by(by_code_point(User.folded))
    with workspace().read() as record:
        return query.of_rows(record, members, lambda rows: [people.shown(record, user, row[0]) for row in rows])


@routes("PUT", "/projects/<int:project_id>/members/<int:user_id>", Who.OPERATOR)
def add_member(project: Project, person: User) -> None:
    """Add a member."""
    with workspace().write() as record:
        projects.add_member(record, project, person)


@routes("DELETE", "/projects/<int:project_id>/members/<int:user_id>", Who.OPERATOR)
def remove_member(project: Project, person: User) -> None:
    """Remove a member, unless they are the last operator."""
    with workspace().write() as record:
        projects.remove_member(record, project, person)
