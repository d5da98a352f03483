"""Labels from files that nobody vouches for. They are read in a confined process, which hands back plain arrays."""

import json
import os
import re
import shutil
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely

from overflight.errors import InputError, LabelError
from overflight.files import Data
from overflight.imagery.raster import Raster
from overflight.labels import limits
from overflight.labels.confinement import confine, run_confined
from overflight.labels.conversion import marks_of
from overflight.labels.forms import Form
from overflight.labels.marks import Marks
from overflight.labels.reading import AS_THEY_ARE, LabelReading
from overflight.labels.sources import LABEL_ENDINGS, find_class_names
from overflight.labels.unpacking import unpack
from overflight.objects.layer import packed, unpacked
from overflight.targets import TARGETS, Target

# Triggers run only when their tables are written to. The one virtual table that is needed is a spatial index.
_HARMLESS = re.compile(
    r'CREATE (TABLE|INDEX|UNIQUE INDEX|TRIGGER)\b.*|CREATE VIRTUAL TABLE ("[^"]+"|\w+) USING rtree ?\([\w, ]+\)',
    re.IGNORECASE | re.DOTALL,
)


class _Request(Data):
    labels: Path
    rasters: list[Raster]
    target: str
    area: Path | None
    reading: LabelReading


def read_marks(
    labels: Path,
    rasters: list[Raster],
    target: Target,
    area: Path | None = None,
    reading: LabelReading = AS_THEY_ARE,
    remark: Callable[[str], None] = lambda sentence: None,
) -> dict[int, Marks]:
    """The marks of each image, by its place in `rasters`. Images of which nothing is known are left out.

    `labels` is what `train` takes, or a zip of it. A labelled image is complete all over, but for what `area`,
    a mask's no-data or a file's own marks leave out. Things come before complete ground, but marks keep their order.
    `remark` is given each sentence of the report on what was clipped, mended or dropped.
    """
    if not rasters:
        raise LabelError(f"There are no images for {labels.name} to label. Add the images first.")
    with TemporaryDirectory(prefix="overflight-") as name:
        folder = Path(name).resolve()
        inner = folder / "labels" / "files", folder / "area" / "files"
        request = _Request(
            labels=unpack(labels, inner[0], LABEL_ENDINGS, [raster.file for raster in rasters]),
            rasters=rasters,
            target=target.name,
            area=None if area is None else unpack(area, inner[1], LABEL_ENDINGS),
            reading=reading,
        )
        yolo = next(inner[0].glob("*.[tT][xX][tT]"), None)
        if yolo and (
            names := find_class_names(labels.absolute() / yolo.name if labels.is_dir() else labels.absolute())
        ):
            shutil.copyfile(names.path, inner[0].with_name(names.path.name))  # it may lie above what was unpacked
        (folder / "request.json").write_text(request.model_dump_json(), "utf-8")
        run_confined(__name__, folder, labels.name)
        if (folder / "refusal.txt").exists():
            message = (folder / "refusal.txt").read_text("utf-8")
            for copy, given in zip(inner, (labels, area or labels), strict=True):
                message = message.replace(f"{copy}{os.sep}", "").replace(str(copy), given.name)
            raise LabelError(" ".join(message.replace(f"{folder}{os.sep}", "").split())[:1000])
        for sentence in json.loads((folder / "remarks.json").read_bytes()):
            remark(str(sentence))
        return {int(file.stem): _load(file) for file in sorted(folder.glob("*.npz"), key=lambda file: int(file.stem))}


def _load(file: Path) -> Marks:
    with np.load(file) as stored:
        return Marks(unpacked(stored), stored["meanings"], Form(stored["form"].item()))


def _remove_programs(copy: Path) -> None:
    """A GeoPackage is a database, whose views and virtual tables run code when they are read.

    Some programs add views that nothing needs, so only a layer that is one is refused.
    """
    with copy.open("rb") as opened:
        if not opened.read(16).startswith(b"SQLite format 3"):
            return
    with closing(sqlite3.connect(copy)) as database:
        rows = database.execute("SELECT rowid, name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
        programs = {rowid: name.lower() for rowid, name, sql in rows if not _HARMLESS.fullmatch(sql)}
        with database:
            database.execute("PRAGMA writable_schema = ON")
            database.executemany("DELETE FROM sqlite_master WHERE rowid = ?", zip(programs))
    with closing(sqlite3.connect(copy)) as database:
        for (layer,) in database.execute("SELECT table_name FROM gpkg_geometry_columns"):
            if layer.lower() in programs.values():
                raise LabelError(f"{copy} has a view or virtual table, {layer!r}. Export the layer to a new file.")


def _answer(folder: Path) -> None:
    request = _Request.model_validate_json((folder / "request.json").read_bytes())
    confine(folder)
    try:
        for file in folder.glob("*/files/*"):
            _remove_programs(file)
        found, remarks = marks_of(
            request.labels, request.rasters, TARGETS[request.target], request.area, folder, request.reading
        )
        vertices = sum(shapely.get_num_coordinates(marks.shapes).sum() for marks in found.values())
        limits.refuse_past(limits.MOST_IMPORTED_VERTICES, vertices, "vertices", request.labels)
        (folder / "remarks.json").write_text(json.dumps(remarks), "utf-8")
        for number, marks in found.items():
            np.savez(folder / f"{number}.npz", meanings=marks.meanings, form=marks.form.value, **packed(marks.shapes))
    except Exception as cause:  # whatever a library makes of a hostile file
        reason = "it needs too much memory" if isinstance(cause, MemoryError) else cause
        message = str(cause) if isinstance(cause, InputError) else f"{request.labels} cannot be read: {reason}"
        (folder / "refusal.txt").write_text(message, "utf-8", "replace")


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
