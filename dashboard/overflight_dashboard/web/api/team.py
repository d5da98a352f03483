"""For operators: who did what, how far labelers agree, and their disputes."""

from collections import Counter, defaultdict
from statistics import median

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import aliased

from overflight.evaluation.agreement import Confusion
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.scenes import Scene, scenes_of
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Rows, Shown
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import edits
from overflight_workers.catalogue.changes import Answer
from overflight_workers.catalogue.history import ANSWER
from overflight_workers.catalogue.names import Id, by_code_point
from overflight_workers.catalogue.tables import EDIT_STANDS, Edit, Project, Question, User

routes = Routes("team")
_PROJECT = "/projects/<int:project_id>"
_ANSWERS = ("yes", "rough", "no", "unsure")
_FOR_PACE = 200  # a labeler's last answers


class Labeler(Shown):
    id: int
    name: str
    answers: int
    changes: int = Field(description="On the map.")
    undone: int
    seconds_each: float | None = Field(description="The median, over their last answers.")
    last_at: Moment


class Pair(Shown):
    first: str
    second: str
    matrix: list[list[int]] = Field(description="Rows are the first's answers and columns the second's.")
    answers: list[Answer] = Field(description="The order of the rows and of the columns.")
    shared: int
    kappa: float | None = Field(description="Cohen's, for yes against the rest, where neither was unsure.")
    margin: float | None = Field(description="Half of its 95% interval.")


class Opinion(Shown):
    name: str
    meaning: Answer


class Dispute(Scene):
    id: int = Field(description="Of the question, for an edit of the kind `ruling`.")
    opinions: list[Opinion]


class EditShown(Shown):
    id: int
    kind: str
    meaning: str | None
    by: str
    image_id: int | None
    question_id: int | None
    created_at: Moment
    undone_at: Moment | None
    undone_by: str | None


class Whose(Paging):
    user_id: Id | None = None


class TakenBack(Shown):
    edits: int


@routes("GET", f"{_PROJECT}/labelers", Who.OPERATOR)
def list_labelers(project: Project, query: Paging) -> Page[Labeler]:
    """Everybody who has labelled here, with their pace."""
    figures = (
        func.count().filter(EDIT_STANDS, Edit.kind == ANSWER).label("answers"),
        func.count().filter(EDIT_STANDS, Edit.kind != ANSWER).label("changes"),
        func.count(Edit.undone_at).label("undone"),
        func.max(Edit.created_at).label("last_at"),
    )
    people = (
        select(User.id, User.name, *figures).join(Edit, Edit.user_id == User.id).where(Edit.project_id == project.id)
    )

    def show(rows: Rows) -> list[Labeler]:
        shown = []
        for row in rows:
            timed = select(Edit.seconds).filter_by(project_id=project.id, user_id=row[0]).where(Edit.seconds > 0)
            seconds = [each or 0 for each in record.scalars(timed.order_by(Edit.id.desc()).limit(_FOR_PACE))]
            own = dict(zip(people.selected_columns.keys(), row, strict=True))
            shown.append(Labeler(**own, seconds_each=median(seconds) if seconds else None))
        return shown

    with workspace().read() as record:
        return query.of_rows(record, people.group_by(User.id).order_by(by_code_point(User.folded)), show)


@routes("GET", f"{_PROJECT}/agreement", Who.OPERATOR)
def list_agreement(project: Project, query: Paging) -> Page[Pair]:
    """For each two labelers, what they said to the same questions."""
    one, other, first, second = aliased(Edit), aliased(Edit), aliased(User), aliased(User)
    both = (
        select(first.name, one.meaning, second.name, other.meaning)
        .select_from(Question)
        .join(one, (one.question_id == Question.first_id) & (one.kind == ANSWER) & one.undone_at.is_(None))
        .join(other, (other.question_id == Question.id) & (other.kind == ANSWER) & other.undone_at.is_(None))
        .join(first, first.id == one.user_id)
        .join(second, second.id == other.user_id)
        .where(Question.project_id == project.id)
    )
    counts: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    with workspace().read() as record:
        for row in record.execute(both):
            (name, said), (other_name, other_said) = sorted((str(row[n]), str(row[n + 1])) for n in (0, 2))
            counts[name, other_name][said, other_said] += 1
    return query.of([_pair(*names, counts[names]) for names in sorted(counts)])


def _pair(first: str, second: str, counts: Counter[tuple[str, str]]) -> Pair:
    kinds = ["yes"], ["rough", "no"]
    confusion = Confusion(*(sum(counts[a, b] for a in ones for b in others) for ones in kinds for others in kinds))
    return Pair(
        first=first,
        second=second,
        matrix=[[counts[a, b] for b in _ANSWERS] for a in _ANSWERS],
        answers=list(_ANSWERS),
        shared=counts.total(),
        kappa=confusion.kappa,
        margin=confusion.margin,
    )


@routes("GET", f"{_PROJECT}/disputes", Who.OPERATOR)
def list_disputes(project: Project, query: Paging) -> Page[Dispute]:
    """Questions that two labelers answered differently. The first answer counts until an operator rules."""
    disputed = select(Question).where(Question.project_id == project.id, Question.is_disputed).order_by(Question.id)

    def show(rows: Rows) -> list[Dispute]:
        shown, questions = [], [row[0] for row in rows]
        for question, scene in zip(questions, scenes_of(record, questions), strict=True):
            said = (
                select(User.name, Edit.meaning)
                .join(Edit, Edit.user_id == User.id)
                .join(Question, Question.id == Edit.question_id)
            )
            said = said.where((Question.id == question.id) | (Question.first_id == question.id), EDIT_STANDS)
            opinions = [Opinion.model_validate(row) for row in record.execute(said.order_by(Edit.id))]
            shown.append(Dispute(**dict(scene), id=question.id, opinions=opinions))
        return shown

    with workspace().read() as record:
        return query.of_rows(record, disputed, show)


@routes("GET", f"{_PROJECT}/edits", Who.OPERATOR)
def list_edits(project: Project, query: Whose) -> Page[EditShown]:
    """Every change to the labels, with who made it and when. Newest first."""
    undoer = aliased(User)
    every = (
        select(Edit, User.name, undoer.name)
        .join(User, User.id == Edit.user_id)
        .outerjoin(undoer, undoer.id == Edit.undone_by_id)
        .where(Edit.project_id == project.id, Edit.kind != "undo")
        .order_by(Edit.id.desc())
    )

    def show(rows: Rows) -> list[EditShown]:
        return [EditShown.model_validate(edit.columns() | {"by": by, "undone_by": other}) for edit, by, other in rows]

    with workspace().read() as record:
        return query.of_rows(record, every.where(Edit.user_id == query.user_id) if query.user_id else every, show)


@routes("POST", f"{_PROJECT}/labelers/<int:user_id>/take-back", Who.OPERATOR)
def take_back(user: User, project: Project, person: User) -> TakenBack:
    """Undo all of one person's work in this project. The loop then trains a new network without it."""
    return TakenBack(edits=edits.take_back(workspace(), project, person, user))
