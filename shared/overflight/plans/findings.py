"""Detection and candidate generation for the dashboard: detect's stages, ending in folders that a map can browse."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import InputError
from overflight.files import Data, reached
from overflight.given import fit_for, model_named
from overflight.imagery.ground import mended, moved
from overflight.imagery.pixels import Patch
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tile, Window
from overflight.labels.indexing import index_pixel_shapes
from overflight.learning.model import Model
from overflight.objects.finding import Found, find_down_to
from overflight.objects.layer import Objects, in_batches
from overflight.objects.outlines import clear_of
from overflight.objects.package import GeoPackage
from overflight.objects.proposals import find_candidates, judging_by_hand
from overflight.outputs import not_ours, writing_in
from overflight.plans import detect, inputs
from overflight.plans.linking import link
from overflight.plans.plan import Job, Json, Results, Unit
from overflight.viewing.findings import AREA_FILE, HEADER_FILE, standings
from overflight.viewing.geojson import collection, simplified
from overflight.viewing.shapes import TOLERANCE_PX
from overflight.viewing.storing import store_findings

FLOOR = 0.05
_MOST_IN_UNIT = 10**7  # spaces the numbers of objects that are shown before they are stored


class Browsable(Data):
    image: str
    folder: Path
    objects: int  # at the model's threshold, like the area
    area_m2: float
    stored: int  # down to the floor


class Report(Data):
    target: str
    threshold: float
    images: list[Browsable]


def findings_job(
    rasters: list[Raster], model: Path | str, out: Path, area: Any = None, candidates: bool = False
) -> Job:
    """`model` is a file, or a target's name for its handcrafted model. `area` is in the pixels of the one image."""
    if not rasters:
        raise InputError("No images were given.")
    source, loaded, reader = model_named(None, model) if isinstance(model, str) else model_named(model, None)
    ready, small = fit_for(loaded, reader, rasters)
    floor = 0 if candidates else min(FLOOR, loaded.about.judge.threshold)
    options = detect.Options(model=source, area=None, tile_px=None, formats=(), out=out.absolute(), floor=floor)
    drawn = None if area is None else _within_image(area, rasters).wkt
    spec = inputs.spec_of(options, ready) | {"drawn": drawn, "candidates": candidates}
    plan, verb = ("candidates", "Generate candidates in") if candidates else ("findings", "Detect in")
    return Job(plan, spec, inputs.title_of(verb, rasters), small)


def _within_image(area: Any, rasters: list[Raster]) -> Any:
    if len(rasters) > 1:
        raise InputError(f"An area is drawn on one image, but {len(rasters)} were given.")
    is_polygon = isinstance(area, shapely.Polygon | shapely.MultiPolygon)
    if not is_polygon or not np.isfinite(shapely.get_coordinates(area)).all():
        raise InputError("The area must be a polygon with finite coordinates.")
    parts = shapely.get_parts(shapely.intersection(mended(np.array([area])), shapely.box(*rasters[0].grid().frame)))
    if not shapely.area(parts).sum():
        raise InputError(f"The area covers none of {rasters[0].name}. Draw it on the image.")
    return shapely.multipolygons(parts[shapely.area(parts) > 0])


def _model(spec: Json) -> Model:
    options = detect.options_of(spec)
    return judging_by_hand(options.loaded) if spec["candidates"] and isinstance(options.model, str) else options.loaded


def _floor(spec: Json) -> float:
    return detect.options_of(spec).floor or 0


def _survey(unit: Unit) -> Json:
    drawn = unit.spec["drawn"]
    area = index_pixel_shapes(shapely.from_wkt([drawn]), "The drawn area", unit.out / AREA_FILE) if drawn else None
    return detect.lay_tiles(unit, dict.fromkeys(range(len(unit.spec["images"])), area))


def _generate(unit: Unit) -> Json:
    def finder(model: Model, patch: Patch, tile: Tile, frame: Window, area: NDArray[np.bool_]) -> Found:
        if unit.spec["candidates"]:
            return find_candidates(_model(unit.spec), patch, tile, frame, area)
        return find_down_to(_floor(unit.spec), model, patch, tile, frame, area)

    return detect.generate(unit, finder)


