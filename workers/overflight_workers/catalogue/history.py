"""Which labels count. None is ever deleted: it is undone, or removed by a later edit, or outvoted."""

import time
from collections.abc import Iterable, Sequence

import numpy as np
import shapely
from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.labels.marks import Meaning
from overflight_workers.catalogue import labels
from overflight_workers.catalogue.questions import HOLD_S
from overflight_workers.catalogue.tables import Edit, Label, LabelCount, Question, User
from overflight_workers.catalogue.workspace import found

ANSWER, RULING = "answer", "ruling"


def add(session: Session, edit: Edit, shapes: Sequence[shapely.Geometry], meaning: Meaning) -> list[Label]:
    rows = labels.rows_of(np.array(shapes, object), np.full(len(shapes), meaning.value)) if len(shapes) else []
    added = [Label(image_id=edit.image_id, edit_id=edit.id, is_live=False, **row) for row in rows]
    session.add_all(added)
    if edit.question_id is None:
        _set_live(session, added, True)
    return added


def remove(session: Session, edit: Edit, removed: Sequence[Label]) -> None:
    for label in removed:
        label.removed_by_id = edit.id
    _set_live(session, removed, False)


def _set_live(session: Session, changed: Iterable[Label], is_live: bool) -> None:
    for label in changed:
        if label.is_live != is_live:
            label.is_live = is_live
            count = session.get(LabelCount, label.image_id)
            if count is None or label.meaning == Meaning.COMPLETE:
                labels.recount(session, label.image_id)
            elif label.meaning == Meaning.YES:
                count.things += 1 if is_live else -1


def elect(session: Session, question: Question) -> None:
    """Of all answers to a question and its repeat, one counts: an operator's ruling, or else the first sure one."""
    first = found(session, Question, question.first_id) if question.first_id else question
    asked = select(Question.id).where((Question.id == first.id) | (Question.first_id == first.id))
    said = session.execute(
        select(Edit, Label).join(Label, Label.edit_id == Edit.id).where(Edit.question_id.in_(asked)).order_by(Edit.id)
    ).all()
    standing = [(edit, label) for edit, label in said if edit.undone_at is None]
    rulings = [label for edit, label in standing if edit.kind == RULING]
    sure = [label for edit, label in standing if edit.meaning != Meaning.UNSURE]
    winner = next(iter(rulings[-1:] or sure or [label for _, label in standing]), None)
    is_removed = any(label.removed_by_id for _, label in said)  # somebody has since mended or erased it on the map
    _set_live(session, [label for _, label in said if label is not winner], False)
    _set_live(session, [winner] if winner else [], not is_removed)
    first.is_disputed = not rulings and not is_removed and len({label.meaning for label in sure}) > 1


def _heir(label: Label, heirs: Sequence[Label]) -> int | None:
    own = shapely.from_wkb(label.wkb)
    for heir in heirs:
        other = shapely.from_wkb(heir.wkb)
        if own.intersects(other) and (own & other).area >= min(own.area, other.area) / 2:
            return heir.edit_id
    return None


def undo(session: Session, edit: Edit, by: User, asks_again: bool = False) -> None:
    """What the edit removed comes back, except where a later edit has built on what it put there instead."""
    if edit.undone_at is not None:
        return
    edit.undone_at, edit.undone_by_id = time.time(), by.id
    made = session.scalars(select(Label).filter_by(edit_id=edit.id)).all()
    later = {label.removed_by_id for label in made if label.removed_by_id}
    heirs = session.scalars(select(Label).where(Label.edit_id.in_(later)).order_by(Label.id)).all()
    _set_live(session, made, False)
    for label in session.scalars(select(Label).filter_by(removed_by_id=edit.id).order_by(Label.id)).all():
        label.removed_by_id = heir_id = _heir(label, heirs)
        maker = found(session, Edit, label.edit_id) if label.edit_id else None
        if maker and maker.question_id:
            elect(session, found(session, Question, maker.question_id))
        else:
            _set_live(session, [label], heir_id is None and not (maker and maker.undone_at))
    if edit.question_id:
        elect(session, question := found(session, Question, edit.question_id))
        if edit.kind == ANSWER:
            question.is_answered, question.held_until = False, time.time() + HOLD_S - 1 if asks_again else 0
