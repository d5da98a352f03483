"""All that the grouping can tell a judge about a quadrilateral."""

import numpy as np
import shapely

from overflight.roofs.appearance import APPEARANCE, appearance
from overflight.roofs.evidence import EVIDENCE, evidence
from overflight.roofs.grouping import Grouping
from overflight.roofs.plane import Features, Floats
from overflight.roofs.truth import matches

ROOF_FEATURES = (*EVIDENCE, *APPEARANCE, "grouping_score")


def roof_features(grouping: Grouping, corners: Floats | None = None) -> Features:
    """Of the grouping's own parallelograms, or of others, which take the score of the best that matches them."""
    own = grouping.parallelograms.corners
    if corners is None or corners is own:
        corners, scores = own, grouping.scores
    else:
        scores = np.zeros(len(corners), np.float32)
        theirs, ours = matches(own, shapely.polygons(corners), grouping.edges.heading.shape)
        np.maximum.at(scores, ours, grouping.scores[theirs])
    return np.column_stack([evidence(grouping, corners), appearance(grouping, corners), scores])
