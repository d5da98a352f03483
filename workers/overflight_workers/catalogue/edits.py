"""The changes that a labeler can make. Each carries a key, so that sending it again changes nothing."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import shapely
import shapely.ops
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.ground import Shapes, mended, moved
from overflight.imagery.raster import MAX_SIDE_PX
from overflight.labels.marks import Meaning
from overflight.roofs.part_labels import PartLabel
from overflight.targets import TARGETS
from overflight.viewing.findings import Findings
from overflight_workers.catalogue import history, labels, orders
from overflight_workers.catalogue.images import Facts, refuse_unready
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.tables import (
    Edit,
    Image,
    Label,
    Labeling,
    Order,
    OrderedImage,
    Project,
    Question,
    User,
)
from overflight_workers.catalogue.workspace import Workspace, found, missing
from overflight_workers.errors import ConflictError, NotFoundError

Key = Annotated[str, Field(pattern=r"^[\w-]{8,64}$", description="Random, and made once for each edit.")]
Coordinate = Annotated[float, Field(ge=-MAX_SIDE_PX, le=2 * MAX_SIDE_PX)]
Line = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=1, max_length=20_000)]
Rings = Annotated[list[Line], Field(min_length=1, max_length=1000, description="The outline, then any holes.")]
Answer = Literal["yes", "no", "rough", "unsure"]
_MOST_ACCEPTED = 5000  # at once, since a person is to have looked at each
_GAP_PX = 3  # that merging closes
_NOT = (Meaning.NO, Meaning.ERASED)


class Thing(Data):
    """A label, or an object that a detection found."""

    label_id: Id | None = None
    job_id: Id | None = None
    object_id: Annotated[int, Field(ge=0, le=2**40)] | None = None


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
        if not (parts := _polygons(mended(np.array([shape]))[0] & shapely.box(0, 0, facts.columns, facts.rows))):
            raise InputError(f"That shape encloses none of {self.image.name}.")
        return parts

    def findings(self, job_id: int) -> Findings:
        order, place = self.session.get(Order, job_id), self.session.get(OrderedImage, (job_id, self.image.id))
        if not (order and place and order.kind == "detect" and order.report):
            raise NotFoundError(f"Job {job_id} is not a finished detection of {self.image.name}.")
        return Findings(orders.out_of(self.workspace, self.project, order) / str(place.number))

    def look_up(self, thing: Thing) -> tuple[shapely.Geometry, Label | None]:
        if thing.label_id:
            if (label := self.session.get(Label, thing.label_id)) is None or label.image_id != self.image.id:
                raise missing(Label, thing.label_id)
            if not label.is_live:
                raise ConflictError("Somebody has changed that outline meanwhile. Look at it again.")
            return shapely.from_wkb(label.wkb), label
        findings = self.findings(thing.job_id or 0)
        if thing.object_id is None or thing.object_id >= len(findings):
            raise NotFoundError(f"There is no object {thing.object_id}.")
        return _in_image(findings, np.array([thing.object_id]))[0], None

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

    def near(self, shape: shapely.Geometry, *meanings: Meaning) -> list[tuple[shapely.Geometry, Label]]:
        near = select(Label).where(labels.reaching(self.image.id, shape.bounds), Label.meaning.in_(meanings))
        pairs = ((shapely.from_wkb(label.wkb), label) for label in self.session.scalars(near.order_by(Label.id)))
        return [(own, label) for own, label in pairs if own.intersects(shape)]


def _polygons(shape: shapely.Geometry) -> list[shapely.Geometry]:
    return [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area >= 1]


def _in_image(findings: Findings, ids: np.ndarray) -> Shapes:
    return mended(moved(findings.objects(ids).outlines, findings.header.grid.to_image))


def polygon(rings: list[list[tuple[float, float]]]) -> shapely.Geometry:
    if min(map(len, map(set, rings))) < 3:
        raise InputError("An outline needs at least three corners.")
    return shapely.Polygon(rings[0], rings[1:])


def _line(points: list[tuple[float, float]]) -> shapely.Geometry:
    return shapely.LineString(points) if len(set(points)) > 1 else shapely.Point(points[0])


class Change(Data):
    key: Key
    kind: str

    @abstractmethod
    def apply(self, desk: Desk) -> None: ...


class Answered(Change):
    """`ruling` is an operator's last word on a dispute. A second answer from one person replaces their first."""

    kind: Literal["answer", "ruling"]
    question_id: Id
    meaning: Answer
    seconds: Annotated[float, Field(ge=0)] | None = Field(None, description="That the answer took.")

    def apply(self, desk: Desk) -> None:
        session, edit, question = desk.session, desk.edit, desk.session.get(Question, self.question_id)
        is_theirs = question and (desk.user.is_operator if self.kind == "ruling" else question.user_id == desk.user.id)
        if question is None or question.project_id != desk.project.id or not is_theirs:
            raise missing(Question, self.question_id)
        for earlier in session.scalars(select(Edit).filter_by(question_id=question.id, kind=self.kind)).all():
            history.undo(session, earlier, desk.user)
        edit.question_id, edit.image_id = question.id, question.image_id
        edit.meaning, edit.seconds = self.meaning, self.seconds
        (label,) = history.add(session, edit, [shapely.from_wkb(question.wkb)], Meaning(self.meaning))
        label.audit_weight = question.audit_weight
        question.is_answered |= self.kind == "answer"
        history.elect(session, question)


