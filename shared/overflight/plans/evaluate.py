"""Evaluation: detect as usual, then compare with the labels tile by tile and draw the verdicts.

With a `threshold` among the options, detection goes down to it for a curve. The scores and pictures are still those
of the model's own threshold.
"""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from affine import Affine

from overflight.evaluation import overlay
from overflight.evaluation.comparison import compare
from overflight.evaluation.curves import Curve, total
from overflight.evaluation.sweeping import standings, sweep
from overflight.evaluation.tally import Scores, totals
from overflight.files import Data
from overflight.imagery.ground import moved
from overflight.imagery.pixels import read, read_valid
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tile, Tiling, Window
from overflight.labels.area import tiles_in
from overflight.labels.forms import Form
from overflight.labels.sizes import Sizes
from overflight.labels.truth import read_truth
from overflight.labels.vectors import Layer
from overflight.objects.finding import find_down_to
from overflight.objects.layer import Objects
from overflight.objects.parts import cut_alike
from overflight.outputs import publish
from overflight.plans import detect, inputs
from overflight.plans.labelled import LABELS, LabelledGround, area_file, find_ground, read_labels
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.tile_list import TileList

SCORES_FILE = "scores.json"
AREA_FILE = "scored.area.gpkg"


class Evaluated(Scores):
    """The scores of all images together, and more."""

    form: Form
    by_pixels: bool  # whether IoU is the score that counts, or F1
    images: dict[str, Scores]
    ground: LabelledGround  # which alone is scored
    left_out: list[str]  # images that had no labels
    remarks: list[str]  # on what was clipped, mended, dropped or assumed in the labels
    trained_on: list[str]  # images whose scores flatter the model
    files: list[Path]
    curve: Curve | None = None  # if the options have a threshold


class _Facts(Data):
    form: Form
    sizes: Sizes
    ground: LabelledGround
    remarks: list[str]


def picture_name(raster: Raster) -> str:
    return f"{raster.stem}.overlay.png"


def _facts(results: Results) -> _Facts:
    return _Facts.model_validate(results.value(inputs.SURVEY)["labels"])


def _tiles(results: Results) -> TileList:
    return TileList(results.folder(inputs.SURVEY) / "scored.npy")


def _tiling(raster: Raster, sizes: Sizes) -> Tiling:
    """The halo holds the partners, and the partners' rivals, of the objects in the core."""
    return Tiling(raster.shape, 2048, int(np.clip(2 * sizes.large_m / raster.resolution_m, 32, 512)))


def _read_labels(unit: Unit) -> Json:
    options = detect.options_of(unit.spec)
    return read_labels(unit, options.area, options.loaded.target)


def _survey(unit: Unit) -> Json:
    """The model has no say in which ground is scored. Empty ground beyond the labels would only add false alarms."""
    found, ground = find_ground(unit, detect.options_of(unit.spec).loaded.target, with_empty=False)
    rasters = {number: inputs.given_image(unit.spec, number) for number in found.images}
    areas = {number: labels.area for number, labels in found.images.items()}
    tiles = {n: tiles_in(areas[n], raster.grid(), _tiling(raster, found.sizes)) for n, raster in rasters.items()}
    TileList(unit.out / "scored.npy").save(tiles)
    facts = _Facts(form=found.form, sizes=found.sizes, ground=ground, remarks=list(found.remarks))
    return detect.lay_tiles(unit, areas) | {"labels": facts.model_dump(mode="json")}


def _generate(unit: Unit) -> Json:
    """What scores under the model's own threshold is kept apart, so the rest is as in any detection."""
    options = detect.options_of(unit.spec)
    if options.threshold is None:
        return detect.generate(unit)
    model = options.model_copy(update={"threshold": None}).loaded
    floor = min(options.threshold, model.about.judge.threshold)
    return detect.generate(unit, lambda _, *tile: find_down_to(floor, model, *tile))


def _stitch(unit: Unit) -> Json:
    """For a curve, the doubtful objects get a layer too, and a score is the highest threshold that keeps its object."""
    if detect.options_of(unit.spec).threshold is None:
        return detect.STITCH.run(unit)
    image = detect.Stitching(unit)
    sure, doubtful = (image.package_at(unit.out / f"{name}.gpkg") for name in ("objects", "doubtful"))
    for batch in chain(image.batches("finished", False), image.joined_beside(sure, False)):
        sure.add(replace(batch, scores=standings(batch)))
    for batch in image.batches("doubtful", False):
        doubtful.add(replace(batch, scores=standings(batch)))
    return {}


def _in_picture(raster: Raster, tile: Tile) -> Window:
    to_picture = ~overlay.picture_grid(raster).to_image
    (left, top), (right, bottom) = to_picture @ tile.core.bounds[:2], to_picture @ tile.core.bounds[2:]
    return Window(round(top), round(left), round(bottom), round(right))


