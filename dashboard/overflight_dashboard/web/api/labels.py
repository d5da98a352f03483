"""Importing, exporting and viewing labels."""

from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Literal

import numpy as np
import shapely
from flask import Response
from pydantic import Field
from sqlalchemy import select

from overflight.files import Data
from overflight.imagery.ground import mended
from overflight.labeling.corrections import as_they_stand
from overflight.labels.forms import Form
from overflight.labels.marks import Marks
from overflight.labels.reading import LabelReading
from overflight.targets import TARGETS
from overflight.viewing.geojson import features
from overflight.viewing.levels import Levels
from overflight_dashboard.web.api.images import pictures_of
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Rows, Shown, Text, download
from overflight_dashboard.web.errors import in_plain_words
from overflight_dashboard.web.services import workspace
from overflight_workers.catalogue import imports, label_files, labels, uploads
from overflight_workers.catalogue.names import Id
from overflight_workers.catalogue.tables import Image, Import, Project, User

routes = Routes("labels")
GEOJSON = "application/geo+json"


class ImportShown(Shown):
    id: int
    name: str
    by: str | None = Field(description="None from the command line.")
    form: Form
    things: int
    repeats: int = Field(description="Things left out, because the project had them already.")
    images: int
    created_at: Moment


class Imported(ImportShown):
    remarks: list[str] = Field(description="What was clipped, mended, left out or assumed.")


class NewImport(Data):
    upload_ids: list[Id] = Field(min_length=1, max_length=10_000, description="Label files, or a zip of them.")
    area_upload_id: Id | None = Field(None, description="Polygons around the labelled ground; else whole images are.")
    image_ids: list[Id] | None = Field(None, description="By default all that are ready.")
    replace: bool = Field(False, description="Whether the images that it reaches lose their earlier imported labels.")
    classes: list[Text] = Field(
        [], max_length=1000, description="To keep: names, ids, mask values or #rrggbb; COLUMN=VALUE; or all."
    )
    layers: list[Text] = Field([], max_length=1000, description="To read, where a file has several; or all.")
    crs: Text | None = Field(None, description="A code such as EPSG:4326, or pixels. It overrules the files.")
    area_layer: Text | None = None


class Wanted(Data):
    format: Literal["gpkg", "geojson", "fgb", "parquet", "shp", "csv"] = "gpkg"


def _shown(rows: Rows) -> list[ImportShown]:
    return [ImportShown.model_validate(batch.columns() | {"by": name}) for batch, name in rows]


@routes("GET", "/projects/<int:project_id>/imports", Who.OPERATOR)
def list_imports(project: Project, query: Paging) -> Page[ImportShown]:
    """The imports that a project's labels came from, newest first."""
    its_own = select(Import, User.name).outerjoin(User).where(Import.project_id == project.id)
    with workspace().read() as record:
        return query.of_rows(record, its_own.order_by(Import.id.desc()), _shown)


@routes("POST", "/projects/<int:project_id>/imports", Who.OPERATOR, 201)
def import_labels(user: User, project: Project, body: NewImport) -> Imported:
    """Import uploaded labels: all of them, or none. Refused uploads are kept for another try."""
    reading = LabelReading.model_validate(body.model_dump(include=set(LabelReading.model_fields)))
    remarks: list[str] = []
    files = uploads.finished(workspace(), project, body.upload_ids)
    areas = uploads.finished(workspace(), project, [body.area_upload_id] if body.area_upload_id else [])
    with TemporaryDirectory(dir=workspace().folder_of(project, files[0])) as scratch:
        (folder := Path(scratch, "the upload")).mkdir()
        first, *others = (uploads.link_into(workspace(), project, file, folder) for file in files)
        batch = imports.import_file(
            workspace(),
            project,
            user,
            folder if others else first,
            f"{first.name} and {len(others)} more" if others else first.name,
            area=uploads.link_into(workspace(), project, areas[0], Path(scratch)) if areas else None,
            image_ids=body.image_ids,
            replace=body.replace,
            reading=reading,
            remark=remarks.append,
        )
    uploads.discard(workspace(), project, files + areas)
    return Imported.model_validate(batch.columns() | {"by": user.name, "remarks": list(map(in_plain_words, remarks))})


@routes("DELETE", "/imports/<int:import_id>", Who.OPERATOR)
def delete_import(batch: Import) -> None:
    """Delete the labels that one import brought."""
    imports.delete_import(workspace(), batch)


@routes("GET", "/projects/<int:project_id>/labels", Who.OPERATOR, gives="application/zip")
def export_labels(project: Project, query: Wanted) -> Response:
    """A zip with one file for each labelled image. It imports again, and `overflight train` reads its files."""
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        label_files.write_zip(workspace(), project, query.format, file)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return download(file, f"{project.name} labels.zip")


@routes("GET", "/images/<int:image_id>/labels/<int:level>/<int:x>/<int:y>", Who.ANYONE, gives=GEOJSON)
def get_label_tile(project: Project, image: Image, level: int, x: int, y: int) -> Response:
    """The labels in a tile that are large enough to see there, in the image's pixels, each with its `meaning`."""
    levels = Levels(pictures_of(project, image).raster)
    if (window := levels.window(level, x, y)) is None:
        return Response(status=204)
    reach, to_image = window.grown(8 << level).bounds, levels.grid.to_image
    box = (*(to_image @ reach[:2]), *(to_image @ reach[2:]))
    with workspace().read() as record:
        rows = labels.in_view(record, image, box, level)
    shapes = shapely.clip_by_rect(shapely.from_wkb(np.array([row.wkb for row in rows], object)), *box)
    is_there = ~shapely.is_empty(shapes)
    if not TARGETS[project.target].is_countable:
        marks = Marks(mended(shapes), np.array([row.meaning for row in rows], str), Form.POLYGONS)
        shapes, is_there = as_they_stand(marks, is_countable=False)
        is_there &= ~shapely.is_empty(shapes)
    shown = list(compress(rows, is_there))
    properties = [{"meaning": row.meaning, "is_imported": row.edit_id is None} for row in shown]
    shapes = shapely.simplify(shapes[is_there], 2**level / 8)
    return Response(features([row.id for row in shown], properties, shapes, 2), mimetype=GEOJSON)