class Undo(Change):
    """Take back one's own edit. An undone answer's question is asked again."""

    kind: Literal["undo"]
    undone_key: Key

    def apply(self, desk: Desk) -> None:
        own = select(Edit).filter_by(project_id=desk.project.id, user_id=desk.user.id, key=self.undone_key)
        if (edit := desk.session.scalar(own.where(Edit.kind != self.kind))) is None:
            raise NotFoundError("That edit was never saved, so there is nothing to undo.")
        history.undo(desk.session, edit, desk.user, asks_again=True)


class _OnImage(Change):
    image_id: Id


class Draw(_OnImage):
    """A thing that was missed or, with `replaces`, a mended one. `no` marks ground as holding nothing."""

    kind: Literal["draw"]
    rings: Rings
    meaning: Literal["yes", "no"] = "yes"
    replaces: Thing | None = None

    def apply(self, desk: Desk) -> None:
        desk.edit.meaning, parts = self.meaning, desk.on_image(polygon(self.rings))
        desk.replace([self.replaces] if self.replaces else [], [shapely.union_all(parts)], Meaning(self.meaning))


class Judged(_OnImage):
    """Accept things as they are, erase them, or merge them into one."""

    kind: Literal["accept", "erase", "merge"]
    things: Annotated[list[Thing], Field(min_length=1, max_length=500)]

    def apply(self, desk: Desk) -> None:
        things = list(dict.fromkeys(self.things))
        shapes = [desk.look_up(thing)[0] for thing in things]
        if self.kind == "merge":
            grown = shapely.union_all(shapely.buffer(shapes, _GAP_PX, join_style="mitre"))
            shapes = desk.on_image(shapely.union_all([grown.buffer(-_GAP_PX, join_style="mitre"), *shapes]))
            if len(things) < 2 or len(shapes) > 1:
                raise InputError("Merging needs two or more outlines that touch, or nearly.")
        desk.replace(things, [] if self.kind == "erase" else shapes)


class Split(_OnImage):
    """Cut a thing in two or more, along a line that crosses it."""

    kind: Literal["split"]
    thing: Thing
    line: Line

    def apply(self, desk: Desk) -> None:
        (shape, _), line = desk.look_up(self.thing), _line(self.line)
        parts = _polygons(shapely.ops.split(shape, line)) if line.length and shape.area else []
        if len(parts) <= len(_polygons(shape)):
            raise InputError("The line must cross the outline from one side to the other.")
        desk.replace([self.thing], parts)


class Paint(_OnImage):
    """A stroke of the brush. It covers up whatever said the opposite."""

    kind: Literal["paint"]
    line: Line
    radius_px: Annotated[float, Field(ge=1, le=2000)]
    meaning: Literal["yes", "no"]

    def apply(self, desk: Desk) -> None:
        if TARGETS[desk.project.target].is_countable:
            raise InputError(f"The brush is for cover. {desk.project.target.capitalize()} are drawn one by one.")
        desk.edit.meaning = self.meaning
        parts = desk.on_image(_line(self.line).simplify(0.5).buffer(self.radius_px, quad_segs=6))
        stroke = shapely.union_all(parts)
        for shape, label in desk.near(stroke, *(_NOT if self.meaning == "yes" else [Meaning.YES])):
            history.remove(desk.session, desk.edit, [label])
            history.add(desk.session, desk.edit, _polygons(shape - stroke), Meaning(label.meaning))
        history.add(desk.session, desk.edit, parts, Meaning(self.meaning))


