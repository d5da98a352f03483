"""A project's labeling loop: its settings and state, its questions, its examples and its honest curves."""

import threading
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from overflight.evaluation.roc import FALSE_POSITIVE_RATES
from overflight.files import Data
from overflight.labeling.advice import Strategy
from overflight.labeling.audit import Standing
from overflight.labeling.cold import usual_size_m
from overflight.targets import TARGETS
from overflight_dashboard.web.api import jobs
from overflight_dashboard.web.api.jobs import JobShown
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.scenes import Scene, scenes_of
from overflight_dashboard.web.api.shapes import Page, Paging, Shown, Signed, Text
from overflight_dashboard.web.errors import in_plain_words
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import coach, images, loop, questions
from overflight_workers.catalogue.changes import Answer
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.requests import Seed, Steps
from overflight_workers.catalogue.tables import Checkpoint, Edit, Example, Labeling, Project, Question, User, Version
from overflight_workers.catalogue.workspace import found, missing
from overflight_workers.errors import ConflictError

routes = Routes("labeling")
_DEALER = threading.Lock()  # questions are fetched ahead, so they queue here, and only one at a time is ahead of a save
_LOOP = "/projects/<int:project_id>/labeling"


class Point(Standing):
    edits: int


class LoopShown(Shown):
    state: Literal["off", "starting", "ready", "exhausted"] = Field(description="`starting` until it has candidates.")
    is_on: bool
    instructions: str
    repeat_share: float
    size_m: float | None
    usual_size_m: float
    strategy: Strategy
    seed: int
    steps: int | None
    error: str | None = Field(description="Why the loop has stopped learning. `retrain` tries again.")
    edits: int = Field(description="Answers and changes on the map that stand, of the whole team.")
    own_edits: int
    learned_edits: int = Field(description="As many as there were when the last retraining began.")
    candidates: int
    disputes: int
    is_following: bool = Field(description="Whether the judge has yet to see the newest labels.")
    is_retraining: bool
    round: JobShown | None = Field(description="The retraining that is running.")
    model_id: int | None = Field(description="The loop's newest version.")
    curve: list[Point] = Field(description="The judge on the audit sample alone, as the edits grew. The last is now.")
    false_positive_rates: list[float] = Field(description="At which each point's ROC curve is given.")


class LoopChange(Data):
    is_on: bool | None = None
    instructions: Annotated[str, Field(max_length=20_000, pattern=r"^[^\x00]*$")] | None = None
    repeat_share: Annotated[float, Field(ge=0, le=0.5)] | None = Field(None, description="Shown to a second labeler.")
    size_m: Annotated[float, Field(gt=0, le=10_000)] | None = Field(
        None, description="Of a typical thing. Null: usual."
    )
    strategy: Strategy | None = None
    seed: Seed | None = None
    steps: Steps | None = Field(None, description="Of each round's training. Null: the usual number.")


class Wanted(Signed):
    count: int = Field(8, ge=1, le=100)


class QuestionShown(Scene):
    """It does not say why it is asked, nor what the judge or another labeler thinks."""

    id: int


class Questions(Shown):
    items: list[QuestionShown]


class ExampleShown(Scene):
    id: int
    meaning: Answer
    note: str


class NewExample(Data):
    question_id: Id
    meaning: Answer
    note: Text = ""


def _labeling(record: Session, project: Project) -> Labeling:
    if (labeling := record.get(Labeling, project.id)) is None:
        record.add(labeling := Labeling(project_id=project.id))
        record.flush()
    return labeling


