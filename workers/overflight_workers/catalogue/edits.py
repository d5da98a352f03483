"""Saving labelers' edits, and taking them back."""

import time
from collections.abc import Sequence

import shapely
import shapely.ops
from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.errors import InputError
from overflight.roofs.part_labels import PartLabel
from overflight_workers.catalogue import history, labels
from overflight_workers.catalogue.changes import Change, OnImage
from overflight_workers.catalogue.desk import Desk
from overflight_workers.catalogue.labels import Needs
from overflight_workers.catalogue.tables import (
    EDIT_STANDS,
    Edit,
    Image,
    Project,
    User,
)
from overflight_workers.catalogue.workspace import Workspace, missing

_AT_ONCE, _BREATH_S = 30, 0.01  # so that others can save while much is taken back


def save(workspace: Workspace, project: Project, user: User, changes: Sequence[Change]) -> list[str | None]:
    """In order, and on disk when this returns. For each, why it was refused, or None. A refusal changes nothing."""
    refusals: list[str | None] = []
    with workspace.write() as session:
        own = select(Edit.key).filter_by(project_id=project.id, user_id=user.id)
        saved = set(session.scalars(own.where(Edit.key.in_([change.key for change in changes]))))
        for change in changes:
            try:
                if change.key not in saved:
                    with session.begin_nested():
                        _make(workspace, session, project, user, change)
                    saved.add(change.key)
                refusals.append(None)
            except InputError as error:
                refusals.append(str(error))
            except shapely.errors.ShapelyError:  # it would fail each time, and hold up the labeler's later edits
                refusals.append("That shape cannot be worked with. Draw it again.")
        labels.note_change(session, project.id)
    return refusals


def _make(workspace: Workspace, session: Session, project: Project, user: User, change: Change) -> None:
    edit = Edit(project_id=project.id, user_id=user.id, key=change.key, kind=change.kind)
    if isinstance(change, OnImage):
        if (image := session.get(Image, change.image_id)) is None or image.project_id != project.id:
            raise missing(Image, change.image_id)
        edit.image_id = image.id
    session.add(edit)
    session.flush()
    change.apply(Desk(workspace, session, project, user, edit))


def take_back(workspace: Workspace, project: Project, person: User, by: User) -> int:
    """Undo all of one person's work in a project, and give the number of edits. It stays in the history."""
    theirs = select(Edit).where(Edit.project_id == project.id, Edit.user_id == person.id, EDIT_STANDS)
    count = 0
    while True:
        with workspace.write() as session:
            if not (undone := session.scalars(theirs.order_by(Edit.id.desc()).limit(_AT_ONCE)).all()):
                return count
            for edit in undone:
                history.undo(session, edit, by)
            labels.note_change(session, project.id, Needs.NEW_NETWORK)
        count += len(undone)
        time.sleep(_BREATH_S)


def part_labels(session: Session, project: Project) -> list[PartLabel]:
    said = select(Edit.part).where(Edit.project_id == project.id, Edit.part.is_not(None), Edit.undone_at.is_(None))
    return [PartLabel.model_validate_json(text or "") for text in session.scalars(said.order_by(Edit.id))]
