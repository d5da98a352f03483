"""A project's labels: shapes on its images, kept in the record."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import ColumnElement, Row, and_, func, or_, select, update
from sqlalchemy.orm import Session

from overflight.imagery.ground import Shapes
from overflight.imagery.limits import MAX_SIDE_PX
from overflight.labels.marks import Meaning
from overflight_workers.catalogue.facts import Facts
from overflight_workers.catalogue.tables import Image, Label, LabelCount, Labeling
from overflight_workers.catalogue.workspace import found

_POINT_SPAN = 5  # a point is shown from as far as a shape of 32 pixels
_MOST_IN_VIEW = 10_000
_FARTHEST_PX = 2**30
IN_ORDER = Label.edit_id.is_not(None), Label.id  # the later wins, and what a person said is later than any import


def _whole(bounds: ArrayLike) -> NDArray[np.int64]:
    """Boxes grown to whole pixels. PostgreSQL's integers have 32 bits, and it uses no index to compare a fraction."""
    near = np.clip(np.nan_to_num(np.asarray(bounds, float)), -_FARTHEST_PX, _FARTHEST_PX)
    return np.hstack([np.floor(near[..., :2]), np.ceil(near[..., 2:])]).astype(np.int64)


def rows_of(shapes: Shapes, meanings: NDArray[np.str_]) -> list[dict[str, Any]]:
    """The columns of a `Label` that follow from its shape."""
    boxes = _whole(shapely.bounds(shapes))
    spans = np.frexp((boxes[:, 2:] - boxes[:, :2]).max(axis=1))[1]
    spans[shapely.get_dimensions(shapes) == 0] = _POINT_SPAN
    columns = meanings.tolist(), shapely.to_wkb(shapes), spans.tolist(), *boxes.T.tolist()
    names = "meaning", "wkb", "span", "left", "top", "right", "bottom"
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def stored(session: Session, *conditions: Any) -> tuple[Shapes, NDArray[np.str_]]:
    rows = session.execute(select(Label.wkb, Label.meaning).where(*conditions).order_by(*IN_ORDER)).all()
    return shapely.from_wkb(np.array([row.wkb for row in rows], object)), np.array([row.meaning for row in rows], str)


def recount(session: Session, image_id: int) -> None:
    of_image = Label.image_id == image_id
    things = session.scalar(select(func.count()).where(of_image, Label.is_live, Label.meaning == Meaning.YES)) or 0
    complete, _ = stored(session, of_image, Label.is_live, Label.meaning == Meaning.COMPLETE)
    facts = Facts.model_validate_json(found(session, Image, image_id).facts or "")
    complete_m2 = shapely.union_all(complete).area / (facts.rows * facts.columns) * facts.area_m2
    session.merge(LabelCount(image_id=image_id, things=things, complete_m2=complete_m2))


class Needs(IntEnum):
    """How much of the labeling loop a change makes stale."""

    JUDGE = 0
    ROUND = 1
    NEW_NETWORK = 2  # the old one has learned from what was taken away


def note_change(session: Session, project_id: int, needs: Needs = Needs.JUDGE) -> None:
    news = {
        "revision": Labeling.revision + 1,
        "wants_round": Labeling.wants_round | (needs >= Needs.ROUND),
        "starts_afresh": Labeling.starts_afresh | (needs >= Needs.NEW_NETWORK),
    }
    session.execute(update(Labeling).filter_by(project_id=project_id).values(news))


def reaching(image_id: int, box: Sequence[float], level: int = 0) -> ColumnElement[bool]:
    """The labels whose bounds meet a box, and that are at least a map pixel large at this level."""
    left, top, right, bottom = _whole(box).tolist()
    spans = range(level + 1 if level else 0, MAX_SIDE_PX.bit_length() + 1)
    near = [(Label.image_id == image_id) & (Label.span == n) & Label.top.between(top - 2**n, bottom) for n in spans]
    return and_(or_(*near), Label.right >= left, Label.left <= right, Label.bottom >= top)


def in_view(
    session: Session, image: Image, box: Sequence[float], level: int
) -> Sequence[Row[int, str, bytes, int | None]]:
    query = select(Label.id, Label.meaning, Label.wkb, Label.edit_id).where(reaching(image.id, box, level))
    return session.execute(query.where(Label.is_live).order_by(*IN_ORDER).limit(_MOST_IN_VIEW)).all()
