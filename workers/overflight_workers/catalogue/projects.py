"""Projects and their members."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from overflight.targets import target_named
from overflight_workers.catalogue import graves
from overflight_workers.catalogue.names import folded, tidy
from overflight_workers.catalogue.tables import Member, Order, Project, Role, User
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.errors import ConflictError, NotFoundError
from overflight_workers.record import jobs, tables


def create(session: Session, name: str, target: str, description: str, members: Iterable[User]) -> Project:
    project = Project(name=tidy(name), target=target_named(target).name, description=description.strip())
    session.add(project)
    session.flush()
    session.add_all(Member(project_id=project.id, user_id=user.id) for user in members)
    return project


def named(session: Session, name: str) -> Project:
    """By its name or, where several share that, by its number."""
    every = session.scalars(select(Project).order_by(Project.id)).all()
    matches = [each for each in every if folded(each.name) == folded(name)] or [
        each for each in every if str(each.id) == name.strip()
    ]
    if len(matches) > 1:
        numbers = ", ".join(str(each.id) for each in matches)
        raise ConflictError(f"Several projects are called {name!r}. Give the number of one: {numbers}.")
    if not matches:
        known = ", ".join(f"{each.name} ({each.id})" for each in every) or "none yet; make one in the dashboard"
        raise NotFoundError(f"There is no project {name!r}. The projects are: {known}.")
    return matches[0]


def ids_of(user: User) -> Select[int]:
    return select(Member.project_id).where(Member.user_id == user.id)


def is_member(session: Session, project_id: int, user: User) -> bool:
    return session.get(Member, (project_id, user.id)) is not None


def add_member(session: Session, project: Project, user: User) -> None:
    session.merge(Member(project_id=project.id, user_id=user.id))


def remove_member(session: Session, project: Project, user: User) -> None:
    if member := session.get(Member, (project.id, user.id)):
        had_operator = project.id not in [each.id for each in orphans(session)]
        session.delete(member)
        if had_operator and project.id in [each.id for each in orphans(session)]:
            raise _last_operator(user, project)


def orphans(session: Session) -> Sequence[Project]:
    """Projects that no operator can open."""
    led = exists().where(Member.project_id == Project.id, Member.user_id == User.id)
    led = led.where(User.role == Role.OPERATOR, ~User.disabled)
    return session.scalars(select(Project).where(~led).order_by(Project.id)).all()


def refuse_to_orphan(session: Session, user: User) -> None:
    """For a user who has just lost their role or their account."""
    for project in orphans(session):
        if is_member(session, project.id, user):
            raise _last_operator(user, project)


def _last_operator(user: User, project: Project) -> ConflictError:
    return ConflictError(f"{user.name} is the last operator of {project.name}. Add another to it first.")


def delete(workspace: Workspace, project: Project) -> None:
    """With its jobs, running or not, and all of its files. Imagery in the server's own folders is left alone."""
    graves.dig(workspace, project)
    with workspace.write() as session:
        its_jobs = select(tables.jobs.c.id, tables.jobs.c.key).join(Order).where(Order.project_id == project.id)
        forgotten = session.execute(its_jobs).all()
        for job_id, _ in forgotten:
            jobs.forget(session.connection(), job_id)
        session.delete(found(session, Project, project.id))
    workspace.store.remove(workspace.folder(project))
    for job_id, key in forgotten:
        workspace.store.files(job_id, key).delete()
