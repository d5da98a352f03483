"""The changes that a labeler can make. Each carries a key, so that sending it again changes nothing."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
import shapely
import shapely.ops
from pydantic import Field
from sqlalchemy import select

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.ground import mended
from overflight.imagery.limits import MAX_SIDE_PX
from overflight.labeling.verdicts import EMPTY
from overflight.labels.marks import Meaning
from overflight.roofs.part_labels import PartLabel
from overflight.targets import TARGETS
from overflight_workers.catalogue import history
from overflight_workers.catalogue.desk import Desk, Thing, in_image, polygons_of
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.tables import Edit, Question
from overflight_workers.catalogue.workspace import missing
from overflight_workers.errors import NotFoundError

Key = Annotated[str, Field(pattern=r"^[\w-]{8,64}$", description="Random, and made once for each edit.")]
Coordinate = Annotated[float, Field(ge=-MAX_SIDE_PX, le=2 * MAX_SIDE_PX)]
Line = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=1, max_length=20_000)]
Rings = Annotated[list[Line], Field(min_length=1, max_length=1000, description="The outline, then any holes.")]
Answer = Literal["yes", "no", "rough", "unsure"]
_MOST_ACCEPTED = 5000  # at once, since a person is to have looked at each
_GAP_PX = 3  # that merging closes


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


class OnImage(Change):
    image_id: Id


class Draw(OnImage):
    """A thing that was missed or, with `replaces`, a mended one. `no` marks ground as holding nothing."""

    kind: Literal["draw"]
    rings: Rings
    more_rings: Annotated[list[Rings], Field(max_length=1000)] = Field(
        [], description="Further parts of the same thing."
    )
    meaning: Literal["yes", "no"] = "yes"
    replaces: Thing | None = None

    def apply(self, desk: Desk) -> None:
        drawn = mended(np.array([polygon(rings) for rings in (self.rings, *self.more_rings)]))
        desk.edit.meaning, parts = self.meaning, desk.on_image(shapely.union_all(drawn))
        desk.replace([self.replaces] if self.replaces else [], [shapely.union_all(parts)], Meaning(self.meaning))


class Judged(OnImage):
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


class Split(OnImage):
    """Cut a thing in two or more, along a line that crosses it."""

    kind: Literal["split"]
    thing: Thing
    line: Line

    def apply(self, desk: Desk) -> None:
        (shape, _), line = desk.look_up(self.thing), _line(self.line)
        parts = polygons_of(shapely.ops.split(shape, line)) if line.length and shape.area else []
        if len(parts) <= len(polygons_of(shape)):
            raise InputError("The line must cross the outline from one side to the other.")
        desk.replace([self.thing], parts)


class Paint(OnImage):
    """A stroke of the brush. Where strokes overlap, the later counts."""

    kind: Literal["paint"]
    line: Line
    radius_px: Annotated[float, Field(ge=1, le=2000)]
    meaning: Literal["yes", "no"]

    def apply(self, desk: Desk) -> None:
        if TARGETS[desk.project.target].is_countable:
            raise InputError(f"The brush is for cover. {desk.project.target.capitalize()} are drawn one by one.")
        desk.edit.meaning = self.meaning
        parts = desk.on_image(_line(self.line).simplify(0.5).buffer(self.radius_px, quad_segs=6))
        history.add(desk.session, desk.edit, parts, Meaning(self.meaning))


class Complete(OnImage):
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
        shapes = in_image(findings, ids)
        shapes = shapes[shapely.intersects(shapes, area)]
        reach = shapely.box(*shapely.total_bounds([area, *shapes]))
        spoken = desk.near(reach, Meaning.YES, Meaning.ROUGH, *EMPTY)
        if not TARGETS[desk.project.target].is_countable:
            return polygons_of((shapely.union_all(shapes) & area) - shapely.union_all(spoken))
        new, old = shapely.STRtree(spoken).query(shapes, "intersects")
        smaller = np.minimum(shapely.area(shapes[new]), shapely.area(spoken[old]))
        is_claimed = shapely.area(shapely.intersection(shapes[new], spoken[old])) >= smaller / 2
        return list(np.delete(shapes, new[is_claimed]))


class PartSaid(OnImage):
    """Whether a line, junction or U that an inspection showed belongs to a roof."""

    kind: Literal["part"]
    part: PartLabel

    def apply(self, desk: Desk) -> None:
        desk.edit.part = self.part.model_dump_json()


AnyChange = Annotated[
    Answered | Undo | Draw | Judged | Split | Paint | Complete | PartSaid, Field(discriminator="kind")
]
