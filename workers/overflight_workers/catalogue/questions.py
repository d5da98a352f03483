"""Handing questions to labelers, each to one of them, and now and then to a second on purpose."""

import time
from collections.abc import Sequence

import numpy as np
import shapely
from sqlalchemy import Select, delete, func, insert, select
from sqlalchemy.orm import Session, aliased

from overflight.imagery.ground import Shapes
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
    out = select(Question.image_id, Question.wkb).filter_by(project_id=project_id, is_answered=False)
    taken = [*session.execute(out.where(Question.held_until > time.time())), *marked]
    images, shapes = np.array([image_id for image_id, _ in taken]), _shapes([wkb for _, wkb in taken])
    boxes, rows = shapely.bounds(shapes), []
    audited = select(Question.wkb).where(Question.project_id == project_id, Question.audit_weight.is_not(None))
    answered = set(session.scalars(audited.where(Question.is_answered)))  # their labels may have been mended since
    offered = [question for question in offered if question[1] not in answered]
    audit_images = np.array([image_id for image_id, _, weight in offered if weight is not None])
    audit_shapes = _shapes([wkb for _, wkb, weight in offered if weight is not None])
    for (image_id, wkb, weight), outline in zip(offered, _shapes([wkb for _, wkb, _ in offered]), strict=True):
        rivals = shapes[(images == image_id) & (shared_share(boxes, np.array(outline.bounds)) > MAY_SHARE)]
        if weight is None and _is_copy(outline, audit_shapes[audit_images == image_id]):
            continue
        # What the audit sample asks must not depend on what else is asked, so it gives way only to its own copies.
        if not len(rivals) or (weight is not None and not _is_copy(outline, rivals)):
            rows.append({"image_id": image_id, "wkb": wkb, "audit_weight": weight})
    if rows:
        session.execute(insert(Question.__table__).values(project_id=project_id), rows)  # type: ignore[arg-type]


def _shapes(wkb: Sequence[bytes]) -> Shapes:
    return np.asarray(shapely.from_wkb(np.array(wkb, object)))


def _is_copy(outline: shapely.Geometry, others: Shapes) -> bool:
    common = shapely.area(shapely.intersection(others, outline))
    return bool((common > NEAR_COPY_IOU * (shapely.area(others) + outline.area - common)).any())
