"""The stages that make the table: group each tile, and label its parallelograms by their overlap with the buildings."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import shapely

from overflight.errors import LabelError
from overflight.evaluation.roc import has_both
from overflight.files import File
from overflight.imagery.ground import centres
from overflight.labels.truth import counted
from overflight.learning.about import Policy
from overflight.learning.model import load_unchanged
from overflight.plans import inputs, train
from overflight.plans.nesting import Within, nested
from overflight.plans.plan import Json, Plan, Results, Stage, Unit, Work
from overflight.plans.tile_list import TileList
from overflight.roofs.features import roof_features
from overflight.roofs.truth import MATCH_IOU, matches
from overflight.studies.roofs import sources, table, tiles
from overflight.studies.roofs.sources import SPLITS, inputs_of
from overflight.targets import TARGETS


def _survey(unit: Unit) -> Json:
    found = inputs.survey_labels(unit, None, TARGETS["roofs"])
    inputs.keep_labelled(unit, found)
    every = {number: range(len(tiles.tiling_of(inputs.given_image(unit.spec, number)))) for number in found.images}
    TileList(unit.out / tiles.TILES_FILE).save(every)
    return {}


def _group(unit: Unit) -> Json:
    number, index = tiles.listed(unit.earlier)[unit.index]
    seen, layer = tiles.grouped(inputs.image(unit, number), index), inputs.labelled(unit, number).layer
    assert layer is not None
    core, corners = seen.tile.core.within(seen.tile.window), seen.grouping.parallelograms.corners
    buildings = layer.read(seen.grid, seen.tile.window)
    buildings = buildings[shapely.area(buildings) > 0]
    roofs, found = matches(corners + seen.origin, buildings, seen.grid.shape)
    is_counted = seen.tile.core.holds(centres(buildings).reshape(-1, 2))
    own = counted(corners.mean(axis=1), core, seen.patch.valid)
    columns = {
        "features": roof_features(seen.grouping),
        "is_roof": np.bincount(roofs, minlength=len(corners)) > 0,
        "corners": corners + seen.origin,
    }
    if model := unit.spec.get("model"):
        columns["pooled"] = seen.seen_by(load_unchanged(File.model_validate(model)))
    np.savez(unit.out / "columns.npz", allow_pickle=False, **{name: column[own] for name, column in columns.items()})
    counts = {
        "buildings": is_counted.sum(),
        "found": is_counted[np.unique(found)].sum(),
        "candidates": own.sum(),
        "roofs": columns["is_roof"][own].sum(),
    }
    raster = seen.grid.raster.model_dump(mode="json")
    return {"image": number, "raster": raster, "counts": {name: int(count) for name, count in counts.items()}}


def _join(unit: Unit) -> Json:
    images, parts = [], []
    for split in SPLITS:
        done, rasters = Within(unit.earlier, split), {}
        counts: dict[int, Counter[str]] = {}
        for index in range(done.count("group")):
            value = done.value("group", index)
            rasters[value["image"]] = value["raster"]
            counts.setdefault(value["image"], Counter()).update(value["counts"])
            parts.append(done.folder("group", index) / "columns.npz")
        images += [table.Image(raster=rasters[number], split=split, **own) for number, own in counts.items()]
    numbers = np.repeat(np.arange(len(images)), [image.candidates for image in images])
    joined, made = table.join_columns(unit.out, parts, images, image=numbers), table.Table(images, unit.out)
    for split in SPLITS:
        if not has_both(is_roof := made.is_roof[made.rows_in(split)]):
            raise LabelError(
                f"The grouping has {len(is_roof)} candidates in {split}/, and {is_roof.sum()} of them match a label at "
                f"IoU {MATCH_IOU}. A study needs both kinds. Are the labels those of roofs?"
            )
    return joined


def _with_model(split: str, spec: Json, results: Results) -> Json:
    model = train.assembled(Within(results, "network"), Policy.PER_OBJECT)
    return inputs_of(split, spec, results) | {"model": model.model_dump(mode="json")}


def _on_both(plan: Plan, spec_of: Callable[[str, Json, Results], Json]) -> Plan:
    return tuple(stage for split in SPLITS for stage in nested(split, plan, partial(spec_of, split)))


_READ = (*sources.STAGES, *_on_both((Stage(inputs.SURVEY, "Reading labels", Work.PREPARE, _survey),), inputs_of))
_GROUP = (
    inputs.PREPARE,
    Stage("group", "Grouping", Work.GENERATE, _group, lambda spec, done: len(tiles.listed(done)), tiles.name_tile),
)
_JOIN = Stage(table.STAGE, "Joining candidates", Work.AGGREGATE, _join)

STAGES = (*_READ, *_on_both(_GROUP, inputs_of), _JOIN)
# The table then has the column `pooled` too.
STAGES_WITH_NETWORK = (
    *_READ,
    *nested("network", train.PLAN, partial(inputs_of, "network")),
    *_on_both(_GROUP, _with_model),
    _JOIN,
)
