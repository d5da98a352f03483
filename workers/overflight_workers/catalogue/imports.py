"""Labels from files: added to a project as one import, which can be taken off again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import shapely
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from overflight.labels.importing import read_marks
from overflight.labels.marks import Marks, Meaning
from overflight.targets import TARGETS
from overflight_workers.catalogue import images as imagery
from overflight_workers.catalogue import labels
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
) -> Import:
    """All of a file's labels or none. `replace` first takes the earlier imported labels off the images it reaches."""
    images = imagery.ready(workspace, project, image_ids)
    rasters = imagery.rasters_of(workspace, project, images)
    marks = read_marks(path, rasters, TARGETS[project.target], area)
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
            fresh = _without_repeats(session, image_id, marks[number], new)
            things = sum(row["meaning"] == Meaning.YES for row in fresh)
            batch.things += things
            batch.repeats += int((marks[number].meanings == Meaning.YES).sum()) - things
            if fresh:
                session.execute(insert(Label.__table__).values(image_id=image_id, import_id=batch.id), fresh)  # type: ignore[arg-type]
                is_news = True
            labels.recount(session, image_id)
        if not is_news:
            raise ConflictError(f"The project already has every label in {name}.")
        imagery.forget_empty_imports(session, project)
        _refuse_other_form(session, batch)
        labels.note_change(session, project.id, wants_round=True)
    return batch


def _refuse_other_form(session: Session, batch: Import) -> None:
    others = select(Import).where(Import.project_id == batch.project_id, Import.form != batch.form, Import.things > 0)
    if batch.things and (other := session.scalar(others)):
        raise ConflictError(
            f"{batch.name} holds {batch.form}, but {other.name} gave this project {other.form}, and a model learns "
            "from one form. Delete that import first, or use another project."
        )


def _without_repeats(session: Session, image_id: int, marks: Marks, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A thing labelled twice would count as a miss for every model."""
    shapes, meanings = labels.stored(session, Label.image_id == image_id)
    if not len(shapes):
        return rows
    # A trip through map coordinates moves a vertex by far less than this.
    new, old = shapely.STRtree(shapes).query(marks.shapes, "dwithin", 0.01)
    is_same = shapely.equals_exact(shapely.normalize(marks.shapes[new]), shapely.normalize(shapes[old]), 0.01)
    repeats = set(new[is_same & (marks.meanings[new] == meanings[old])].tolist())
    return [row for number, row in enumerate(rows) if number not in repeats]


def delete_import(workspace: Workspace, batch: Import) -> None:
    with workspace.write() as session:
        image_ids = session.scalars(select(Label.image_id).where(Label.import_id == batch.id).distinct()).all()
        session.delete(found(session, Import, batch.id))
        session.flush()
        for image_id in image_ids:
            labels.recount(session, image_id)
        labels.note_change(session, batch.project_id, wants_round=True)