class Complete(_OnImage):
    """Say that everything in an area is labelled. With `job_id`, what that detection shows there is accepted first."""

    kind: Literal["complete"]
    rings: Rings
    job_id: Id | None = None
    least_score: Annotated[float, Field(ge=0, le=1)] | None = Field(None, description="By default the threshold.")

    def apply(self, desk: Desk) -> None:
        parts = desk.on_image(polygon(self.rings))
        if self.job_id:
            history.add(desk.session, desk.edit, self._shown(desk, self.job_id, shapely.union_all(parts)), Meaning.YES)
        history.add(desk.session, desk.edit, parts, Meaning.COMPLETE)

    def _shown(self, desk: Desk, job_id: int, area: shapely.Geometry) -> list[shapely.Geometry]:
        """But for what a person has spoken of already."""
        findings = desk.findings(job_id)
        ids = findings.ids_in(area.bounds, findings.summary.threshold if self.least_score is None else self.least_score)
        if len(ids) > _MOST_ACCEPTED:
            raise InputError(f"That area holds about {len(ids):,} objects. Check at most {_MOST_ACCEPTED:,} at once.")
        shapes = _in_image(findings, ids)
        shapes = shapes[shapely.intersects(shapes, area)]
        reach = shapely.box(*shapely.total_bounds([area, *shapes]))
        spoken = np.array([shape for shape, _ in desk.near(reach, Meaning.YES, Meaning.ROUGH, *_NOT)], object)
        if not TARGETS[desk.project.target].is_countable:
            return _polygons((shapely.union_all(shapes) & area) - shapely.union_all(spoken))
        new, old = shapely.STRtree(spoken).query(shapes, "intersects")
        smaller = np.minimum(shapely.area(shapes[new]), shapely.area(spoken[old]))
        is_claimed = shapely.area(shapely.intersection(shapes[new], spoken[old])) >= smaller / 2
        return list(np.delete(shapes, new[is_claimed]))


class PartSaid(_OnImage):
    """Whether a line, junction or U that an inspection showed belongs to a roof."""

    kind: Literal["part"]
    part: PartLabel

    def apply(self, desk: Desk) -> None:
        desk.edit.part = self.part.model_dump_json()


AnyChange = Annotated[
    Answered | Undo | Draw | Judged | Split | Paint | Complete | PartSaid, Field(discriminator="kind")
]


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
        labels.note_change(session, project.id)
    return refusals


def _make(workspace: Workspace, session: Session, project: Project, user: User, change: Change) -> None:
    edit = Edit(project_id=project.id, user_id=user.id, key=change.key, kind=change.kind)
    if isinstance(change, _OnImage):
        if (image := session.get(Image, change.image_id)) is None or image.project_id != project.id:
            raise missing(Image, change.image_id)
        edit.image_id = image.id
    session.add(edit)
    session.flush()
    change.apply(Desk(workspace, session, project, user, edit))


def take_back(workspace: Workspace, project: Project, person: User, by: User) -> int:
    """Undo all of one person's work in a project, and give the number of edits. It stays in the history."""
    theirs = select(Edit).filter_by(project_id=project.id, user_id=person.id, undone_at=None)
    with workspace.write() as session:
        undone = session.scalars(theirs.where(Edit.kind != "undo").order_by(Edit.id.desc())).all()
        for edit in undone:
            history.undo(session, edit, by)
        if undone and (labeling := session.get(Labeling, project.id)):
            labeling.revision += 1
            labeling.wants_round = labeling.starts_afresh = True  # the network has learned from that work
    return len(undone)


def part_labels(session: Session, project: Project) -> list[PartLabel]:
    said = select(Edit.part).where(Edit.project_id == project.id, Edit.part.is_not(None), Edit.undone_at.is_(None))
    return [PartLabel.model_validate_json(text or "") for text in session.scalars(said.order_by(Edit.id))]
