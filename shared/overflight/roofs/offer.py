"""The grouping's candidates on the pixels of a window, which may be finer than those that it worked on."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.objects.candidates import Candidates
from overflight.roofs.edges import Bytes
from overflight.roofs.features import roof_features
from overflight.roofs.grouping import Grouping
from overflight.roofs.joining import join
from overflight.roofs.picking import pick
from overflight.roofs.plane import Features, Floats, Indexes, Mask
from overflight.roofs.settings import WORKING_RESOLUTION_M

_SCALES = (1, 2, 4, 8, 16)  # these divide the corner of every window, so all tilings give the same coarse pixels


def coarsened(pixels: Bytes, valid: Mask, resolution_m: float) -> tuple[Bytes, Mask, int]:
    """As near to the grouping's own resolution as a whole factor comes, and that factor."""
    scale = min(_SCALES, key=lambda scale: abs(np.log(scale * resolution_m / WORKING_RESOLUTION_M)))
    if scale == 1:
        return pixels, valid, 1
    rows, cols = (-(-side // scale) for side in valid.shape)
    filled = np.pad(
        pixels[..., :3], ((0, rows * scale - len(valid)), (0, cols * scale - valid.shape[1]), (0, 0)), "edge"
    )
    coarse = cv2.resize(filled, (cols, rows), interpolation=cv2.INTER_AREA).reshape(rows, cols, -1)
    return np.asarray(coarse, np.uint8), coarse_mask(valid, scale), scale


def coarse_mask(mask: Mask, scale: int) -> Mask:
    filled = np.pad(mask, [(0, -side % scale) for side in mask.shape], "edge")
    return np.asarray(filled.reshape(len(filled) // scale, scale, -1, scale).all(axis=(1, 3)))


@dataclass(frozen=True, eq=False)
class Offer:
    """Each candidate is a parallelogram, or two or three that are joined."""

    grouping: Grouping
    pixels: Bytes  # as the grouping saw them
    valid: Mask
    scale: float  # the window's pixels to one of the grouping's
    window_valid: Mask

    @property
    def corners(self) -> Floats:
        return self.grouping.parallelograms.corners * self.scale

    @cached_property
    def _joined(self) -> Indexes:
        return join(self.grouping)

    @cached_property
    def _drawn(self) -> tuple[Candidates, Indexes]:
        singles = np.pad(np.arange(len(self.corners))[:, None], ((0, 0), (0, 2)), constant_values=-1)
        members = np.concatenate([singles, self._joined])
        candidates, kept = Candidates.of_quadrilaterals(self.corners, members, self.window_valid)
        return candidates, members[kept]

    @property
    def candidates(self) -> Candidates:
        """They overlap. Those with no valid pixel are left out."""
        return self._drawn[0]

    @property
    def members(self) -> Indexes:
        """For each candidate, its rows of the grouping's parallelograms, and then -1."""
        return self._drawn[1]

    @cached_property
    def features(self) -> Features:
        """`ROOF_FEATURES` of each candidate. Those of a joined one are its members', weighted by area."""
        weights = np.append(shapely.area(shapely.polygons(self.corners)), 0)[self.members][..., None]
        own = roof_features(self.grouping)[self.members]
        return np.asarray((weights * own).sum(axis=1) / weights.sum(axis=1), np.float32)

    def features_of(self, others: Candidates) -> Features:
        """`ROOF_FEATURES` of any candidates in the window, by the least rectangle around each."""
        rows, cols = np.divmod(others.pixels, self.window_valid.shape[1])
        middles = np.column_stack([cols, rows]).astype(np.float32) + 0.5
        corners = np.empty((len(others), 4, 2))
        for number, (start, end) in enumerate(zip(others.starts[:-1], others.starts[1:], strict=True)):
            # About the object's own first pixel, so that the rounding is the same in every window.
            middle, (width, height), turn = cv2.minAreaRect(middles[start:end] - middles[start])
            corners[number] = cv2.boxPoints((middle, (width + 1, height + 1), turn)) + middles[start].astype(np.float64)
        return roof_features(self.grouping, corners / self.scale)

    def picked(self) -> tuple[Shapes, Floats]:
        """What the handcrafted classifier makes of them: outlines that do not overlap, and scores."""
        outlines, scores = pick(self.grouping, self._joined, self.pixels, self.valid)
        return shapely.transform(outlines, lambda xy: xy * self.scale), scores
