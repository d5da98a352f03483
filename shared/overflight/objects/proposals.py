"""Every candidate of every path in one tile, before any is chosen: what people browse and label."""

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.control.paths import Tokens
from overflight.imagery.ground import Shapes, mended, moved
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import Tile, Window
from overflight.learning.about import Judge, Policy
from overflight.learning.model import Model
from overflight.objects.candidates import Candidates, Indexes
from overflight.objects.decision import Decision, hypotheses_for, propose, scored
from overflight.objects.finding import Found, outlined
from overflight.objects.layer import Objects, origins_of
from overflight.operators.contract import Context
from overflight.operators.tokens import Labeling
from overflight.roofs.evidence import EVIDENCE, HANDCRAFTED, HANDCRAFTED_THRESHOLD
from overflight.roofs.joining import joined_outlines
from overflight.roofs.offer import Offer


def judging_by_hand(handcrafted: Model) -> Model:
    """The handcrafted model with all that its grouping offers, and the classifier of BUDDS for a judge."""
    judge = Judge(kind="logistic", features=tuple(f"roof_{name}" for name in EVIDENCE), threshold=0.5)
    arrays = {
        "slopes": HANDCRAFTED.astype(np.float64),
        "offset": np.array([-HANDCRAFTED_THRESHOLD]),
        "lowest": np.zeros(len(EVIDENCE)),
        "highest": np.ones(len(EVIDENCE)),
    }
    return Model(handcrafted.about.model_copy(update={"policy": Policy.PER_OBJECT, "judge": judge}), {"judge": arrays})


def find_candidates(model: Model, patch: Patch, tile: Tile, frame: Window, area: NDArray[np.bool_]) -> Found:
    """Those of different paths overlap, and so do the grouping's."""
    about = model.about
    tokens = Tokens(patch, Context.of(patch, about.resolution_m, model.fitted))
    hypotheses = hypotheses_for(about.policy, model.recipes, tokens)
    proposal, found = propose(hypotheses, tokens.context), []
    ends = np.cumsum([len(part) for part in proposal.hypotheses])
    for hypothesis, part, features in zip(
        hypotheses, proposal.hypotheses, np.split(proposal.features, ends[:-1]), strict=True
    ):
        scores, is_large = scored(model, part, proposal._replace(features=features))
        origins = origins_of(part.path, ~is_large, features)
        if isinstance(hypothesis, Labeling):
            ids = np.zeros(patch.valid.shape, np.int32)
            ids.ravel()[part.pixels] = np.repeat(np.arange(1, len(part) + 1), part.areas_px)
            decision = Decision(ids, part.boxes, scores, is_large, hypothesis.evidence.inside, origins)
            found.append(outlined(decision, model, tile, frame, area))
        else:
            own = _owned(part, tile, area, is_large)
            objects = Objects(_drawn(hypothesis.offer, own, tile.window), scores[own], origins=origins[own])
            objects = objects[shapely.area(objects.outlines) > 0]
            is_sure = objects.scores >= about.judge.threshold
            found.append(Found(objects[is_sure], Objects.pooled([]), objects[~is_sure]))
    return Found(*(Objects.pooled(list(parts)) for parts in zip(*found, strict=True)))


def _owned(part: Candidates, tile: Tile, area: NDArray[np.bool_], is_large: NDArray[np.bool_]) -> Indexes:
    """Tiles would not agree on a large parallelogram, and no model ever chooses one."""
    cols, rows = part.centres.astype(int).T
    return np.flatnonzero(tile.core.within(tile.window).holds(part.centres) & area[rows, cols] & ~is_large)


def _drawn(offer: Offer, which: Indexes, window: Window) -> Shapes:
    members = offer.members[which]
    outlines, is_joined = np.asarray(shapely.polygons(offer.corners[members[:, 0]])), members[:, 1] >= 0
    outlines[is_joined] = moved(joined_outlines(offer.grouping, members[is_joined]), Affine.scale(offer.scale))
    outlines = mended(moved(outlines, Affine.translation(window.left, window.top)))
    return mended(shapely.clip_by_rect(outlines, *window.bounds))
