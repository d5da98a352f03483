"""Labels from files: added to a project as one import, which can be taken off again."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from overflight.imagery.ground import Shapes
from overflight.labels.importing import read_marks
from overflight.labels.marks import Meaning
from overflight.labels.reading import AS_THEY_ARE, LabelReading
from overflight.targets import TARGETS
from overflight_workers.catalogue import images as imagery
from overflight_workers.catalogue import labels
from overflight_workers.catalogue.labels import Needs
from overflight_workers.catalogue.tables import Image, Import, Label, Project, User
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.errors import ConflictError


def import_file(
    workspace: Workspace,
    project: Project,
    user: User | None,
    path: Path,
    name: str,
    *,
    area: Path | None = None,
    image_ids: Sequence[int] | None = None,
    replace: bool = False,
    reading: LabelReading = AS_THEY_ARE,
    remark: Callable[[str], None] = lambda sentence: None,
) -> Import:
    """All of a file's labels or none. `replace` first takes the earlier imported labels off the images it reaches."""
    images = imagery.ready(workspace, project, image_ids)
    rasters = imagery.rasters_of(workspace, project, images)
    marks = read_marks(path, rasters, TARGETS[project.target], area, reading, remark)
    rows = {number: labels.rows_of(each.shapes, each.meanings) for number, each in marks.items()}
    with workspace.write() as session:
        form = next(iter(marks.values())).form
        batch = Import(project_id=project.id, user_id=user and user.id, name=name, form=form, things=0, repeats=0)
        batch.images = len(marks)
        session.add(batch)
        session.flush()
        is_news = False
        for number, new in rows.items():
            image_id = found(session, Image, images[number].id).id
            if replace:
                session.execute(delete(Label).where(Label.image_id == image_id, Label.import_id.is_not(None)))
            # Repeats are kept asleep, for when the import that they repeat is deleted.
            is_fresh = ~_is_repeat(session, image_id, marks[number].shapes, marks[number].meanings)
            is_thing = marks[number].meanings == Meaning.YES
            batch.things += int((is_thing & is_fresh).sum())
            batch.repeats += int((is_thing & ~is_fresh).sum())
            is_news |= bool(is_fresh.any())
            if rows_now := [row | {"is_live": each} for row, each in zip(new, is_fresh.tolist(), strict=True)]:
                session.execute(insert(Label.__table__).values(image_id=image_id, import_id=batch.id), rows_now)  # type: ignore[arg-type]
            labels.recount(session, image_id)
        if not is_news:
            raise ConflictError(f"The project already has every label in {name}.")
        imagery.forget_empty_imports(session, project)
        _refuse_other_form(session, batch)
        labels.note_change(session, project.id, Needs.NEW_NETWORK if replace else Needs.ROUND)
    return batch


def _refuse_other_form(session: Session, batch: Import) -> None:
    others = select(Import).where(Import.project_id == batch.project_id, Import.form != batch.form, Import.things > 0)
    if batch.things and (other := session.scalar(others.order_by(Import.id))):
        raise ConflictError(
            f"{batch.name} holds {batch.form}, but {other.name} gave this project {other.form}, and a model learns "
            "from one form. Delete that import first, or use another project."
        )


def _is_repeat(session: Session, image_id: int, shapes: Shapes, meanings: NDArray[np.str_]) -> NDArray[np.bool_]:
    """A thing labelled twice would count as a miss for every model, and one that a person mended must stay so."""
    is_repeat = np.zeros(len(shapes), bool)
    if len(shapes):
        near = labels.reaching(image_id, (shapely.total_bounds(shapes) + np.array([-1, -1, 1, 1])).tolist())
        there, said = labels.stored(session, near, Label.is_live | Label.removed_by_id.is_not(None))
        # A trip through map coordinates moves a vertex by far less than this.
        new, old = shapely.STRtree(there).query(shapes, "dwithin", 0.01)
        is_same = shapely.equals_exact(shapely.normalize(shapes[new]), shapely.normalize(there[old]), 0.01)
        is_repeat[new[is_same & (meanings[new] == said[old])]] = True
    return is_repeat


def delete_import(workspace: Workspace, batch: Import) -> None:
    with workspace.write() as session:
        image_ids = session.scalars(select(Label.image_id).where(Label.import_id == batch.id).distinct()).all()
        session.delete(found(session, Import, batch.id))
        session.flush()
        later = select(Import).where(Import.project_id == batch.project_id, Import.id > batch.id).order_by(Import.id)
        for other in session.scalars(later).all():
            _wake(session, other, image_ids)
        for image_id in image_ids:
            labels.recount(session, image_id)
        labels.note_change(session, batch.project_id, Needs.NEW_NETWORK)


def _wake(session: Session, batch: Import, image_ids: Sequence[int]) -> None:
    """Those of an import's repeats that no longer repeat anything."""
    for image_id in image_ids:
        asleep = Label.import_id == batch.id, Label.image_id == image_id, ~Label.is_live, Label.removed_by_id.is_(None)
        shapes, meanings = labels.stored(session, *asleep)
        is_fresh = ~_is_repeat(session, image_id, shapes, meanings)
        ids = np.array(session.scalars(select(Label.id).where(*asleep).order_by(Label.id)).all(), np.int64)
        session.execute(update(Label), [{"id": key, "is_live": True} for key in ids[is_fresh].tolist()])
        things = int((is_fresh & (meanings == Meaning.YES)).sum())
        batch.things, batch.repeats = batch.things + things, batch.repeats - things