@routes("GET", _LOOP, Who.ANYONE)
def get_loop(user: User, project: Project) -> LoopShown:
    """How the loop stands."""
    with workspace().read() as record:
        labeling = record.get(Labeling, project.id)
    if labeling is None:
        with workspace().write() as record:
            labeling = _labeling(record, project)
    is_retraining = labeling.is_on and not labeling.error and coach.is_due(workspace(), labeling)
    is_following = labeling.is_on and labeling.revision != labeling.advised_revision
    with workspace().read() as record:
        has_questions = questions.count_waiting(record, project.id) > 0
        points = record.scalars(select(Checkpoint).filter_by(project_id=project.id).order_by(Checkpoint.step))
        own = {
            "curve": [Point(**dict(Standing.model_validate_json(each.standing)), edits=each.edits) for each in points],
            "edits": loop.count_edits(record, project.id),
            "own_edits": loop.count_edits(record, project.id, Edit.user_id == user.id),
            "disputes": record.scalar(
                select(func.count()).where(Question.project_id == project.id, Question.is_disputed)
            ),
            "model_id": record.scalar(
                select(func.max(Version.id)).filter_by(project_id=project.id, is_from_labeling=True)
            ),
        }
    state = "ready" if has_questions else "starting" if is_following or is_retraining else "exhausted"
    return LoopShown.model_validate(
        labeling.columns()
        | own
        | {
            "state": state if labeling.is_on else "off",
            "usual_size_m": usual_size_m(TARGETS[project.target]),
            "error": (error := labeling.error or labeling.advice_error) and in_plain_words(error),
            "learned_edits": labeling.edits_at_round,
            "is_following": is_following,
            "is_retraining": is_retraining,
            "round": next(iter(jobs.shown_many([labeling.round_job_id or 0])), None),
            "false_positive_rates": FALSE_POSITIVE_RATES.tolist(),
        }
    )


@routes("PATCH", _LOOP, Who.OPERATOR)
def change_loop(user: User, project: Project, body: LoopChange) -> LoopShown:
    """Start or pause the loop, or change its settings."""
    if body.is_on:
        images.ready(workspace(), project)
    with workspace().write() as record:
        labeling = _labeling(record, project)
        given = {name: value for name, value in body if name in body.model_fields_set}
        changed = {
            name: value
            for name, value in given.items()
            if value != getattr(labeling, name) and (value is not None or name in ("size_m", "steps"))
        }
        for name, value in changed.items():
            setattr(labeling, name, value)
        labeling.wants_round |= bool(changed.keys() & {"size_m", "seed"})
        if labeling.error and changed.keys() & {"is_on", "size_m"}:
            labeling.error, labeling.wants_round = None, True
        labeling.revision += 1
    return get_loop(user, project)


@routes("POST", f"{_LOOP}/retrain", Who.OPERATOR, 202)
def retrain(user: User, project: Project) -> LoopShown:
    """Retrain the network on all labels now, without waiting for more."""
    with workspace().write() as record:
        if not (labeling := _labeling(record, project)).is_on:
            raise ConflictError("Start the labeling first.")
        labeling.wants_round, labeling.error = True, None
    return get_loop(user, project)


@routes("POST", "/projects/<int:project_id>/questions", Who.ANYONE)
def take_questions(user: User, project: Project, body: Wanted) -> Questions:
    """The caller's open questions, filled up to `count`. Nobody else gets them for the next 15 minutes."""
    body.refuse_unless_from(user)
    with _DEALER, workspace().write() as record:
        held = questions.hand_out(record, _labeling(record, project), user, body.count)
    with workspace().read() as record:
        scenes = scenes_of(record, held)
    return Questions(items=[QuestionShown(**dict(scene), id=each.id) for each, scene in zip(held, scenes, strict=True)])


def _examples(record: Session, examples: list[Example]) -> list[ExampleShown]:
    pairs = zip(examples, scenes_of(record, examples), strict=True)
    return [ExampleShown.model_validate(example.columns() | dict(scene)) for example, scene in pairs]


@routes("GET", "/projects/<int:project_id>/examples", Who.ANYONE)
def list_examples(project: Project, query: Paging) -> Page[ExampleShown]:
    """The examples that go with the instructions."""
    its_own = select(Example).filter_by(project_id=project.id).order_by(Example.id)
    with workspace().read() as record:
        return query.of_rows(record, its_own, lambda rows: _examples(record, [row[0] for row in rows]))


@routes("POST", "/projects/<int:project_id>/examples", Who.OPERATOR, 201)
def add_example(project: Project, body: NewExample) -> ExampleShown:
    """Make an example of a question."""
    with workspace().write() as record:
        if (question := found(record, Question, body.question_id)).project_id != project.id:
            raise missing(Question, body.question_id)
        shape = {"project_id": project.id, "image_id": question.image_id, "wkb": question.wkb}
        record.add(example := Example(**shape, meaning=body.meaning, note=body.note.strip()))
        record.flush()
        return _examples(record, [example])[0]


@routes("DELETE", "/examples/<int:example_id>", Who.OPERATOR)
def delete_example(example: Example) -> None:
    """Delete an example."""
    with workspace().write() as record:
        record.delete(found(record, Example, example.id))
