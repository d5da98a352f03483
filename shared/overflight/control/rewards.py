"""What a hypothesis earns on one block of labelled ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.evaluation.matching import OUTLINE_IOU, Pairs, above, close_pairs, one_to_one
from overflight.evaluation.tally import Tally
from overflight.imagery.ground import centres
from overflight.imagery.tiles import Window
from overflight.labels.forms import Form
from overflight.labels.truth import Truth, counted
from overflight.objects.candidates import Candidates, Indexes


@dataclass(frozen=True)
class Referee:
    """Compares candidates with the truth by pixels, not outlines, since it is asked thousands of times."""

    truth: Truth
    core: Window  # within the truth's window
    scores_pixels: bool

    @cached_property
    def wanted(self) -> NDArray[np.bool_]:
        """The true objects that this block answers for."""
        return counted(centres(self.truth.shapes), self.core, self.truth.known)

    @cached_property
    def yes(self) -> NDArray[np.bool_]:
        return self.truth.ids > 0

    @cached_property
    def _areas_px(self) -> Indexes:
        return np.bincount(self.truth.ids.ravel(), minlength=len(self.truth.shapes) + 1)

    def owned(self, candidates: Candidates) -> NDArray[np.bool_]:
        return counted(candidates.centres, self.core, self.truth.known)

    def partners(self, candidates: Candidates) -> Indexes:
        """For each candidate of one hypothesis, the true object that it finds, or -1."""
        return one_to_one(self._pairs(candidates), len(candidates), len(self.truth.shapes))

    def _pairs(self, candidates: Candidates) -> Pairs:
        truth = self.truth
        if truth.form is Form.POINTS:
            # Half the reach of the final score: the full one also rewards fragments beside a tree's middle.
            pairs = close_pairs(shapely.points(candidates.centroids), truth.shapes, truth.form, truth.size_px / 2)
        elif truth.form is Form.BOXES:
            pairs = close_pairs(shapely.box(*candidates.boxes.T), truth.shapes, truth.form, truth.size_px)
        else:
            candidate, number, common_px = candidates.overlaps(truth.ids, len(truth.shapes))
            iou = common_px / (candidates.areas_px[candidate] + self._areas_px[number] - common_px)
            pairs = above(Pairs(candidate, number - 1, iou), OUTLINE_IOU)
        return pairs

    def verdicts(self, candidates: Candidates, overlap: bool = False) -> NDArray[np.bool_]:
        """Which candidates of one hypothesis are right. Of those that `overlap`, several can be, of one object."""
        if self.scores_pixels:
            return candidates.means(self.yes) > 0.5
        if overlap:
            return np.isin(np.arange(len(candidates)), self._pairs(candidates).found)
        return self.partners(candidates) >= 0

    def by_objects(self, candidates: Candidates) -> tuple[Tally, NDArray[np.bool_]]:
        """The tally, and for each wanted object whether it was found."""
        partners = self.partners(candidates)
        found = np.isin(np.flatnonzero(self.wanted), partners)
        false_alarms = (self.owned(candidates) & (partners < 0)).sum()
        return Tally(int(found.sum()), int((~found).sum()), int(false_alarms)), found
