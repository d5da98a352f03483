"""A project's labels: shapes on its images, kept in the record, and written out as files for jobs and for people."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import shapely
from numpy.typing import NDArray
from sqlalchemy import delete, func, insert, or_, select
from sqlalchemy.orm import Session

from overflight.imagery.ground import Shapes
from overflight.imagery.raster import MAX_SIDE_PX
from overflight.labels.importing import read_marks
from overflight.labels.marks import Marks, Meaning, write_marks
from overflight.labels.survey import Form
from overflight.targets import TARGETS
from overflight_workers.catalogue import images as imagery
from overflight_workers.catalogue.tables import Image, Import, Label, LabelCount, Project, User
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.errors import ConflictError

_POINT_SPAN = 5  # a point is shown from as far as a shape of 32 pixels
_MOST_IN_VIEW = 10_000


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
    rows = {number: _rows(each) for number, each in marks.items()}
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
            _recount(session, image_id)
        if not is_news:
            raise ConflictError(f"The project already has every label in {name}.")
        session.execute(delete(Import).where(Import.project_id == project.id, ~_has_labels()))
        _refuse_other_form(session, batch)
    return batch


def _has_labels() -> Any:
    return select(Label.id).where(Label.import_id == Import.id).exists()


def _refuse_other_form(session: Session, batch: Import) -> None:
    others = select(Import).where(Import.project_id == batch.project_id, Import.form != batch.form, Import.things > 0)
    if batch.things and (other := session.scalar(others)):
        raise ConflictError(
            f"{batch.name} holds {batch.form}, but {other.name} gave this project {other.form}, and a model learns "
            "from one form. Delete that import first, or use another project."
        )


def _rows(marks: Marks) -> list[dict[str, Any]]:
    bounds = shapely.bounds(marks.shapes)
    boxes = np.hstack([np.floor(bounds[:, :2]), np.ceil(bounds[:, 2:])]).astype(np.int64)
    spans = np.frexp((boxes[:, 2:] - boxes[:, :2]).max(axis=1))[1]
    spans[shapely.get_dimensions(marks.shapes) == 0] = _POINT_SPAN
    columns = marks.meanings.tolist(), shapely.to_wkb(marks.shapes), spans.tolist(), *boxes.T.tolist()
    names = "meaning", "wkb", "span", "left", "top", "right", "bottom"
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _without_repeats(session: Session, image_id: int, marks: Marks, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A thing labelled twice would count as a miss for every model."""
    shapes, meanings = _stored(session, Label.image_id == image_id)
    if not len(shapes):
        return rows
    # A trip through map coordinates moves a vertex by far less than this.
    new, old = shapely.STRtree(shapes).query(marks.shapes, "dwithin", 0.01)
    is_same = shapely.equals_exact(shapely.normalize(marks.shapes[new]), shapely.normalize(shapes[old]), 0.01)
    repeats = set(new[is_same & (marks.meanings[new] == meanings[old])].tolist())
    return [row for number, row in enumerate(rows) if number not in repeats]


def _stored(session: Session, *conditions: Any) -> tuple[Shapes, NDArray[np.str_]]:
    rows = session.execute(select(Label.wkb, Label.meaning).where(*conditions).order_by(Label.id)).all()
    return shapely.from_wkb(np.array([row.wkb for row in rows], object)), np.array([row.meaning for row in rows], str)


def _recount(session: Session, image_id: int) -> None:
    of_image = Label.image_id == image_id
    things = session.scalar(select(func.count()).where(of_image, Label.meaning == Meaning.YES)) or 0
    complete, _ = _stored(session, of_image, Label.meaning == Meaning.COMPLETE)
    facts = imagery.Facts.model_validate_json(found(session, Image, image_id).facts or "")
    complete_m2 = shapely.union_all(complete).area / (facts.rows * facts.columns) * facts.area_m2
    session.merge(LabelCount(image_id=image_id, things=things, complete_m2=complete_m2))


def delete_import(workspace: Workspace, batch: Import) -> None:
    with workspace.write() as session:
        image_ids = session.scalars(select(Label.image_id).where(Label.import_id == batch.id).distinct()).all()
        session.delete(found(session, Import, batch.id))
        session.flush()
        for image_id in image_ids:
            _recount(session, image_id)


def in_view(session: Session, image: Image, box: Sequence[float], level: int) -> Iterator[tuple[int, str, bytes]]:
    """The id, meaning and shape of the labels that reach into a box, and are at least a map pixel large there."""
    left, top, right, bottom = box
    spans = range(level + 1 if level else 0, MAX_SIDE_PX.bit_length() + 1)
    near = [(Label.image_id == image.id) & (Label.span == n) & Label.top.between(top - 2**n, bottom) for n in spans]
    reaching = Label.right >= left, Label.left <= right, Label.bottom >= top
    query = select(Label.id, Label.meaning, Label.wkb).where(or_(*near), *reaching).limit(_MOST_IN_VIEW)
    return iter(session.execute(query).tuples())


def labelled(workspace: Workspace, images: Sequence[Image]) -> list[Image]:
    with workspace.read() as session:
        counts = select(LabelCount.image_id).where((LabelCount.things > 0) | (LabelCount.complete_m2 > 0))
        ids = set(session.scalars(counts.join(Image).where(Image.project_id == images[0].project_id)))
    if not (chosen := [image for image in images if image.id in ids]):
        which = images[0].name if len(images) == 1 else "these images"
        raise ConflictError(f"There are no labels on {which} yet. Import some first.")
    return chosen


def write_files(workspace: Workspace, project: Project, images: Sequence[Image], folder: Path, ending: str) -> None:
    """One file an image, named after it."""
    folder.mkdir(parents=True, exist_ok=True)
    newest = select(Import.form).filter_by(project_id=project.id).order_by((Import.things > 0).desc(), Import.id.desc())
    for image, raster in zip(images, imagery.rasters_of(workspace, project, images), strict=True):
        with workspace.read() as session:
            marks = Marks(*_stored(session, Label.image_id == image.id), Form(session.scalar(newest) or Form.POLYGONS))
        write_marks(marks, raster, folder / f"{raster.stem}.{ending}")


def write_zip(workspace: Workspace, project: Project, ending: str, file: IO[bytes]) -> None:
    images = labelled(workspace, imagery.ready(workspace, project))
    with (
        TemporaryDirectory(prefix="overflight-") as drafts,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        write_files(workspace, project, images, Path(drafts), ending)
        for path in sorted(Path(drafts).iterdir()):
            archive.write(path, path.name)
