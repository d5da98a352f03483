"""Pascal VOC: boxes in an image's pixels."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from overflight.errors import LabelError
from overflight.labels import limits
from overflight.labels.batches import Batch, boxes, texts, turned
from overflight.labels.intake import Intake
from overflight.labels.reading import PIXELS

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(path: Path, intake: Intake) -> Iterator[Batch]:
    intake.only_image(path)
    try:
        root = ElementTree.parse(limits.whole_file(path)).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as cause:
        raise LabelError(f"{path} is not well-formed XML: {cause}.") from cause
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()  # without any namespace
    if root.tag != "annotation":
        advice = " From CVAT, export as COCO." * (root.tag == "annotations")
        raise LabelError(f"{path} is not Pascal VOC: its root is <{root.tag[:40]}>, not <annotation>.{advice}")

    def number(element: ElementTree.Element, tag: str, default: str = "") -> float:
        text = (element.findtext(tag) or "").strip() or default
        try:
            if math.isfinite(value := float(text.replace(",", "."))):
                return value
        except ValueError:
            pass
        raise LabelError(f"{path} has {text[:40]!r} in <{tag.rpartition('/')[2]}>, where a number belongs.")

    intake.refuse_other_size(0, number(root, "size/height", "0"), number(root, "size/width", "0"), path)
    things = [thing for thing in root.iterfind("object") if len(thing)]
    if any(thing.find("bndbox") is None for thing in things):
        raise LabelError(f"{path} has an <object> with no <bndbox>. Save rotated boxes and outlines as COCO or YOLO.")
    pairs = [(thing, box) for thing in things for box in thing.iterfind("bndbox")]
    shapes = boxes([[number(box, side) for side in _SIDES] for _, box in pairs])
    for row, (thing, _) in enumerate(pairs):
        shapes[row] = turned(shapes[row], number(thing, "attributes/attribute[name='rotation']/value", "0"))
    yield Batch(shapes, {"class": texts(thing.findtext("name") for thing, _ in pairs)}, PIXELS, is_box=True)
