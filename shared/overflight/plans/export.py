"""Downloads: stored findings from a chosen score up, as the files that `detect` writes."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from overflight.errors import InputError, LabelError
from overflight.files import Data, File, files_in
from overflight.imagery.raster import Grid, Raster
from overflight.labeling.corrections import corrected
from overflight.labels.area import ground_in, polygons_in
from overflight.labels.indexing import index_pixel_shapes
from overflight.labels.marks import Marks, Meaning, load_marks
from overflight.labels.vectors import Layer
from overflight.objects import export, parts
from overflight.objects.layer import Objects
from overflight.objects.package import GeoPackage, region_areas_m2
from overflight.objects.planes import mask_in, windows_to_draw, write_planes
from overflight.outputs import writing_in
from overflight.plans import inputs
from overflight.plans.linking import link
from overflight.plans.plan import Job, Json, Results, Stage, Unit, Work
from overflight.viewing.findings import HEADER_FILE, Findings
from overflight.writers.cog import windows_of

_SMALL_OBJECTS = 20_000  # a few seconds of work, like each of the next two
_SMALL_BUILDINGS = 3000
_SMALL_PX = 100_000_000
_SMALL_MARKS_BYTES = 2_000_000
_IMAGE_OVERHEAD = 0.01  # of a small job


# Findings keep objects, not the maps that they were cut from.
FORMATS = {name: each for name, each in export.FORMATS.items() if name != export.PROBABILITY}


class Options(Data):
    format: str
    least_score: float | None  # None for each model's own threshold
    out: Path


class Exported(Data):
    file: Path


def export_job(
    images: list[tuple[Raster, Path]],
    format: str,
    least_score: float | None,
    out: Path,
    *,
    corrections: Path | None = None,
) -> Job:
    """Each image comes with its folder of findings. The file is delivered into the folder `out`.

    `corrections` is a folder of files of marks, named after the images. An image may have none.
    """
    if format not in FORMATS:
        raise InputError(f"The format is one of {', '.join(FORMATS)}, not {format!r}.")
    if least_score is not None and not 0 <= least_score <= 1:
        raise InputError(f"The least score must be from 0 to 1, not {least_score}.")
    if not images:
        raise InputError("There are no results to export.")
    choice, work = FORMATS[format], 0.0
    for raster, folder in images:
        header = Findings(folder).header
        if choice.only_roofs and not header.columns.with_heights:
            raise InputError(
                f"The format {format} is for roofs, but the results for {raster.name} are {header.target}."
            )
        if header.grid.raster.shape != raster.shape:
            raise InputError(f"{raster.name} is not the image in which these results were found: its size differs.")
        count = header.summary.count if least_score is None else header.summary.counts[int(least_score * 100)]
        work += _IMAGE_OVERHEAD + count / (_SMALL_BUILDINGS if choice.only_roofs else _SMALL_OBJECTS)
        work += choice.reads_image * math.prod(raster.shape) / _SMALL_PX
    rasters = [raster.measured(needs_quantiles=False) for raster, _ in images]
    spec = inputs.spec_of(Options(format=format, least_score=least_score, out=out.absolute()), rasters)
    spec["findings"] = [File.at(folder / HEADER_FILE).model_dump(mode="json") for _, folder in images]
    if corrections is not None:
        files = _corrections_of(rasters, corrections)
        spec["corrections"] = [file and file.model_dump(mode="json") for file in files]
        work += sum(file.size for file in files if file) / _SMALL_MARKS_BYTES
    if not choice.reads_image:
        spec["unprepared"] = []
    return Job("export", spec, inputs.title_of("Export", rasters), work <= 1)


def _corrections_of(rasters: list[Raster], folder: Path) -> list[File | None]:
    named: dict[str, Path] = {}
    for path in files_in(folder, (".gpkg", ".geojson")):
        if named.setdefault(path.stem, path) != path:
            raise LabelError(f"Both {named[path.stem]} and {path} could be the corrections of one image. Keep one.")
    for stem, count in Counter(raster.stem for raster in rasters).items():
        if count > 1 and stem in named:
            raise LabelError(f"{count} images are named {stem}, so {named[stem].name} could correct any of them.")
    return [File.at(named[raster.stem], LabelError) if raster.stem in named else None for raster in rasters]


def _with_marked_ground(area: Layer, marks: Marks, raster: Raster, copy: Path) -> Layer:
    """Ground that was never searched is known all the same, where a person said what is on it."""
    shapes = marks.shapes[~np.isin(marks.meanings, (Meaning.ROUGH, Meaning.UNSURE))]
    return index_pixel_shapes(np.append(shapes, polygons_in(ground_in(area, raster))), area.name, copy)


def _write(unit: Unit) -> Json:
    options = Options.model_validate(unit.spec["options"])
    findings = Findings(File.model_validate(unit.spec["findings"][unit.index]).unchanged().parent)
    header, format, area = findings.header, FORMATS[options.format], findings.area
    raster = inputs.image(unit, unit.index).model_copy(update={"angles": header.grid.raster.angles})
    grid, path = Grid(raster=raster, shape=header.grid.shape), format.main_file(raster, unit.out)
    least_score = header.summary.threshold if options.least_score is None else options.least_score
    batches: Callable[[], Iterator[Objects]] = partial(findings.batches, least_score)
    columns = header.columns.model_copy(update={"with_source": "corrections" in unit.spec})
    if columns.with_source and (file := unit.spec["corrections"][unit.index]):
        marks = load_marks(File.model_validate(file).unchanged(), raster)
        batches = partial(corrected, findings, least_score, marks)
        if area and options.format == export.MASK:
            area = _with_marked_ground(area, marks, raster, unit.out / "known.gpkg")
    has_regions = columns.with_region and max(grid.shape) > parts.CELL_PX
    regions_m2 = region_areas_m2(grid, batches()) if has_regions else {}
    package = GeoPackage(unit.out / "objects.gpkg", header.target, grid, columns, regions_m2)
    for batch in batches():
        package.add(batch)
    unit.report(0.5)
    if format.convert:
        format.convert(package.table(), grid, path)
    elif options.format == export.MASK:
        windows = (windows_of(raster)[index].core for index in windows_to_draw(raster, area, header.overhang_m))
        write_planes(
            export.MASK, ((each, mask_in(each, package.layer, raster, area)) for each in windows), raster, path
        )
    if path != package.path:
        package.delete()
    return {}


def _endings(spec: Json, raster: Raster) -> tuple[str, ...]:
    return FORMATS[spec["options"]["format"]].endings(raster)


def _is_packed(spec: Json) -> bool:
    return len(spec["images"]) > 1 or len(_endings(spec, inputs.given_image(spec, 0))) > 1


def _files(spec: Json, results: Results) -> dict[str, Path]:
    """By the name that each gets. Images may share a name, and some file systems ignore its case."""
    files: dict[str, Path] = {}
    taken = set()
    for number, raster in enumerate(inputs.given_images(spec)):
        name = raster.stem.replace("\\", "_")  # on Windows, that would unpack into another folder
        while name.casefold() in taken:
            name += f"-{number + 1}"
        taken.add(name.casefold())
        folder = results.folder("write", number)
        files |= {f"{name}.{ending}": folder / f"objects.{ending}" for ending in _endings(spec, raster)}
    return files


def _pack(unit: Unit) -> Json:
    with ZipFile(unit.out / "all.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, path in _files(unit.spec, unit.earlier).items():
            archive.write(path, name)
    return {}


def deliver(spec: Json, results: Results) -> Exported:
    options, others = Options.model_validate(spec["options"]), len(spec["images"]) - 1
    if _is_packed(spec):
        name = inputs.given_image(spec, 0).stem + (f"-and-{others}-more" if others else "") + f".{options.format}.zip"
        source = results.folder("pack") / "all.zip"
    else:
        ((name, source),) = _files(spec, results).items()
    with writing_in(options.out):
        link(source, options.out / name)
    return Exported(file=options.out / name)


PLAN = (
    inputs.PREPARE,
    Stage(
        "write",
        "Writing files",
        Work.STITCH,
        _write,
        count=lambda spec, done: len(spec["images"]),
        describe=lambda spec, done, index: inputs.given_image(spec, index).name,
        deadline_s=24 * 3600,
    ),
    Stage("pack", "Packing", Work.STITCH, _pack, lambda spec, done: int(_is_packed(spec)), deadline_s=6 * 3600),
)
