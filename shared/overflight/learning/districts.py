"""Which images are only partly labelled, and the outlines of their labelled districts and of their empty ground.

Distances count in typical objects.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from affine import Affine

from overflight.imagery.ground import Points, apply, moved
from overflight.imagery.raster import Grid, Raster
from overflight.imagery.tiles import Tiling, Window, whole
from overflight.labels.vectors import Layer
from overflight.learning.scout import CELL_PX, SIZE_CELLS, Cells, away_from
from overflight.learning.scouting import Sighting
from overflight.objects.tracing import trace

_CROWD, _CROWD_REACH = 3, 5  # a stray is in a crowd if so many stand within this of it
_LONE = 1 / 4  # what any other counts for
_GAP = 4  # the radius of ground with no label that is no longer part of a district
_RIM, _MARGIN = 0.3, 2  # of ground around a label at a district's edge: always kept, and kept if nothing stands there
_CLEARANCE, _LEAST_EMPTY = 1, 1.5  # empty ground keeps so far from anything suspect, and has at least this radius
_MOST_CELLS = 6_000_000


class Bar(NamedTuple):
    """How many strays it takes, and how many for each labelled thing that the scout found."""

    strays: int
    share: float


_FOR_ALL, _FOR_ONE = Bar(8, 0.15), Bar(20, 0.3)  # the images together, and one view


def _strays_in(sighting: Sighting, size_m: float) -> float:
    from scipy.spatial import KDTree  # the command line imports this module, and never gets here

    reach_px = _CROWD_REACH * size_m / sighting.view.grid.raster.resolution_m
    around = KDTree(sighting.strays).query_ball_point(sighting.strays, reach_px, return_length=True)
    return float(np.where(around >= _CROWD, 1, _LONE).sum())


def _passes(bar: Bar, sightings: Sequence[Sighting], size_m: float) -> bool:
    strays, weights = [_strays_in(each, size_m) for each in sightings], [each.view.weight for each in sightings]
    found = np.dot([each.found for each in sightings], weights)
    return bool(sum(strays) >= bar.strays and np.dot(strays, weights) >= bar.share * found)


def partly_labelled(sightings: Mapping[int, list[Sighting]], size_m: float) -> list[int]:
    """Labels are complete unless the strays show otherwise, in one view or in all the images together.

    Once they do in all, an image must show that it is complete.
    """
    if not _passes(_FOR_ALL, [each for number in sightings for each in sightings[number]], size_m):
        return [number for number in sightings if any(_passes(_FOR_ONE, [each], size_m) for each in sightings[number])]
    return [number for number, own in sightings.items() if not _is_seen_whole(own) or any(len(s.strays) for s in own)]


def _is_seen_whole(sightings: Sequence[Sighting]) -> bool:
    seen_px = sum(np.prod(each.view.tile.core.shape) for each in sightings)
    return bool(sightings) and bool(seen_px == np.prod(sightings[0].view.grid.shape))


def district(
    raster: Raster, layer: Layer, sightings: Sequence[Sighting], size_m: float, is_countable: bool
) -> shapely.Geometry:
    """The labels and the ground between them, in the image's pixels.

    A thing is labelled whole, so a rim around it is always known. Cover may go on past its label's edge.
    """
    boxes = layer.bounds(raster.grid())
    if not len(boxes):
        return shapely.Polygon()
    grid, window = _lattice(raster, boxes, size_m)
    to_image = grid.to_image @ Affine.translation(window.left, window.top)
    size_cells, frame = size_m / grid.resolution_m, whole(window.shape)

    def cells_at(places: Points) -> Cells:
        cells, xy = np.zeros(window.shape, bool), apply(~to_image, places)
        cells[tuple(xy[frame.holds(xy)].astype(np.intp).T[::-1])] = True
        return cells

    labelled = cells_at(boxes[:, :2])  # a label may be smaller than a cell
    for core, _ in Tiling(window.shape, 512):
        on_grid = Window(*np.add(core, window[:2] * 2).tolist())
        labelled[core.slices] |= layer.covered(grid, on_grid)
    to_label = away_from(labelled, size_cells)
    rim = max(_RIM, 1.5 / size_cells)
    gaps = (away_from(to_label > _GAP, size_cells) <= _GAP).view(np.uint8)
    for row, col in np.argwhere(cells_at(np.concatenate([np.empty((0, 2)), *(s.strays for s in sightings)]))).tolist():
        cv2.circle(gaps, (col, row), int(min(to_label[row, col], _GAP) * size_cells), 1, cv2.FILLED)

    suspect = np.ones(window.shape, bool)  # as is all that the scout did not see
    for each in sightings:
        bounds = moved(shapely.box(*each.view.core.bounds), ~to_image @ each.view.to_image).item().bounds
        left, top, right, bottom = np.rint(bounds).astype(int).tolist()
        suspect[Window(top, left, bottom, right).clipped(frame).slices] = False
    suspect |= cells_at(np.concatenate([np.empty((0, 2)), *(each.view.places(each.suspect) for each in sightings)]))
    margin = (to_label <= _MARGIN) & (to_label + rim < away_from(suspect & (to_label > rim), size_cells))
    return _outline(trace((to_label <= rim * is_countable) | margin | (gaps == 0)), to_image)


def _lattice(raster: Raster, boxes: Points, size_m: float) -> tuple[Grid, Window]:
    """Cells over the labels and as far around them as tells. They grow where there would be too many."""
    reach_px = boxes[:, 2:] / 2 + (2 * _GAP + 1) * size_m / min(raster.pixel_m)
    corners = np.clip([(boxes[:, :2] - reach_px).min(0), (boxes[:, :2] + reach_px).max(0)], 0, raster.shape[::-1])
    least_m = raster.resolution_m * np.sqrt(np.ptp(corners, axis=0).prod() / _MOST_CELLS)
    grid = raster.grid(max(size_m / SIZE_CELLS, least_m))
    (left, top), (right, bottom) = apply(~grid.to_image, corners).astype(int).tolist()
    return grid, Window(top, left, bottom, right).grown(3).clipped(whole(grid.shape))


def empty_ground(sightings: Sequence[Sighting]) -> shapely.Geometry:
    """Where the scout saw nothing at all, such as woodland and fields, in the image's pixels."""
    parts, to_image = [], Affine.identity()
    for view, _, _, suspect, valid in sightings:
        middles = away_from(suspect | (view.labelled > 0)) > _CLEARANCE + _LEAST_EMPTY
        empty, core = (away_from(middles) <= _LEAST_EMPTY) & valid, view.tile.core
        parts.append(trace(empty[view.core.slices], core.top // CELL_PX, core.left // CELL_PX))
        to_image = view.grid.to_image @ Affine.scale(CELL_PX)
    return _outline(shapely.union_all(parts), to_image)


def _outline(cells: shapely.Geometry, to_image: Affine) -> shapely.Geometry:
    """Without the cells' steps, so that it can be edited."""
    return shapely.make_valid(moved(shapely.simplify(cells, 0.75), to_image).item())
