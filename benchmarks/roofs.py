"""The grouping by itself, `detect` with no model, and heights: on rendered towns, and on the sets' test/."""

import sys
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pyogrio.raw
import shapely

from benchmarks.harness import MATERIAL, WORK, folder_of, header, measured, overflight, row
from overflight.imagery.ground import Shapes
from overflight.imagery.pixels import Patch, read
from overflight.imagery.raster import find_images
from overflight.imagery.tiles import whole
from overflight.labels.sources import find_labels
from overflight.labels.survey import survey
from overflight.roofs.evidence import evidence
from overflight.roofs.grouping import group
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.roofs.truth import matches
from overflight.scenes import NADIR, Viewpoint, render_town

_HOURS = (9, 10, 12, 13, 14, 15)


def _towns(name: str, seeds: range, is_oblique: bool) -> Path:
    """Seeds from 1000 up were used for tuning, and these were not."""
    folder = WORK / name
    for seed, hour in zip(seeds, _HOURS, strict=False):
        if not (folder / f"{seed}.tif").exists():
            view = Viewpoint(25, 60 * seed % 360) if is_oblique else NADIR
            scene = render_town(seed, 1024, 0.3, datetime(2024, 8, 20, hour, tzinfo=UTC), view)
            scene.save(folder / f"{seed}.tif", folder / f"{seed}.gpkg")
    return folder


def _labelled(images: Path, labels: Path) -> Iterator[tuple[Patch, float, Shapes]]:
    rasters, scratch = find_images([images]), WORK / f"labels-{time.time_ns()}"
    scratch.mkdir(parents=True)
    for number, labelled in survey(rasters, find_labels(labels, rasters), None, True, scratch).images.items():
        grid = rasters[number].grid(WORKING_RESOLUTION_M)
        assert labelled.layer is not None
        yield read(grid, whole(grid.shape)), grid.resolution_m, labelled.layer.read(grid, whole(grid.shape))


def _grouped(patch: Patch, resolution_m: float) -> tuple[np.ndarray, float]:
    began = time.process_time()
    grouping = group(patch.pixels, patch.valid, resolution_m, patch.angles)
    evidence(grouping, grouping.parallelograms.corners)
    return grouping.parallelograms.corners, time.process_time() - began


def grouping(names: Sequence[str]) -> None:
    cv2.setNumThreads(1)
    places = {"towns, nadir": (_towns("nadir", range(11, 17), False),) * 2}
    places["towns, 25° off nadir"] = (_towns("oblique", range(21, 27), True),) * 2
    for name in (name for name in ("santa-rosa", "banepa") if name in names):
        places[f"`{name}`"] = folder_of(name) / "test" / "images", folder_of(name) / "test" / "labels"
    header(
        "Images", "Buildings", "With a candidate", "Candidates a building", "Megapixels a CPU-second", "F1, no model"
    )
    for name, (images, labels) in places.items():
        scenes, totals = list(_labelled(images, labels)), np.zeros(5)
        _grouped(*scenes[0][:2])  # loads the compiled loops
        for patch, resolution_m, truth in scenes:
            corners, spent_s = _grouped(patch, resolution_m)
            found = np.unique(matches(corners, truth, patch.valid.shape)[1])
            totals += len(truth), len(found), len(corners), patch.valid.size / 1e6, spent_s
        buildings, found, candidates, megapixels, spent_s = totals
        if images == labels:
            f1 = overflight("evaluate", images, "--labels", labels, "--target", "roofs").result["f1"]
        else:
            out, scorer = WORK / f"no-model-{images.parts[-3]}", MATERIAL / "bench" / "score.py"
            overflight("detect", images, "--target", "roofs", "--out", out)
            f1 = measured(sys.executable, "-B", "-W", "ignore", scorer, images.parents[1], out).result["score"]
        rates = f"{candidates / buildings:.1f}", f"{megapixels / spent_s:.2f}"
        row(name, f"{buildings:,.0f}", found / buildings, *rates, f1)

    print()
    header("Copies of one town", "Megapixels", "CPU-seconds a megapixel")
    patch, resolution_m, _ = next(_labelled(*places["towns, nadir"]))
    for across in (1, 2, 4):
        tiled = Patch(
            np.tile(patch.pixels, (across, across, 1)), np.tile(patch.valid, (across, across)), None, patch.angles
        )
        megapixels = tiled.valid.size / 1e6
        row(across**2, f"{megapixels:.1f}", f"{_grouped(tiled, resolution_m)[1] / megapixels:.2f}")


def heights(names: Sequence[str]) -> None:
    """Through `train` and `detect`, so the outlines are the network's. Roofs count if they match at IoU 0.5."""
    header("View", "Roofs", "Found", "Of those, with a height", "Median error", "90th percentile", "Within 2 sd")
    taught, model = _towns("taught", range(31, 33), False), WORK / "towns.model"
    _towns("taught", range(33, 35), True)
    overflight("train", taught, "--labels", taught, "--target", "roofs", "--steps", 1200, "--out", model)
    for name, seeds in (("nadir", range(11, 17)), ("oblique", range(21, 27))):
        folder, out, pairs, roofs = _towns(name, seeds, name == "oblique"), WORK / f"heights-{name}", [], 0
        overflight("detect", folder, "--model", model, "--out", out)
        for seed in seeds:
            _, _, true_wkb, (true_m,) = pyogrio.raw.read(folder / f"{seed}.gpkg", columns=["height_m"])
            _, _, wkb, (told_m, sd_m) = pyogrio.raw.read(out / f"{seed}.gpkg", columns=["height_m", "height_sd_m"])
            true, found = shapely.from_wkb(true_wkb), shapely.from_wkb(wkb)
            t, f = shapely.STRtree(found).query(true)
            match = (
                shapely.area(shapely.intersection(true[t], found[f]))
                > shapely.area(shapely.union(true[t], found[f])) / 2
            )
            pairs.append(np.column_stack([true_m[t], told_m[f], sd_m[f]])[match])
            roofs += len(true)
        matched = np.concatenate(pairs)
        true_m, told_m, sd_m = matched[np.isfinite(matched[:, 1])].T
        errors = np.quantile(abs(told_m / true_m - 1), [0.5, 0.9])
        shares = len(matched) / roofs, len(true_m) / len(matched), *errors, np.mean(abs(told_m - true_m) <= 2 * sd_m)
        row(name, roofs, *(f"{share:.1%}" for share in shares))
