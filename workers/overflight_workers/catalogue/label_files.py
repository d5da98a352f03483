"""A project's labels, written out as files for jobs and for people."""

import zipfile
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import shapely
from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.labeling.audit import is_held_back
from overflight.labeling.corrections import without_doubles
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, Meaning, write_marks
from overflight.targets import TARGETS
from overflight_workers.catalogue import images as imagery
from overflight_workers.catalogue import labels
from overflight_workers.catalogue.tables import Image, Import, Label, LabelCount, Project
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.errors import ConflictError


class Use(Enum):
    EXPORT = auto()  # every label
    TRAINING = auto()  # the same, with things in the project's one form
    ROUND = auto()  # all but the audit sample
    CORRECTIONS = auto()  # what people said in the labeling view


def with_labels(workspace: Workspace, images: Sequence[Image], use: Use = Use.EXPORT) -> list[Image]:
    own = select(Label.id).where(Label.image_id == Image.id, Label.is_live)
    own = own.where(Label.edit_id.is_not(None)) if use is Use.CORRECTIONS else own
    with workspace.read() as session:
        ids = set(session.scalars(select(Image.id).where(Image.project_id == images[0].project_id, own.exists())))
    return [image for image in images if image.id in ids]


def labelled(workspace: Workspace, images: Sequence[Image]) -> list[Image]:
    if not (chosen := with_labels(workspace, images)):
        which = images[0].name if len(images) == 1 else "these images"
        raise ConflictError(f"There are no labels on {which} yet. Import some first, or label them here.")
    return chosen


def refuse_incomplete(workspace: Workspace, images: Sequence[Image]) -> None:
    """Answers alone do not say what is background."""
    with workspace.read() as session:
        counts = select(LabelCount.image_id).join(Image).where(Image.project_id == images[0].project_id)
        if set(session.scalars(counts.where(LabelCount.complete_m2 > 0))).isdisjoint(image.id for image in images):
            raise ConflictError(
                "This needs some ground on which everything is labelled. Mark an area as complete on the Edit page, or "
                "import labels. The labeling loop needs none, and makes versions by itself."
            )


def form_of(session: Session, project: Project) -> Form:
    newest = select(Import.form).where(Import.project_id == project.id, Import.things > 0).order_by(Import.id.desc())
    return Form(session.scalar(newest) or Form.POLYGONS)


def _marks(session: Session, project: Project, image: Image, use: Use) -> Marks:
    query = select(Label.wkb, Label.meaning, Label.audit_weight, Label.edit_id).filter_by(
        image_id=image.id, is_live=True
    )
    if use is Use.CORRECTIONS:
        # Ground that a person called complete has imported things on it too.
        by_people = Label.image_id == image.id, Label.is_live, Label.edit_id.is_not(None)
        complete, _ = labels.stored(session, *by_people, Label.meaning == Meaning.COMPLETE)
        query = query if len(complete) else query.where(*by_people)
    rows, form = session.execute(query.order_by(*labels.IN_ORDER)).all(), form_of(session, project)
    shapes = shapely.from_wkb(np.array([row.wkb for row in rows], object))
    marks = Marks(shapes, np.array([row.meaning for row in rows], str), form)
    if use is Use.CORRECTIONS:
        is_kept = np.array([row.edit_id is not None for row in rows], bool)
        on_complete = shapely.STRtree(complete).query(shapes, "intersects")[0]
        is_kept[on_complete[marks.meanings[on_complete] == Meaning.YES]] = True
        return Marks(shapes[is_kept], marks.meanings[is_kept], form)
    if use is Use.ROUND:
        teaches = ~is_held_back(marks, np.array([row.audit_weight is not None for row in rows], bool))
        marks = Marks(shapes[teaches], marks.meanings[teaches], form)
    if any(row.edit_id for row in rows):
        marks = without_doubles(marks, TARGETS[project.target].is_countable)
    if use is Use.TRAINING and form is Form.POINTS:
        shapes = np.where(marks.meanings == Meaning.YES, shapely.centroid(marks.shapes), marks.shapes)
        marks = Marks(shapes, marks.meanings, form)
    return marks


def write_files(
    workspace: Workspace,
    project: Project,
    images: Sequence[Image],
    folder: Path,
    use: Use = Use.EXPORT,
    ending: str = "gpkg",
) -> Path:
    """One file an image, named after it."""
    folder.mkdir(parents=True, exist_ok=True)
    for image, raster in zip(images, imagery.rasters_of(workspace, project, images), strict=True):
        with workspace.read() as session:
            marks = _marks(session, project, image, use)
        write_marks(marks, raster, folder / f"{raster.stem}.{ending}")
    return folder


def write_zip(workspace: Workspace, project: Project, ending: str, file: IO[bytes]) -> None:
    images = labelled(workspace, imagery.ready(workspace, project))
    with (
        TemporaryDirectory(prefix="overflight-") as drafts,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        write_files(workspace, project, images, Path(drafts), ending=ending)
        for path in sorted(Path(drafts).iterdir()):
            archive.write(path, path.name)
