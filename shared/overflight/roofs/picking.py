"""From overlapping candidates to a map of roofs, with no labels."""

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.roofs.edges import Bytes
from overflight.roofs.evidence import HANDCRAFTED, evidence
from overflight.roofs.grouping import Grouping
from overflight.roofs.joining import joined_outlines
from overflight.roofs.plane import Floats, Indexes, Mask

_THRESHOLD = 7.5
_FRINGE = 0.15


def pick(grouping: Grouping, joined: Indexes, pixels: Bytes, valid: Mask) -> tuple[Shapes, Floats]:
    """Polygons in pixels that overlap by no more than a fringe, and their scores from 0.5 to 1."""
    corners = grouping.parallelograms.corners
    merit = (evidence(grouping, corners) @ HANDCRAFTED + grouping.scores).astype(np.float64)
    outlines = np.concatenate([shapely.polygons(corners), joined_outlines(grouping, joined)])
    merit = np.append(merit, merit[joined[:, :2]].mean(axis=1) + 0.5)
    order = np.argsort(-merit, kind="stable")[: np.count_nonzero(merit > _THRESHOLD)]
    outlines, merit = shapely.clip_by_rect(outlines[order], 0, 0, *valid.shape[::-1]), merit[order]
    tree, areas = shapely.STRtree(outlines), shapely.area(outlines)
    stays = areas > 0
    for row, outline in enumerate(outlines):
        if stays[row]:
            near = tree.query(outline)
            near = near[(near > row) & stays[near]]
            common = shapely.area(shapely.intersection(outline, outlines[near]))
            stays[near] = common <= _FRINGE * np.minimum(areas[row], areas[near])
    return outlines[stays], 1 / (1 + np.exp((_THRESHOLD - merit[stays]) / 2))
