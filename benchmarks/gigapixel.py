"""The whole of `detect` on 100 megapixels and on a gigapixel, in every format that suits all targets.

`python -m benchmarks.gigapixel 3000 6000` tries it on images of these sides.
"""

import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from affine import Affine

from benchmarks.harness import WORK, Run, header, measured, overflight, row, train
from benchmarks.mosaic import SIDE_PX, mosaic, repeated

_FORMATS = "gpkg,geojson,shp,parquet,fgb,coco,csv,probability"
_PATTERN_PX, _GLADE_STEP_PX = 512, 64
_PROFILE = {
    "driver": "GTiff",
    "dtype": "uint8",
    "crs": "EPSG:32633",
    "transform": Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000),
    "tiled": True,
}
# The command, which leaves word of its own peak: that of all its processes is always a worker's.
_COMMAND = """
import atexit, pathlib, sys
from overflight_dashboard.cli import main
note = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: note.write_text(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def _woods() -> np.ndarray:
    """True but for a glade in every square of 64 pixels."""
    rng, glades = np.random.default_rng(0), np.zeros((_PATTERN_PX, _PATTERN_PX), np.uint8)
    for square in np.ndindex(*[_PATTERN_PX // _GLADE_STEP_PX] * 2):
        middle = (np.array(square) + 0.5) * _GLADE_STEP_PX + rng.uniform(-8, 8, 2)
        cv2.ellipse(glades, (tuple(middle), tuple(rng.uniform(12, 40, 2)), rng.uniform(0, 180)), 1, cv2.FILLED)
    return glades == 0


def forest(side_px: int) -> Path:
    """One region of cover from edge to edge, with 244 holes a megapixel."""
    if (path := WORK / f"forest-{side_px}.tif").exists():
        return path
    colours = np.where(_woods()[..., None], (50, 100, 55), (190, 170, 130))
    pixels = (colours + np.random.default_rng(0).normal(0, 4, colours.shape)).astype(np.uint8).transpose(2, 0, 1)
    return repeated([pixels], side_px, _PROFILE | {"count": 3, "compress": "jpeg", "photometric": "ycbcr"}, path)


def _forest_model() -> Path:
    """By colour alone. It is quicker than a network, so stitching and writing weigh more than they usually do."""
    if not (model := WORK / "forest.model").exists():
        labels = repeated([_woods()[None].view(np.uint8)], _PATTERN_PX, _PROFILE | {"count": 1}, WORK / "woods.tif")
        options = "--target", "cover", "--operators", "match_colours,threshold,components", "--out", model
        overflight("train", forest(_PATTERN_PX), "--labels", labels, *options)
    return model


def _detect(image: Path, model: Path) -> tuple[Run, float]:
    """With the peak memory of the command's own process, in MB."""
    out, note = WORK / "gigapixel", WORK / "status.txt"
    options = "--model", model, "--out", out, "--format", _FORMATS, "--workers", 2, "--json"
    run = measured(sys.executable, "-c", _COMMAND, note, "detect", image, *options)
    shutil.rmtree(out)
    return run, int(note.read_text().split("VmHWM:")[1].split()[0]) / 1024


def run(names: Sequence[str], sides_px: Sequence[int] = (SIDE_PX, 31_623)) -> None:
    if not (roofs := WORK / "santa-rosa.model").exists():
        train("santa-rosa")
    with ProcessPoolExecutor(2) as builders:  # a command's peak starts at that of the process that runs it
        towns, forests = builders.map(mosaic, sides_px), builders.map(forest, sides_px)
        cases = {"roofs": (roofs, list(towns)), "cover": (_forest_model(), list(forests))}
    header("Target", "Megapixels", "Objects", "Wall, s", "CPU, s", "Largest process, MB", "The command, MB")
    for target, (model, images) in cases.items():
        _detect(forest(_PATTERN_PX), model)  # so that no compiling counts towards the smaller image
        costs = []
        for side_px, image in zip(sides_px, images, strict=True):
            each, command_mb = _detect(image, model)
            costs.append([each.wall_s, each.cpu_s, each.peak_mb, command_mb])
            objects = each.result["images"][0]["objects"]
            row(f"`{target}`", f"{side_px**2 / 1e6:,.0f}", f"{objects:,}", *(f"{cost:.1f}" for cost in costs[-1]))
        row(
            f"`{target}`, ratio",
            f"{(sides_px[1] / sides_px[0]) ** 2:.1f}",
            "",
            *(f"{r:.2f}" for r in np.divide(*costs[::-1])),
        )


if __name__ == "__main__":
    run([], [int(side) for side in sys.argv[1:]] or (SIDE_PX, 31_623))
