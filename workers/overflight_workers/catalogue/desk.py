"""What an edit can reach: its image, and the labels and detected objects there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import shapely
import shapely.ops
from pydantic import Field
from sqlalchemy.orm import Session

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.ground import Shapes, mended, moved
from overflight.labeling.corrections import as_they_stand
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, Meaning
from overflight.targets import TARGETS
from overflight.viewing.findings import Findings
from overflight_workers.catalogue import history, labels, orders
from overflight_workers.catalogue.facts import Facts
from overflight_workers.catalogue.images import refuse_unready
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.tables import (
    Edit,
    Image,
    Label,
    Order,
    OrderedImage,
    Project,
    User,
)
from overflight_workers.catalogue.workspace import Workspace, found, missing
from overflight_workers.errors import ConflictError, NotFoundError


class Thing(Data):
    """A label, or an object that a detection found."""

    label_id: Id | None = None
    job_id: Id | None = None
    object_id: Annotated[int, Field(ge=0, le=2**40)] | None = None


def _findings(workspace: Workspace, session: Session, project: Project, image: Image, job_id: int) -> Findings:
    order, place = session.get(Order, job_id), session.get(OrderedImage, (job_id, image.id))
    if not (order and place and order.kind == "detect" and order.report):
        raise NotFoundError(f"Job {job_id} is not a finished detection of {image.name}.")
    return Findings(orders.out_of(workspace, project, order) / str(place.number))


def _as_it_stands(session: Session, project: Project, label: Label) -> shapely.Geometry:
    """Cover without what later strokes have rubbed out."""
    shape = shapely.from_wkb(label.wkb)
    if TARGETS[project.target].is_countable:
        return shape
    later = Label.edit_id.is_not(None) & (Label.id > (label.id if label.edit_id else 0))
    shapes, meanings = labels.stored(session, labels.reaching(label.image_id, shape.bounds), Label.is_live, later)
    marks = Marks(np.concatenate([[shape], shapes]), np.append(label.meaning, meanings), Form.POLYGONS)
    return as_they_stand(marks, is_countable=False)[0][0]


def look_up(
    workspace: Workspace, session: Session, project: Project, image: Image, thing: Thing
) -> tuple[shapely.Geometry, Label | None]:
    if thing.label_id:
        if (label := session.get(Label, thing.label_id)) is None or label.image_id != image.id:
            raise missing(Label, thing.label_id)
        if not label.is_live:
            raise ConflictError("Somebody has changed that outline meanwhile. Look at it again.")
        return _as_it_stands(session, project, label), label
    if thing.job_id is None or thing.object_id is None:
        raise InputError("A thing is a label_id, or a job_id with an object_id.")
    if thing.object_id >= len(findings := _findings(workspace, session, project, image, thing.job_id)):
        raise NotFoundError(f"There is no object {thing.object_id}.")
    return in_image(findings, np.array([thing.object_id]))[0], None


@dataclass
class Desk:
    """Where one edit is made."""

    workspace: Workspace
    session: Session
    project: Project
    user: User
    edit: Edit

    @cached_property
    def image(self) -> Image:
        return refuse_unready(found(self.session, Image, self.edit.image_id or 0))

    def on_image(self, shape: shapely.Geometry) -> list[shapely.Geometry]:
        """The polygons of a drawn shape that lie on the image."""
        facts = Facts.model_validate_json(self.image.facts or "")
        if not (parts := polygons_of(mended(np.array([shape]))[0] & shapely.box(0, 0, facts.columns, facts.rows))):
            raise InputError(f"That shape encloses none of {self.image.name}.")
        return parts

    def findings(self, job_id: int) -> Findings:
        return _findings(self.workspace, self.session, self.project, self.image, job_id)

    def look_up(self, thing: Thing) -> tuple[shapely.Geometry, Label | None]:
        return look_up(self.workspace, self.session, self.project, self.image, thing)

    def replace(self, things: Sequence[Thing], new: Sequence[shapely.Geometry], meaning: Meaning = Meaning.YES) -> None:
        """What a detection found is erased where the new shapes leave it bare, or the next one would bring it back."""
        old = [self.look_up(thing) for thing in things]
        history.remove(self.session, self.edit, [label for _, label in old if label])
        if meaning is Meaning.YES:
            bare, is_countable = shapely.union_all(new), TARGETS[self.project.target].is_countable
            for shape, label in old:
                if label is None or label.meaning == Meaning.YES:
                    left = [shape] if shape.disjoint(bare) or not new else [] if is_countable else [shape - bare]
                    history.add(self.session, self.edit, [each for each in left if each.area], Meaning.ERASED)
        history.add(self.session, self.edit, new, meaning)

    def near(self, shape: shapely.Geometry, *meanings: Meaning) -> Shapes:
        reaching = labels.reaching(self.image.id, shape.bounds)
        shapes, _ = labels.stored(self.session, reaching, Label.is_live, Label.meaning.in_(meanings))
        return np.asarray(shapes[shapely.intersects(shapes, shape)])


def polygons_of(shape: shapely.Geometry) -> list[shapely.Geometry]:
    return [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area >= 1]


def in_image(findings: Findings, ids: np.ndarray) -> Shapes:
    return mended(moved(findings.objects(ids).outlines, findings.header.grid.to_image))
