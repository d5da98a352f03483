"""Partly labelled images: that whole sets are taken whole, and what half of santa-rosa's labels teach."""

import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely

from benchmarks.harness import MATERIAL, WORK, about, folder_of, header, measured, overflight, row
from overflight.api import training_job
from overflight.given import rasters_at
from overflight.imagery.ground import Shapes, moved, reproject
from overflight.imagery.raster import Raster
from overflight.plans import ground
from overflight.plans.labelled import area_file
from overflight.plans.loop import run_stages
from overflight.plans.plan import Json, Unit

_HALVED = "santa-rosa"
_DEGREES = "EPSG:4326"
_FOLDER = WORK / "partial"


def _decided(name: str, split: str, labels: Path | None = None) -> tuple[ground.Ground, Shapes, float]:
    """The ground that training would take, its polygons in degrees if that is not all, and the CPU-seconds to tell."""
    known, facts, spent = folder_of(name) / split, about(name), []
    *before, survey = ground.STAGES[:3]

    def timed(unit: Unit) -> Json:
        began, value = time.process_time(), survey.run(unit)
        spent.append(time.process_time() - began)
        return value

    given = known / "images", labels or known / "labels", facts["target"], "unused"
    spec = training_job(*given, resolution=facts["resolution_m"]).spec
    with run_stages((*before, replace(survey, run=timed)), spec) as results:
        return ground.ground_of(results), _read(file) if (file := area_file(results)) else shapely.empty(0), spent[0]


def _in_degrees(shapes: Shapes, crs: str | None) -> Shapes:
    return np.asarray(shapely.transform(shapes, lambda xy: reproject(xy, str(crs), _DEGREES)))


def _read(path: Path) -> Shapes:
    facts, _, wkb, _ = pyogrio.raw.read(path)
    return _in_degrees(shapely.from_wkb(wkb), facts["crs"])


def _write(shapes: Shapes | list[shapely.Geometry], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    pyogrio.raw.write(path, shapely.to_wkb(shapes), [], [], crs=_DEGREES, geometry_type="Unknown")
    return path


def _left_of(raster: Raster, share: float) -> shapely.Geometry:
    rows, cols = raster.shape
    return _in_degrees(moved(shapely.box(0, 0, cols * share, rows), raster.to_map), raster.crs).item()


def _halve(split: str) -> tuple[Path, Shapes]:
    """A folder with the roofs of the left halves, and with those halves. Then the other roofs."""
    known, folder = folder_of(_HALVED) / split, _FOLDER / split
    roofs, rasters = _read(known / "labels" / "buildings.geojson"), rasters_at(known / "images", None)
    middles, halves = shapely.centroid(roofs), [_left_of(raster, 0.5) for raster in rasters]
    wholes = [_left_of(raster, 1) for raster in rasters]
    is_removed = shapely.intersects(shapely.union_all(wholes) - shapely.union_all(halves), middles)
    kept = roofs[~is_removed]
    _write(kept, folder / "merged.geojson")
    _write(halves, folder / "halves.geojson")
    return folder, middles[is_removed]


def decisions(names: Sequence[str]) -> None:
    """No training. Where no image is found partly labelled, the model is the very one that `--complete` gives."""
    shutil.rmtree(_FOLDER, ignore_errors=True)
    header(
        "Set", "Labels", "Images found partly labelled", "Share taken", "Removed roofs taught as background", "CPU-s"
    )
    for name in names:
        for split in ("train", "test"):
            found, _, spent = _decided(name, split)
            row(f"`{name}`", f"all of {split}/", len(found.labelled.partly), found.labelled.share, "", f"{spent:.1f}")
    if _HALVED in names:
        folder, removed = _halve("train")
        found, taught, spent = _decided(_HALVED, "train", folder / "merged.geojson")
        wrong = shapely.intersects(shapely.union_all(taught), removed).sum() if len(taught) else len(removed)
        cells = len(found.labelled.partly), found.labelled.share, f"{wrong} of {len(removed)}", f"{spent:.1f}"
        row(f"`{_HALVED}`", "left halves", *cells)


def run(names: Sequence[str], *quicker: object) -> None:
    """Three trainings, and two more only if all the labels are not taken as complete."""
    decisions(names)
    if _HALVED not in names:
        return
    known, unseen, halved = folder_of(_HALVED) / "train", folder_of(_HALVED) / "test", _FOLDER / "train"
    ways: dict[str, tuple[object, ...]] = {
        "left halves alone, by `--area`": (known / "labels", "--area", halved / "halves.geojson"),
        "right halves' labels removed": (halved / "merged.geojson",),
        "the same, with `--complete`": (halved / "merged.geojson", "--complete"),
    }
    if _decided(_HALVED, "train")[0].labelled.partly:
        ways |= {"all labels": (known / "labels",), "all, with `--complete`": (known / "labels", "--complete")}
    print()
    header("Trained on", "Object F1", "Precision", "Recall", "Training, s")
    for number, (title, labels) in enumerate(ways.items()):
        model, out = _FOLDER / f"{number}.model", _FOLDER / str(number)
        trained = overflight(
            "train", known / "images", "--labels", *labels, "--target", "roofs", "--out", model, *quicker
        )
        overflight("detect", unseen / "images", "--model", model, "--out", out)
        score = measured(sys.executable, "-B", "-W", "ignore", MATERIAL / "bench" / "score.py", folder_of(_HALVED), out)
        row(title, *(float(score.result[name]) for name in ("score", "precision", "recall")), round(trained.wall_s))

    print()
    header("`evaluate` of the first, on test/ without its right halves' labels", "Object F1", "False alarms", "Share")
    halved, _ = _halve("test")
    scored = "evaluate", unseen / "images", "--model", _FOLDER / "0.model", "--labels", halved / "merged.geojson"
    for flags in ((), ("--area", halved / "halves.geojson"), ("--complete",)):
        scores = overflight(*scored, *flags).result
        row(f"`{flags[0]}`" if flags else "no flag", scores["f1"], scores["false_alarms"], scores["ground"]["share"])
