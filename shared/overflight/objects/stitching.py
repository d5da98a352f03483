"""Joining the pieces of large objects across seams, one row of tiles at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from overflight.objects.layer import Objects


def joined(rows: Iterable[tuple[int, Objects]]) -> Iterator[Objects]:
    """Whole objects, as soon as no later row can add to them.

    `rows` gives, from the top down, the pixel row at which a row of tiles ends and the pieces found in it.
    Only the pieces of unfinished objects stay in memory.
    """
    waiting, groups, newest = Objects.pooled([]), np.empty(0, np.intp), 0
    for bottom, pieces in rows:
        first = len(waiting)
        waiting = Objects.pooled([waiting, pieces])
        if not len(waiting):
            continue
        groups = _regrouped(waiting, groups, np.arange(newest, len(waiting)))
        is_open = np.isin(groups, groups[shapely.bounds(waiting.outlines)[:, 3] > bottom])
        yield _unions(waiting[~is_open], groups[~is_open])
        waiting, groups, newest = waiting[is_open], groups[is_open], int(is_open[:first].sum())
    yield _unions(waiting, groups)


def _regrouped(pieces: Objects, groups: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """A group for each piece, given those of the first ones. Only `recent` pieces can have new partners."""
    outlines = pieces.outlines[recent]
    one, other = shapely.STRtree(outlines).query(outlines)
    one, other = one[one < other], other[one < other]
    overlap = shapely.relate_pattern(outlines[one], outlines[other], "T********")
    _, leaders, members = np.unique(groups, return_index=True, return_inverse=True)
    one = np.concatenate([recent[one[overlap]], np.arange(len(groups))])
    other = np.concatenate([recent[other[overlap]], leaders[members]])
    links = coo_matrix((np.ones(len(one)), (one, other)), shape=(len(pieces),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])


def _unions(pieces: Objects, groups: np.ndarray) -> Objects:
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    wholes = [pieces[members] for members in np.split(order, starts)[1:]]
    outlines = np.array([shapely.union_all(whole.outlines) for whole in wholes], object)
    scores = [np.average(whole.scores, weights=shapely.area(whole.outlines)) for whole in wholes]
    largest = np.lexsort((-shapely.area(pieces.outlines), groups))[starts]
    return Objects(outlines, np.array(scores), origins=pieces[largest].origins)