def _chosen(image: detect.Stitching, package: GeoPackage, is_measured: bool) -> Iterator[Objects]:
    """What `detect` writes, and then the doubtful objects. The package is where joined ones find their neighbours."""
    is_countable, large = image.model.target.is_countable, shapely.empty(0)
    for batch in image.batches("finished", is_measured):
        if is_countable:
            package.add(batch)
        yield batch
    for batch in image.joined_beside(package, is_measured):
        if is_countable:
            package.add(batch)
            large = np.append(large, batch.outlines[batch.regions_or_0 == 0])  # parts could fill the memory
        yield batch
    for batch in image.batches("doubtful", is_measured):
        yield clear_of(large, batch)


def _store(unit: Unit) -> Json:
    image, model = detect.Stitching(unit), _model(unit.spec)
    package = image.package_at(unit.out / "neighbours.gpkg")
    if unit.spec["candidates"]:
        whole = (image.batches(name, is_measured=False) for name in ("finished", "doubtful"))
        batches: Iterator[Objects] = chain(*whole, in_batches(image.joined()))
    else:
        batches = _chosen(image, package, unit.earlier.count(detect.MEASURE.name) > 0)
    summary = store_findings(unit.out, model, image.grid, batches, _floor(unit.spec))
    package.delete()
    if image.area:
        shutil.copyfile(reached(image.area.path), unit.out / AREA_FILE)
    counted = {"objects": summary.count, "area_m2": summary.area_m2, "stored": summary.counts[0]}
    return {"threshold": summary.threshold, "counted": counted}


def deliver(spec: Json, results: Results) -> Report:
    out, images = detect.options_of(spec).out, []
    assert out is not None
    for number, raster in enumerate(inputs.given_images(spec)):
        _link_folder(results.folder(_STORE.name, number), out / str(number))
        counted = results.value(_STORE.name, number)["counted"]
        images.append(Browsable(image=raster.name, folder=out / str(number), **counted))
    threshold = results.value(_STORE.name)["threshold"]
    return Report(target=results.value(inputs.SURVEY)["target"], threshold=threshold, images=images)


def _link_folder(source: Path, folder: Path) -> None:
    """It appears whole, and takes the place of earlier findings only."""
    if folder.exists() and not (folder / HEADER_FILE).exists():
        raise not_ours(folder)
    draft, old = (folder.with_name(f".{state}-{folder.name}") for state in ("draft", "old"))
    with writing_in(folder.parent):
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
        draft.mkdir()
        for file in source.iterdir():
            link(file, draft / file.name)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
        shutil.rmtree(old, ignore_errors=True)


def tile_cores(spec: Json, results: Results, image: int) -> dict[int, tuple[float, float, float, float]]:
    """For each unit of the stage "generate" that works on an image, its least x and y and its greatest, in pixels."""
    grid, cores = detect.cores(spec, results, image)
    across, down = grid.to_image.a, grid.to_image.e
    return {unit: (c.left * across, c.top * down, c.right * across, c.bottom * down) for unit, c in cores.items()}


def found_in(spec: Json, results: Results, unit: int) -> bytes:
    """GeoJSON of what a finished unit of "generate" found. The ids differ among units, and are negative: not stored."""
    found = Objects.pooled([detect.generated(results, unit, name) for name in ("finished", "pieces")])
    found = found[shapely.area(found.outlines) > 0]
    outlines = moved(simplified(found.outlines, 2 * TOLERANCE_PX), detect.grid_of_unit(spec, results, unit).to_image)
    ids = -1 - unit * _MOST_IN_UNIT - np.arange(len(found))
    return collection(ids, standings(found, _model(spec).about.judge.threshold), outlines, 1)


_BEGINNING = (replace(detect.LAY_OUT, run=_survey), inputs.PREPARE)
_GENERATE = replace(detect.GENERATE, run=_generate)
_STORE = replace(detect.STITCH, run=_store)
PLAN = (*_BEGINNING, _GENERATE, detect.MEASURE, *detect.JOINING, _STORE)
CANDIDATES_PLAN = (*_BEGINNING, replace(_GENERATE, title="Generating candidates"), *detect.JOINING, _STORE)
