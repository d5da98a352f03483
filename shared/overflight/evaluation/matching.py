"""Which found object is which true one. The rules are those of the public benchmarks for each form of label."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from overflight.imagery.ground import Shapes
from overflight.labels.forms import Form

OUTLINE_IOU = 0.5
BOX_IOU = 0.4


class Pairs(NamedTuple):
    """Found and true objects that are close enough to match."""

    found: NDArray[np.int64]
    true: NDArray[np.int64]
    closeness: NDArray[np.float64]  # up to 1


def close_pairs(found: Shapes, true: Shapes, form: Form, reach_px: float) -> Pairs:
    """`reach_px` is how far a found object's centroid may lie from a labelled point."""
    if form is Form.POINTS:
        found = shapely.centroid(found)
        f, t = shapely.STRtree(true).query(found, "dwithin", reach_px)
        return Pairs(f, t, 1 - shapely.distance(found[f], true[t]) / reach_px)
    f, t = shapely.STRtree(true).query(found)
    if form is Form.BOXES:
        a, b = shapely.bounds(found)[f], shapely.bounds(true)[t]
        common = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).prod(axis=1)
        both = (a[:, 2:] - a[:, :2]).prod(axis=1) + (b[:, 2:] - b[:, :2]).prod(axis=1)
        return above(Pairs(f, t, common / (both - common)), BOX_IOU)
    common = shapely.area(shapely.intersection(found[f], true[t]))
    return above(Pairs(f, t, common / (shapely.area(found[f]) + shapely.area(true[t]) - common)), OUTLINE_IOU)


def above(pairs: Pairs, least: float) -> Pairs:
    kept = pairs.closeness > least
    return Pairs(pairs.found[kept], pairs.true[kept], pairs.closeness[kept])


def one_to_one(pairs: Pairs, found_count: int, true_count: int) -> NDArray[np.int64]:
    """For each found object its true one, or -1: as many matches as can be, and among those the closest."""
    if not len(pairs.found):
        return np.full(found_count, -1)
    each = np.arange(found_count)  # each gets a column of its own for staying unmatched, dearer than any match
    costs = np.concatenate([2 - pairs.closeness, np.full(found_count, 2.0 + found_count)])
    cells = np.concatenate([pairs.found, each]), np.concatenate([pairs.true, true_count + each])
    _, partners = min_weight_full_bipartite_matching(csr_matrix((costs, cells)))
    return np.where(partners < true_count, partners, -1)
