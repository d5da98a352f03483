"""COCO: polygons, run-length masks and boxes, for any number of images."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.labels import limits
from overflight.labels.batches import Batch, texts, turned
from overflight.labels.cleaning import mend
from overflight.labels.intake import Intake
from overflight.labels.reading import PIXELS
from overflight.objects.tracing import trace

_FIRST_LIST = re.compile(rb'"(images|annotations|categories|features|coordinates|arcs)"\s*:\s*\[')


def is_coco(path: Path) -> bool:
    """GeoJSON has the same ending, and may be too large to parse just to find out."""
    with path.open("rb") as file:
        found = _FIRST_LIST.search(file.read(2**20))
    return found is not None and found[1] in (b"images", b"annotations", b"categories")


def read_coco(path: Path, intake: Intake) -> Iterator[Batch]:
    try:
        yield from _batches(json.loads(limits.whole_file(path).read_bytes()), path, intake)
    except KeyError as cause:
        raise LabelError(
            f"{path} is not COCO: it lacks {str(cause)[:60]}, or names an id that it does not list."
        ) from cause
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as cause:
        raise LabelError(f"{path} cannot be read as COCO: {str(cause)[:200]}.") from cause


def _batches(coco: Any, path: Path, intake: Intake) -> Iterator[Batch]:
    limits.refuse_past(limits.MOST_SHAPES, len(coco["annotations"]), "shapes", path)
    images = {str(image["id"]): image for image in coco["images"]}
    if len(images) < len(coco["images"]):
        raise ValueError("two images have one id")
    categories = {str(each["id"]): each for each in coco.get("categories", ())}
    by_image = defaultdict(list)
    for annotation in coco["annotations"]:
        by_image[images[str(annotation["image_id"])]["file_name"]].append(annotation)
    # Some tools set the flag on everything that they store as runs.
    are_crowds_real = not all(_is_crowd(each) for each in coco["annotations"])
    named = {image["file_name"]: image for image in images.values()}
    for name, number in intake.images_among(named, path).items():
        intake.refuse_other_size(
            number, float(named[name].get("height") or 0), float(named[name].get("width") or 0), path
        )
        own = by_image[name]
        ids = [str(each.get("category_id", "")) for each in own]
        columns = {
            "class": texts(categories.get(each, {}).get("name", each) for each in ids),
            "supercategory": texts(categories.get(each, {}).get("supercategory") for each in ids),
            "category_id": texts(ids),
        }
        shapes = np.array([_shape(each, number, path, intake) for each in own], object)
        is_box = np.array([not _outline_of(each) for each in own], bool)
        is_crowd = np.array([are_crowds_real and _is_crowd(each) for each in own], bool)
        yield Batch(shapes, columns, PIXELS, number, is_box, is_crowd)


def _is_crowd(annotation: Any) -> bool:
    return annotation.get("iscrowd") in (1, "1")


def _outline_of(annotation: Any) -> Any:
    """Runs, or a list of rings. A box alone has none, or an empty ring."""
    outline = annotation.get("segmentation") or []
    if isinstance(outline, dict):
        return outline
    return [ring for ring in outline if ring] if outline and isinstance(outline[0], list) else outline and [outline]


def _shape(annotation: Any, image: int, path: Path, intake: Intake) -> shapely.Geometry | None:
    outline = _outline_of(annotation)
    if isinstance(outline, dict):
        rows, cols = intake.rasters[image].file_shape
        intake.refuse_other_size(image, float(outline["size"][0]), float(outline["size"][1]), path)
        return _traced(_runs(outline["counts"]), rows, cols, path)
    if outline:
        rings = [np.array(ring, np.float64).reshape(-1, 2) for ring in outline]
        parts = [shapely.Polygon(ring) for ring in rings if len(ring) > 2 and np.isfinite(ring).all()]
        if len(parts) < 2:
            return next(iter(parts), None)
        return shapely.union_all(mend(np.array(parts), path.name, intake.remarks))
    if not annotation.get("bbox"):
        return None
    left, top, width, height = map(float, annotation["bbox"])
    if width == height == 0 and annotation.get("keypoints"):
        return shapely.Point(left, top)
    attributes = annotation.get("attributes")
    rotation = attributes.get("rotation") if isinstance(attributes, dict) else None
    return turned(shapely.box(left, top, left + width, top + height), float(rotation or 0))


def _runs(counts: Any) -> NDArray[np.int64]:
    """The lengths of background and of object in turn, down each column.

    As text, a number is groups of five bits, lowest first, with a sixth that says more follow. It has a sign, and from
    the fourth on it is the difference from the run before last.
    """
    if not isinstance(counts, str):
        return np.array(counts, np.int64).reshape(-1)
    runs: list[int] = []
    value = shift = 0
    for group in (ord(letter) - 48 for letter in counts):
        if not 0 <= group < 64 or shift > 50:
            raise ValueError("the counts of a mask are damaged")
        value, shift = value | (group & 31) << shift, shift + 5
        if not group & 32:
            runs.append(value - (1 << shift if group & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return np.array(runs, np.int64)


def _traced(runs: NDArray[np.int64], rows: int, cols: int, path: Path) -> shapely.Geometry | None:
    """Only the box around the object is drawn, since an image may hold thousands."""
    if ((runs < 0) | (runs > rows * cols)).any() or runs.sum() != rows * cols:
        raise ValueError(f"the counts of a mask do not add up to its {cols} x {rows} pixels")
    ends, lengths = np.cumsum(runs)[1::2], runs[1::2]
    ends, lengths = ends[lengths > 0], lengths[lengths > 0]
    if not len(ends):
        return None
    (first_cols, tops), (last_cols, bottoms) = np.divmod(ends - lengths, rows), np.divmod(ends - 1, rows)
    top, bottom = (int(tops.min()), int(bottoms.max()) + 1) if (first_cols == last_cols).all() else (0, rows)
    left, width, height = int(first_cols[0]), int(last_cols[-1] - first_cols[0]) + 1, bottom - top
    limits.refuse_past(limits.MOST_ENCODED_PX, width * height, "pixels in the box of one mask", path)
    starts = (first_cols - left) * height + tops - top
    turns = np.diff(np.stack([starts, starts + lengths], axis=1).ravel(), prepend=0, append=width * height)
    return trace(np.repeat(np.arange(len(turns)) % 2 == 1, turns).reshape(width, height).T, top, left)
