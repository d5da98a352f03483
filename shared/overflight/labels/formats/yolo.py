"""YOLO: a line for each box or outline, in shares of the image's width and height."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
import yaml

from overflight.errors import LabelError
from overflight.labels import limits
from overflight.labels.batches import Batch, texts
from overflight.labels.intake import Intake
from overflight.labels.reading import PIXELS

# Beside the labels or up to two folders above them, in the order in which they are looked for.
NAME_FILES = ("classes.txt", "data.yaml", "dataset.yaml", "data.yml", "dataset.yml", "obj.names", "classes.names")
_MOST_NAME_BYTES = 2**18
_FARTHEST = 1  # past the edge, in the image's widths


def read_yolo(path: Path, intake: Intake) -> Iterator[Batch]:
    sides = np.array(intake.only_image(path).file_shape[::-1])
    ids, shapes, is_box = [], [], []
    for number, line in enumerate(limits.whole_file(path).read_text("utf-8-sig", "replace").splitlines(), 1):
        if cells := _cells(line):
            label, values = _numbers(cells, f"{path}, line {number}")
            xy = values[: len(values) // 2 * 2].reshape(-1, 2) * sides  # a last odd one is a model's confidence
            ids.append(label)
            is_box.append(len(xy) == 2)
            shapes.append(shapely.box(*xy[0] - xy[1] / 2, *xy[0] + xy[1] / 2) if is_box[-1] else shapely.Polygon(xy))
    names = texts(intake.class_names.get(each, each) for each in ids)
    yield Batch(
        np.array(shapes, object), {"class": names, "class_id": texts(ids)}, PIXELS, is_box=np.array(is_box, bool)
    )


def _cells(line: str) -> list[str]:
    """Commas part the numbers where nothing else does, or where points mark the decimals."""
    line = line.partition("#")[0].replace(";", " ").replace('"', "")
    return line.replace(",", " " if "." in line or len(line.split()) < 2 else ".").split()


def _numbers(cells: list[str], where: str) -> tuple[str, np.ndarray]:
    try:
        values = np.array(cells[1:], np.float64)
    except ValueError:
        values = np.empty(0)
    if len(values) < 4 or not np.isfinite(values).all():
        raise LabelError(f"{where}: {' '.join(cells)[:60]!r} is not YOLO, which is a class and four or more numbers.")
    if (np.abs(values - 0.5) > 0.5 + _FARTHEST).any():
        raise LabelError(f"{where}: YOLO counts in shares of the image, from 0 to 1, not in {np.abs(values).max():g}.")
    return re.sub(r"^(\d+)\.0*$", r"\1", cells[0]), values


def read_class_names(path: Path) -> dict[str, str]:
    """By id."""
    limits.refuse_past(_MOST_NAME_BYTES, path.stat().st_size, "bytes", path)
    text = path.read_text("utf-8-sig", "replace")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {str(number): name for number, name in enumerate(filter(None, map(str.strip, text.splitlines())))}
    try:
        names = yaml.load(text, yaml.BaseLoader)["names"]  # which makes only text, lists and mappings
    except (yaml.YAMLError, RecursionError) as cause:
        raise LabelError(f"{path} is not valid YAML: {' '.join(str(cause).split())[:160]}") from cause
    except (TypeError, KeyError):
        names = None
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else ())
    if not pairs or not all(isinstance(name, str) for _, name in pairs):
        raise LabelError(f"{path} must give YOLO's classes as `names`, in a list or by their ids.")
    return {str(number): name for number, name in pairs}