def _score(unit: Unit) -> Json:
    options, facts, (number, index) = (
        detect.options_of(unit.spec),
        _facts(unit.earlier),
        _tiles(unit.earlier)[unit.index],
    )
    raster, target = detect.image_for_model(unit, number), options.loaded.target
    grid, tile = raster.grid(), _tiling(raster, facts.sizes)[index]
    stitched = unit.earlier.folder("stitch", int(np.searchsorted(detect.surveyed_images(unit.earlier), number)))
    labels, valid = inputs.labelled(unit, number), read_valid(grid, tile.window)
    truth = read_truth(labels, grid, tile.window, valid, facts.form, facts.sizes.typical_m, target.is_round)
    corner, core = Affine.translation(tile.window.left, tile.window.top), tile.core.within(tile.window)
    if facts.form is Form.POLYGONS:
        mapped = raster.grid(options.loaded.about.resolution_m)
        shapes = cut_alike(truth.shapes, ~mapped.to_image @ corner, mapped.shape, tile.window.within(tile.window))
        truth = replace(truth, shapes=shapes)

    def read_layer(name: str) -> Objects:
        layer = Layer(path=stitched / f"{name}.gpkg", name=target.name, crs=raster.crs)
        shapes, scores = layer.read_scored(grid, tile.window)
        return Objects(moved(shapes, ~corner), scores)

    found, by_pixels, swept = read_layer("objects"), target.is_scored_by_pixels(facts.form), {}
    comparison = compare(found.outlines, truth, core)
    if options.threshold is not None:
        found = Objects.pooled([found, read_layer("doubtful")])
        swept["sweep"] = sweep(found.outlines, found.scores, truth, core, by_pixels).tolist()
    if options.out and all((shown := _in_picture(raster, tile)).shape):
        picture = overlay.picture_grid(raster)
        to_picture = Affine.translation(-shown.left, -shown.top) @ ~picture.to_image @ corner
        np.save(unit.out / "picture.npy", overlay.draw(read(picture, shown).pixels, comparison, to_picture, by_pixels))
    return comparison.tallies | swept


def _sum_up(unit: Unit) -> Json:
    """One image's tallies and picture."""
    number = int(detect.surveyed_images(unit.earlier)[unit.index])
    raster, units = inputs.given_image(unit.spec, number), _tiles(unit.earlier).of_image(number)
    if detect.options_of(unit.spec).out:
        picture = np.zeros((*overlay.picture_grid(raster).shape, 3), np.uint8)
        tiling = _tiling(raster, _facts(unit.earlier).sizes)
        for each, index in units.items():
            if all((shown := _in_picture(raster, tiling[index])).shape):
                picture[shown.slices] = np.load(unit.earlier.folder("score", each) / "picture.npy")
        overlay.save_with_legend(picture, overlay.COLOURS, unit.out / "overlay.png")
    values = [unit.earlier.value("score", each) for each in units]
    sweeps = [value["sweep"] for value in values if "sweep" in value]
    return {**totals(values), "sweep": total(sweeps).tolist()} if sweeps else totals(values)


def _report(unit: Unit) -> Json:
    options, rasters = detect.options_of(unit.spec), inputs.given_images(unit.spec)
    scored = [rasters[number] for number in detect.surveyed_images(unit.earlier)]
    values = {raster.name: unit.earlier.value("sum_up", index) for index, raster in enumerate(scored)}
    model, facts = options.loaded, _facts(unit.earlier)
    training, by_pixels, curve = model.about.training, model.target.is_scored_by_pixels(facts.form), None
    scores = Scores.of(**totals(list(values.values())))
    if options.threshold is not None:
        sweeps = (value["sweep"] for value in values.values() if "sweep" in value)
        curve = Curve.of(sweeps, options.threshold, by_pixels, scores.hits + scores.misses)
    report = Evaluated(
        **dict(scores),
        form=facts.form,
        ground=facts.ground,
        remarks=facts.remarks,
        by_pixels=by_pixels,
        curve=curve,
        images={name: Scores.of(**totals([value])) for name, value in values.items()},
        left_out=[raster.name for raster in rasters if raster.name not in values],
        trained_on=[raster.name for raster in scored if training and raster.signature in training.images],
        files=[],
    )
    left_out = {"files"} if curve else {"files", "curve"}
    (unit.out / SCORES_FILE).write_text(report.model_dump_json(indent=2, exclude=left_out), "utf-8")
    return report.model_dump(mode="json")


def deliver(spec: Json, results: Results) -> Evaluated:
    report, out = Evaluated.model_validate(results.value("report")), detect.options_of(spec).out
    if out is None:
        return report
    files = {SCORES_FILE: results.folder("report") / SCORES_FILE}
    for index, number in enumerate(detect.surveyed_images(results)):
        files[picture_name(inputs.given_image(spec, number))] = results.folder("sum_up", index) / "overlay.png"
    if found := area_file(results):
        files[AREA_FILE] = found
    ground = report.ground.model_copy(update={"file": out / AREA_FILE if found else None})
    return report.model_copy(update={"files": publish(out, files), "ground": ground})


def _name_tile(spec: Json, results: Results, index: int) -> str:
    number, tile = _tiles(results)[index]
    raster = inputs.given_image(spec, number)
    return f"{raster.name}, {_tiling(raster, _facts(results).sizes)[tile]}"


PLAN = (
    Stage(LABELS, "Reading labels", Work.PREPARE, _read_labels, deadline_s=6 * 3600),
    inputs.PREPARE,
    Stage(inputs.SURVEY, "Finding the labelled ground", Work.PREPARE, _survey, deadline_s=6 * 3600),
    replace(detect.GENERATE, run=_generate),
    detect.MEASURE,
    *detect.JOINING,
    replace(detect.STITCH, run=_stitch),
    Stage("score", "Comparing with labels", Work.SCORE, _score, lambda spec, done: len(_tiles(done)), _name_tile),
    Stage("sum_up", "Summing up", Work.SCORE, _sum_up, detect.count_images, detect.name_image),
    Stage("report", "Writing the report", Work.AGGREGATE, _report),
)
