"""The benchmark sets, and commands run as a user would run them, with their cost."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SETS = ("santa-rosa", "banepa", "accra", "canopy", "neon", "naip")
WORK = Path(__file__).parent / "work"
MATERIAL = Path(os.environ.get("OVERFLIGHT_TEST_DATA", Path(__file__).parents[2] / "shared"))


@dataclass(frozen=True)
class Run:
    result: Any
    wall_s: float
    cpu_s: float  # of the command and every process that it started
    peak_mb: float  # of the largest of them


def measured(*command: object) -> Run:
    """Run a command that prints JSON."""
    began = time.perf_counter()
    environment = os.environ | {"OVERFLIGHT_WORKSPACE": str(WORK / "workspace")}
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Run(
        json.loads(printed), time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def overflight(*arguments: object) -> Run:
    return measured(Path(sys.executable).with_name("overflight"), *arguments, "--workers", 2, "--json")


def folder_of(name: str) -> Path:
    if not (folder := MATERIAL / "data" / name).is_dir():
        raise SystemExit(f"{folder} is missing. Set OVERFLIGHT_TEST_DATA to the folder that holds data/ and bench/.")
    return folder


def about(name: str) -> Any:
    return json.loads((folder_of(name) / "set.json").read_text())


def train(name: str) -> Run:
    """With default settings. The resolution counts only for the sets that have no georeferencing."""
    known, facts = folder_of(name) / "train", about(name)
    options = "--target", facts["target"], "--resolution", facts["resolution_m"], "--out", WORK / f"{name}.model"
    return overflight("train", known / "images", "--labels", known / "labels", *options)


def detect(name: str, images: Path, out: Path, *options: object) -> Run:
    """With the set's model, which is trained first if no earlier table has done so."""
    if not (model := WORK / f"{name}.model").exists():
        train(name)
    return overflight(
        "detect", images, "--model", model, "--out", out, "--resolution", about(name)["resolution_m"], *options
    )


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))
