"""Pascal VOC: boxes in an image's pixels."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely

from overflight.errors import LabelError
from overflight.imagery.ground import Shapes
from overflight.imagery.raster import Raster


def read_boxes(path: Path, raster: Raster) -> Shapes:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as cause:
        raise LabelError(f"{path} is not well-formed XML: {cause}.") from cause
    if root.tag != "annotation":
        raise LabelError(f"{path} is not Pascal VOC: its root is <{root.tag}>, not <annotation>.")

    def number(element: ElementTree.Element, tag: str, default: str = "") -> float:
        text = (element.findtext(tag) or default).strip()
        try:
            if math.isfinite(value := float(text)):
                return value
        except ValueError:
            pass
        raise LabelError(f"{path} has {text!r} in <{tag}>, where a number belongs.")

    size = number(root, "size/height", "0"), number(root, "size/width", "0")
    if all(size) and size != raster.shape:  # some tools write zeros
        raise LabelError(
            f"{path} was drawn on an image of {size[1]:g} x {size[0]:g} pixels, "
            f"but {raster.name} has {raster.shape[1]} x {raster.shape[0]}."
        )
    corners = [[number(box, tag) for tag in ("xmin", "ymin", "xmax", "ymax")] for box in root.iterfind("object/bndbox")]
    return np.asarray(shapely.box(*np.reshape(corners, (-1, 4)).T))
