"""Which pieces of large objects belong together, and which cell outlines them. Of a piece, only numbers are kept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.tiles import Shape, Window
from overflight.objects.layer import Objects
from overflight.objects.parts import MARGIN_PX, cells_of, is_vast
from overflight.objects.rings import places

_MOST_PATHS = 2**15
Numbers = NDArray[np.int64]


class Pieces(NamedTuple):
    """Of one tile. Each reaches one pixel into the tiles below and to the right."""

    tile: int  # any number that finds them again
    core: Window
    objects: Objects


@dataclass(frozen=True)
class Links:
    """A column for each piece and each cell that needs it, in the order of cells: cell, tile, piece, group, score.

    The pieces of a group are one object. Groups above 0 number the regions that come in parts.
    """

    table: NDArray[np.float64]

    def of_cell(self, cell: int, load: Callable[[int], Objects]) -> tuple[Objects, Numbers]:
        """Its pieces, each with the score of its whole object, and their groups. `load` gives a tile's pieces."""
        own = self.table[:, slice(*np.searchsorted(self.table[0], [cell, cell + 1]))]
        tiles, pieces, groups = own[1:4].astype(np.int64)
        found = Objects.pooled([load(tile)[pieces[tiles == tile]] for tile in np.unique(tiles).tolist()])
        return replace(found, scores=np.array(own[4])), groups


def linked(tiles: Iterable[Pieces], shape: Shape, by_path: bool = False) -> Links:
    """`tiles` come row by row. With `by_path`, only pieces that one path made are joined."""
    facts, pairs, count = [np.empty((0, 8))], [np.empty((2, 0), np.int64)], 0
    waiting = np.empty((2, 0), np.int64)
    for bottom, row in groupby(tiles, lambda each: each.core.bottom):
        rims = [waiting]
        for tile, core, objects in row:
            if len(objects):
                pixels, owners = _rim(objects, core, shape[1])
                paths = objects.origins["path"][owners] if by_path and objects.origins is not None else 0
                rims.append(np.stack([pixels * _MOST_PATHS + paths, count + owners]))
                names = np.full(len(objects), tile), np.arange(len(objects))
                sizes = shapely.area(objects.outlines), shapely.bounds(objects.outlines)
                facts.append(np.column_stack([*names, objects.scores, *sizes]))
                count += len(objects)
        keys, owners = rim = (pooled := np.hstack(rims))[:, np.argsort(pooled[0], kind="stable")]
        shared = np.flatnonzero(keys[1:] == keys[:-1])
        pairs.append(np.stack(np.divmod(np.unique(owners[shared] * count + owners[shared + 1]), max(count, 1))))
        waiting = rim[:, keys >= bottom * shape[1] * _MOST_PATHS]
    return (
        _by_cell(np.concatenate(facts), _groups(np.hstack(pairs), count), shape) if count else Links(np.empty((5, 0)))
    )


def _rim(pieces: Objects, core: Window, width_px: int) -> tuple[Numbers, Numbers]:
    """The pixels, numbered row by row, at which these pieces can overlap another tile's, and the piece of each."""
    polygons, owners = shapely.get_parts(pieces.outlines, return_index=True)
    xy, shell = shapely.get_coordinates(shapely.get_exterior_ring(polygons), return_index=True)
    edges = np.flatnonzero(shell[1:] == shell[:-1])
    starts, ends = (each(xy[edges], xy[edges + 1]).astype(np.int64) for each in (np.minimum, np.maximum))
    is_last = (starts == (core.right + 1, core.bottom + 1)) & (starts == ends)
    on_rim = (is_last | ((starts == (core.left, core.top)) & (starts == ends))).any(axis=1)
    lengths = (ends - starts).sum(axis=1) * on_rim
    steps = np.where(starts[:, 0] == ends[:, 0], width_px, 1)
    firsts = (starts - is_last) @ (1, width_px)
    pixels = np.repeat(firsts, lengths) + np.repeat(steps, lengths) * places(lengths)
    return pixels, np.repeat(owners[shell[edges]], lengths)


def _groups(pairs: Numbers, count: int) -> Numbers:
    from scipy.sparse import coo_matrix  # spares the other units SciPy's import
    from scipy.sparse.csgraph import connected_components

    graph = coo_matrix((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _by_cell(facts: NDArray[np.float64], groups: Numbers, shape: Shape) -> Links:
    """An object goes to the cell that holds its middle. Each piece of a region goes to the cells that it is near."""
    tiles, pieces, scores, areas = facts[:, :4].T
    scores = np.bincount(groups, scores * areas) / np.bincount(groups, areas)
    bounds, order = facts[:, 4:], np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    least, most = np.minimum.reduceat(bounds[order, :2], starts), np.maximum.reduceat(bounds[order, 2:], starts)
    is_region, grid = is_vast(np.hstack([least, most])), cells_of(shape)
    names = np.where(is_region, np.cumsum(is_region), -np.arange(len(starts)))

    wholes, cut = np.flatnonzero(~is_region[groups]), np.flatnonzero(is_region[groups])
    near = [grid.between(np.reshape(box, (2, 2)) + np.array([[-MARGIN_PX], [MARGIN_PX]])) for box in bounds[cut]]
    cells = np.concatenate([grid.owners((least + most) / 2)[groups[wholes]], *near])
    rows = np.append(wholes, np.repeat(cut, np.array([len(each) for each in near], int)))
    table = np.stack([cells, tiles[rows], pieces[rows], names[groups[rows]], scores[groups[rows]]])
    return Links(np.ascontiguousarray(table[:, np.lexsort(table[2::-1])]))
