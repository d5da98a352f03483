"""Evaluation: detect as usual, then compare with the labels tile by tile and draw the verdicts."""

from pathlib import Path

import numpy as np
from affine import Affine

from overflight.evaluation import overlay
from overflight.evaluation.comparison import compare
from overflight.evaluation.tally import Scores, totals
from overflight.files import Data
from overflight.imagery.ground import moved
from overflight.imagery.pixels import read, read_valid
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Tile, Tiling, Window
from overflight.labels.area import tiles_in
from overflight.labels.sizes import Sizes
from overflight.labels.survey import Form
from overflight.labels.truth import read_truth
from overflight.labels.vectors import Layer
from overflight.outputs import publish
from overflight.plans import detect, inputs
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.tile_list import TileList

SCORES_FILE = "scores.json"


class Evaluated(Scores):
    """The scores of all images together, and more."""

    form: Form
    by_pixels: bool  # whether IoU is the score that counts, or F1
    images: dict[str, Scores]
    left_out: list[str]  # images that had no labels
    trained_on: list[str]  # images whose scores flatter the model
    files: list[Path]


class _Facts(Data):
    form: Form
    sizes: Sizes


def picture_name(raster: Raster) -> str:
    return f"{raster.stem}.overlay.png"


def _facts(results: Results) -> _Facts:
    return _Facts.model_validate(results.value(inputs.SURVEY)["labels"])


def _tiles(results: Results) -> TileList:
    return TileList(results.folder(inputs.SURVEY) / "scored.npy")


def _tiling(raster: Raster, sizes: Sizes) -> Tiling:
    """The halo holds the partners, and the partners' rivals, of the objects in the core."""
    return Tiling(raster.shape, 2048, int(np.clip(2 * sizes.large_m / raster.resolution_m, 32, 512)))


def _survey(unit: Unit) -> Json:
    options = detect.options_of(unit.spec)
    found = inputs.survey_labels(unit, options.area, options.loaded.target)
    rasters = {number: inputs.given_image(unit.spec, number) for number in found.images}
    areas = {number: labels.area for number, labels in found.images.items()}
    tiles = {n: tiles_in(areas[n], raster.grid(), _tiling(raster, found.sizes)) for n, raster in rasters.items()}
    TileList(unit.out / "scored.npy").save(tiles)
    facts = _Facts(form=found.form, sizes=found.sizes)
    return detect.lay_tiles(unit, areas) | {"labels": facts.model_dump(mode="json")}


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
    found = Layer(path=stitched / "objects.gpkg", name=target.name, crs=raster.crs).read(grid, tile.window)
    labels, valid = inputs.labelled(unit, number), read_valid(grid, tile.window)
    truth = read_truth(labels, grid, tile.window, valid, facts.form, facts.sizes.typical_m, target.is_round)
    corner = Affine.translation(tile.window.left, tile.window.top)
    comparison = compare(moved(found, ~corner), truth, tile.core.within(tile.window))
    if options.out and all((shown := _in_picture(raster, tile)).shape):
        picture = overlay.picture_grid(raster)
        to_picture = Affine.translation(-shown.left, -shown.top) @ ~picture.to_image @ corner
        by_pixels = target.is_scored_by_pixels(facts.form)
        np.save(unit.out / "picture.npy", overlay.draw(read(picture, shown).pixels, comparison, to_picture, by_pixels))
    return comparison.tallies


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
    return totals([unit.earlier.value("score", each) for each in units])


def _report(unit: Unit) -> Json:
    options, rasters = detect.options_of(unit.spec), inputs.given_images(unit.spec)
    scored = [rasters[number] for number in detect.surveyed_images(unit.earlier)]
    values = {raster.name: unit.earlier.value("sum_up", index) for index, raster in enumerate(scored)}
    model, form = options.loaded, _facts(unit.earlier).form
    training = model.about.training
    report = Evaluated(
        **dict(Scores.of(**totals(list(values.values())))),
        form=form,
        by_pixels=model.target.is_scored_by_pixels(form),
        images={name: Scores.of(**totals([value])) for name, value in values.items()},
        left_out=[raster.name for raster in rasters if raster.name not in values],
        trained_on=[raster.name for raster in scored if training and raster.signature in training.images],
        files=[],
    )
    (unit.out / SCORES_FILE).write_text(report.model_dump_json(indent=2, exclude={"files"}), "utf-8")
    return report.model_dump(mode="json")


def deliver(spec: Json, results: Results) -> Evaluated:
    report, out = Evaluated.model_validate(results.value("report")), detect.options_of(spec).out
    if out is None:
        return report
    files = {SCORES_FILE: results.folder("report") / SCORES_FILE}
    for index, number in enumerate(detect.surveyed_images(results)):
        files[picture_name(inputs.given_image(spec, number))] = results.folder("sum_up", index) / "overlay.png"
    return report.model_copy(update={"files": publish(out, files)})


def _name_tile(spec: Json, results: Results, index: int) -> str:
    number, tile = _tiles(results)[index]
    raster = inputs.given_image(spec, number)
    return f"{raster.name}, {_tiling(raster, _facts(results).sizes)[tile]}"


PLAN = (
    Stage(inputs.SURVEY, "Reading labels", Work.PREPARE, _survey, deadline_s=6 * 3600),
    *detect.STAGES,
    Stage("score", "Comparing with labels", Work.SCORE, _score, lambda spec, done: len(_tiles(done)), _name_tile),
    Stage("sum_up", "Summing up", Work.SCORE, _sum_up, detect.count_images, detect.name_image),
    Stage("report", "Writing the report", Work.AGGREGATE, _report),
)
