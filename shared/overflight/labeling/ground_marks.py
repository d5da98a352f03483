"""The ground under many marks, and how batches of outlines lie on it."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes

Rows = NDArray[np.intp]


class Overlaps(NamedTuple):
    """Pairs of a shape and a mark that meet."""

    shape: Rows
    mark: Rows
    iou: NDArray[np.float64]
    of_shape: NDArray[np.float64]  # the share of it that the two have in common
    of_mark: NDArray[np.float64]

    def claimed(self, count: int) -> NDArray[np.bool_]:
        """Which of the shapes lie mostly under the marks, or hold most of one."""
        holds_one = np.bincount(self.shape[self.of_mark > 0.5], minlength=count) > 0
        return np.asarray(holds_one | (np.bincount(self.shape, self.of_shape, count) > 0.5))


class MarkedGround:
    """The marks are never dissolved, or every outline would pay for the vertices of them all."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes, self._tree = shapes, shapely.STRtree(shapes)
        shapely.prepare(shapes)

    def meeting(self, shapes: Shapes) -> tuple[Rows, Rows]:
        """Pairs of a shape and a mark, in the order of the shapes."""
        shape, mark = self._tree.query(shapes)
        meets = shapely.intersects(self.shapes[mark], shapes[shape])
        return shape[meets], mark[meets]

    def meets(self, shapes: Shapes) -> NDArray[np.bool_]:
        return np.bincount(self.meeting(shapes)[0], minlength=len(shapes)) > 0

    def overlaps(self, shapes: Shapes) -> Overlaps:
        shape, mark = self.meeting(shapes)
        common = shapely.area(shapely.intersection(shapes[shape], self.shapes[mark]))
        own, marked = shapely.area(shapes[shape]), shapely.area(self.shapes[mark])
        return Overlaps(shape, mark, common / (own + marked - common), common / own, common / marked)

    def taken_from(self, shapes: Shapes, first_marks: Rows | None = None) -> Shapes:
        """What is left of each shape. With `first_marks`, each is spared by the marks before the one given."""
        shape, mark = self.meeting(shapes)
        if first_marks is not None:
            shape, mark = (each[mark >= first_marks[shape]] for each in (shape, mark))
        rest, covered = shapes.copy(), shape[shapely.covers(self.shapes[mark], shapes[shape])]
        rest[covered], is_cut = shapely.Polygon(), ~np.isin(shape, covered)
        rows, starts = np.unique(shape[is_cut], return_index=True)
        for row, over in zip(rows, np.split(self.shapes[mark[is_cut]], starts)[1:], strict=True):
            rest[row] = shapes[row].difference(over[0] if len(over) == 1 else shapely.union_all(over))
        return rest

    def share_of(self, shapes: Shapes) -> NDArray[np.float64]:
        return np.asarray(1 - shapely.area(self.taken_from(shapes)) / shapely.area(shapes))
