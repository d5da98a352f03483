"""The objects of one or more hypotheses, held as columns."""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes
from overflight.labels.drawing import Ids

Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Candidates:
    """Candidate i has the pixels `pixels[starts[i] : starts[i + 1]]`, as flat indexes into its window."""

    starts: Indexes
    pixels: NDArray[np.int32]
    boxes: Indexes  # least x, least y, greatest x, greatest y, at pixel corners
    centroids: NDArray[np.float64]  # x, y
    path: Indexes  # which of the model's paths made it

    @classmethod
    def of(cls, ids: Ids, count: int, path: int = 0) -> Self:
        starts, pixels, boxes, centroids = _gather(ids, count)
        return cls(starts, pixels, boxes, centroids, np.full(len(boxes), path))

    @classmethod
    def of_quadrilaterals(
        cls, corners: NDArray[np.float64], members: Indexes, valid: NDArray[np.bool_]
    ) -> tuple[Self, Indexes]:
        """The union of each row of `members`, which are convex, and the rows that cover any valid pixel."""
        starts, pixels, boxes, centroids = _fill(np.ascontiguousarray(corners, np.float64), members, valid)
        kept = np.flatnonzero(np.diff(starts))
        return cls(np.append(starts[kept], len(pixels)), pixels, boxes[kept], centroids[kept], 0 * kept), kept

    @classmethod
    def of_outlines(cls, outlines: Shapes, valid: NDArray[np.bool_]) -> tuple[Self, Indexes]:
        """Any polygons, which may overlap, and the rows that cover any valid pixel."""
        polygons, of_polygon = shapely.get_parts(outlines, return_index=True)
        rings, of_ring = shapely.get_rings(polygons, return_index=True)
        corners, ring = shapely.get_coordinates(rings, return_index=True)
        first = np.flatnonzero(ring[1:] == ring[:-1])
        ends = np.searchsorted(of_polygon[of_ring[ring[first]]], np.arange(len(outlines) + 1))
        starts, pixels = _scan(np.hstack([corners[first], corners[first + 1]]), ends, valid)
        kept = np.flatnonzero(np.diff(starts))
        starts, xy = np.append(starts[kept], len(pixels)), np.column_stack(np.divmod(pixels, valid.shape[1])[::-1])
        low, high, sums = (how.reduceat(xy, starts[:-1], dtype=np.int64) for how in (np.minimum, np.maximum, np.add))
        return cls(starts, pixels, np.hstack([low, high + 1]), sums / np.diff(starts)[:, None] + 0.5, 0 * kept), kept

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        return cls(
            np.concatenate([[0], *(part.areas_px for part in parts)]).cumsum(),
            np.concatenate([part.pixels for part in parts]),
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.centroids for part in parts]),
            np.concatenate([part.path for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def areas_px(self) -> Indexes:
        return np.diff(self.starts)

    @property
    def extents_px(self) -> Indexes:
        return np.asarray((self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1))

    @property
    def centres(self) -> NDArray[np.float64]:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    def means(self, plane: NDArray[np.uint8] | NDArray[np.bool_]) -> NDArray[np.float64]:
        sums = np.add.reduceat(plane.ravel()[self.pixels], self.starts[:-1], dtype=np.int64)
        return np.asarray(sums / self.areas_px)

    def overlaps(self, ids: Ids, count: int) -> tuple[Indexes, Indexes, Indexes]:
        """Each candidate and number that share pixels, and how many."""
        candidate, number, common_px = _overlaps(self.starts, self.pixels, ids.ravel(), count).T
        return candidate, number, common_px


@numba.njit(cache=True, nogil=True)
def _gather(ids: Ids, count: int) -> tuple[Indexes, NDArray[np.int32], Indexes, NDArray[np.float64]]:
    """A counting sort of the pixels by number, which leaves out unused numbers."""
    rows, cols = ids.shape
    areas = np.zeros(count + 1, np.int64)
    for value in ids.flat:
        if value:
            areas[value] += 1
    cursor = np.cumsum(areas) - areas
    pixels = np.empty(areas.sum(), np.int32)
    boxes, sums = np.zeros((count + 1, 4), np.int64), np.zeros((count + 1, 2))
    boxes[:, :2] = rows + cols
    for row in range(rows):
        for col in range(cols):
            number = ids[row, col]
            if number:
                pixels[cursor[number]] = row * cols + col
                cursor[number] += 1
                sums[number, 0] += col + 0.5
                sums[number, 1] += row + 0.5
                boxes[number, 0], boxes[number, 1] = min(boxes[number, 0], col), min(boxes[number, 1], row)
                boxes[number, 2], boxes[number, 3] = max(boxes[number, 2], col + 1), row + 1
    starts, used = np.zeros(count + 1, np.int64), 0
    for slot in range(1, count + 1):
        if areas[slot]:
            for side in range(4):
                boxes[used, side] = boxes[slot, side]
            sums[used, 0], sums[used, 1] = sums[slot, 0] / areas[slot], sums[slot, 1] / areas[slot]
            used += 1
            starts[used] = cursor[slot]
    return starts[: used + 1], pixels, boxes[:used], sums[:used]


@numba.njit(cache=True, nogil=True)
def _overlaps(starts: Indexes, pixels: NDArray[np.int32], ids: NDArray[np.int32], count: int) -> Indexes:
    common = np.zeros(count + 1, np.int64)
    found, total = np.empty((len(pixels), 3), np.int64), 0  # pages that stay untouched cost nothing
    for candidate in range(len(starts) - 1):
        first = total
        for pixel in pixels[starts[candidate] : starts[candidate + 1]]:
            number = ids[pixel]
            if number:
                if not common[number]:
                    found[total, 0], found[total, 1] = candidate, number
                    total += 1
                common[number] += 1
        for pair in range(first, total):
            found[pair, 2] = common[found[pair, 1]]
            common[found[pair, 1]] = 0
    return found[:total].copy()


@numba.njit(cache=True, nogil=True)
def _fill(
    corners: NDArray[np.float64], members: Indexes, valid: NDArray[np.bool_]
) -> tuple[Indexes, NDArray[np.int32], Indexes, NDArray[np.float64]]:
    """Scan conversion: a candidate has the pixels whose centres lie in any of its members, in order."""
    rows, cols = valid.shape
    pixels, starts = np.empty(1 << 16, np.int32), np.zeros(len(members) + 1, np.int64)
    boxes, sums = np.zeros((len(members), 4), np.int64), np.zeros((len(members), 2))
    spans, used = np.empty((members.shape[1], 2)), 0
    for candidate in range(len(members)):
        own = corners[members[candidate][members[candidate] >= 0]]
        box = boxes[candidate]
        box[0], box[1] = cols, rows
        for row in range(max(int(own[:, :, 1].min()), 0), min(int(own[:, :, 1].max()) + 1, rows)):
            if used + cols > len(pixels):
                pixels = np.concatenate((pixels, np.empty(len(pixels) + cols, np.int32)))
            first, last = float(cols), 0.0
            for member in range(len(own)):
                spans[member, 0], spans[member, 1] = cols, 0
                for side in range(4):
                    x0, y0, x1, y1 = (
                        own[member, side - 1, 0],
                        own[member, side - 1, 1],
                        own[member, side, 0],
                        own[member, side, 1],
                    )
                    if (y0 <= row + 0.5) != (y1 <= row + 0.5):
                        x = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0)
                        spans[member, 0], spans[member, 1] = min(spans[member, 0], x), max(spans[member, 1], x)
                first, last = min(first, spans[member, 0]), max(last, spans[member, 1])
            for col in range(max(int(first), 0), min(int(last) + 1, cols)):
                inside = False
                for each in range(len(own)):
                    inside |= spans[each, 0] <= col + 0.5 < spans[each, 1]
                if inside and valid[row, col]:
                    pixels[used] = row * cols + col
                    used += 1
                    sums[candidate, 0] += col + 0.5
                    sums[candidate, 1] += row + 0.5
                    box[0], box[1], box[2], box[3] = min(box[0], col), min(box[1], row), max(box[2], col + 1), row + 1
        starts[candidate + 1] = used
        sums[candidate] /= max(used - starts[candidate], 1)
    return starts, pixels[:used], boxes, sums


@numba.njit(cache=True, nogil=True)
def _scan(sides: NDArray[np.float64], ends: Indexes, valid: NDArray[np.bool_]) -> tuple[Indexes, NDArray[np.int32]]:
    """Scan conversion by the even-odd rule. Each side is x0, y0, x1, y1."""
    rows, cols = valid.shape
    pixels, starts, used = np.empty(1 << 16, np.int32), np.zeros(len(ends), np.int64), 0
    for candidate in range(len(ends) - 1):
        own = sides[ends[candidate] : ends[candidate + 1]]
        top, bottom = (int(own[:, 1].min()), int(own[:, 1].max()) + 1) if len(own) else (0, 0)
        crossings = np.empty(len(own), np.int64)
        for row in range(max(top, 0), min(bottom, rows)):
            if used + cols > len(pixels):
                pixels = np.concatenate((pixels, np.empty(len(pixels) + cols, np.int32)))
            count = 0
            for side in range(len(own)):
                x0, y0, x1, y1 = own[side, 0], own[side, 1], own[side, 2], own[side, 3]
                if (y0 <= row + 0.5) != (y1 <= row + 0.5):
                    col = min(max(int(np.ceil(x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5)), 0), cols)
                    place = count
                    while place and crossings[place - 1] > col:
                        crossings[place] = crossings[place - 1]
                        place -= 1
                    crossings[place] = col
                    count += 1
            for pair in range(0, count, 2):
                for col in range(crossings[pair], crossings[pair + 1]):
                    if valid[row, col]:
                        pixels[used] = row * cols + col
                        used += 1
        starts[candidate + 1] = used
    return starts, pixels[:used]
