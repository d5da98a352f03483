"""Handing questions to labelers, each to one of them, and now and then to a second on purpose."""

import time
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from sqlalchemy import Select, delete, func, insert, select
from sqlalchemy.orm import Session, aliased

from overflight.labeling import audit
from overflight.labeling.advice import MAY_SHARE
from overflight.labeling.verdicts import NEAR_COPY_IOU, shared_share
from overflight_workers.catalogue.tables import Labeling, Question, User

HOLD_S = 15 * 60  # after this, a question that nobody answered may come up for somebody else
_RECENT = 1000  # the questions among which one is picked to be repeated


def _waiting(project_id: int) -> Select[Question]:
    return select(Question).where(Question.project_id == project_id, Question.user_id.is_(None))


def count_waiting(session: Session, project_id: int) -> int:
    return session.scalar(select(func.count()).select_from(_waiting(project_id).subquery())) or 0


def _held(project_id: int) -> Select[int, bytes]:
    own = select(Question.image_id, Question.wkb).filter_by(project_id=project_id, is_answered=False)
    return own.where(Question.held_until > time.time())


def count_held(session: Session, project_id: int) -> int:
    return session.scalar(select(func.count()).select_from(_held(project_id).subquery())) or 0


def hand_out(session: Session, labeling: Labeling, user: User, count: int) -> list[Question]:
    """All that a labeler holds and has not answered, filled up to `count`. The same again, until they answer."""
    now = time.time()
    own = select(Question).filter_by(project_id=labeling.project_id, user_id=user.id, is_answered=False)
    held = list(session.scalars(own.where(Question.held_until > now).order_by(Question.held_until, Question.id)))
    room = count - len(held) if labeling.is_on else 0
    if room > 0:
        first = _waiting(labeling.project_id).order_by(Question.id).limit(room)
        audited = list(session.scalars(first.where(Question.audit_weight.is_not(None))))
        chosen = list(session.scalars(first.where(Question.audit_weight.is_(None))))
        rng = np.random.default_rng()
        for _ in range(room):
            question = _repeat(session, labeling, user) if rng.random() < labeling.repeat_share else None
            if question is None:
                if not (queue := audited if audited and (audit.is_turn(labeling.asked) or not chosen) else chosen):
                    break
                question = queue.pop(0)
                labeling.asked += 1
            question.user_id = user.id
            held.append(question)
    for place, question in enumerate(held):
        question.held_until = now + HOLD_S + place / 1000  # which also keeps their order
    session.flush()
    return held


def _repeat(session: Session, labeling: Labeling, user: User) -> Question | None:
    """A question that somebody else answered, and nobody else has been given."""
    recent, again = select(Question.id).filter_by(project_id=labeling.project_id), aliased(Question)
    first = session.scalar(
        select(Question)
        .where(Question.id.in_(recent.order_by(Question.id.desc()).limit(_RECENT)))
        .where(Question.is_answered, Question.user_id != user.id, Question.first_id.is_(None))
        .where(~select(again.id).where(again.first_id == Question.id).exists())
        .order_by(func.random())
        .limit(1)
    )
    if first is None:
        return None
    copied = {name: getattr(first, name) for name in ("project_id", "image_id", "wkb", "audit_weight")}
    session.add(repeat := Question(**copied, first_id=first.id, user_id=user.id))
    return repeat


def refill(
    session: Session,
    project_id: int,
    offered: Sequence[tuple[int, bytes, float | None]],
    marked: Sequence[tuple[int, bytes]],
) -> None:
    """Put new questions (image, outline, audit weight) in place of those that wait.

    The judge that chose them knew neither of those that labelers hold now, nor of what was `marked` while it worked.
    """
    session.execute(delete(Question).where(Question.project_id == project_id, Question.user_id.is_(None)))
    taken = [*session.execute(_held(project_id)), *marked]
    audited = select(Question.wkb).where(Question.project_id == project_id, Question.audit_weight.is_not(None))
    answered = set(session.scalars(audited.where(Question.is_answered)))  # their labels may have been mended since
    offered = [question for question in offered if question[1] not in answered]
    is_audit = np.array([weight is not None for _, _, weight in offered], bool)
    meets, copies = _clashes(offered, taken)
    _, copies_audit = _clashes(offered, list(compress(offered, is_audit)))
    # What the audit sample asks must not depend on what else is asked, so it gives way only to its own copies.
    if kept := list(compress(offered, np.where(is_audit, ~copies, ~meets & ~copies_audit))):
        rows = [{"image_id": image_id, "wkb": wkb, "audit_weight": weight} for image_id, wkb, weight in kept]
        session.execute(insert(Question.__table__).values(project_id=project_id), rows)  # type: ignore[arg-type]


def _clashes(ours: Sequence[Sequence[Any]], theirs: Sequence[Sequence[Any]]) -> NDArray[np.bool_]:
    """For each of ours (image, outline), whether it is about the same thing as one of theirs, and whether a copy."""
    images, other_images = (np.array([row[0] for row in rows], np.int64) for rows in (ours, theirs))
    shapes, others = (shapely.from_wkb(np.array([row[1] for row in rows], object)) for rows in (ours, theirs))
    own, other = shapely.STRtree(others).query(shapes)
    is_near = images[own] == other_images[other]
    is_near &= shared_share(shapely.bounds(shapes[own]), shapely.bounds(others[other])) > MAY_SHARE
    own, pairs = own[is_near], (shapes[own[is_near]], others[other[is_near]])
    common = shapely.area(shapely.intersection(*pairs))
    clashes = np.zeros((2, len(ours)), bool)
    clashes[0, own] = True
    clashes[1, own[common > NEAR_COPY_IOU * (shapely.area(pairs[0]) + shapely.area(pairs[1]) - common)]] = True
    return clashes
