"""What the labels say of one window: yes, no or unknown for each pixel, and the objects."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.imagery.ground import Points, Shapes, moved
from overflight.imagery.raster import Grid
from overflight.imagery.tiles import Window, whole
from overflight.labels.area import inside
from overflight.labels.drawing import Ids, burn, discs, ellipses
from overflight.labels.forms import Form
from overflight.labels.survey import Labelled
from overflight.objects.tracing import trace


@dataclass(frozen=True)
class Truth:
    """Coordinates count from the window's corner."""

    form: Form
    shapes: Shapes  # as they were labelled; for masks, the connected regions
    ids: Ids  # shape i has the number i + 1
    known: NDArray[np.bool_]
    size_px: float  # of a typical object; a point is found by anything nearer than this


def read_truth(
    image: Labelled, grid: Grid, window: Window, valid: NDArray[np.bool_], form: Form, size_m: float, is_round: bool
) -> Truth:
    """`is_round` says that a box stands for the ellipse within it."""
    known, size_px = valid & inside(image.area, grid, window), size_m / grid.resolution_m
    if image.mask:
        yes, in_mask = image.mask.read(grid, window)
        shapes, ids = regions(yes & known)
        return Truth(form, shapes, ids, known & in_mask, size_px)
    assert image.layer is not None
    shapes = image.layer.read(grid, window)
    shapes, frame = moved(shapes, Affine.translation(-window.left, -window.top)), whole(window.shape)
    if form is Form.POINTS:
        ids = discs(shapes, size_px / 2, frame)
    else:
        ids = burn(ellipses(shapes) if form is Form.BOXES and is_round else shapes, frame)
    return Truth(form, shapes, ids, known, size_px)


def regions(mask: NDArray[np.bool_]) -> tuple[Shapes, Ids]:
    """The connected parts of a mask, as outlines and as numbered pixels."""
    count, ids, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    shapes = shapely.empty(count - 1)
    for number, (left, top, cols, rows, _) in enumerate(stats[1:].tolist(), 1):
        shapes[number - 1] = trace(ids[top : top + rows, left : left + cols] == number, top, left)
    return shapes, np.asarray(ids, np.int32)


def counted(middles: Points, core: Window, known: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """An object counts in the one core that holds its middle, unless the ground there is unknown."""
    inner = np.clip(middles, 0, np.array(known.shape[::-1]) - 0.5)
    cols, rows = inner.astype(np.intp).T
    return np.asarray(core.holds(inner) & known[rows, cols])
