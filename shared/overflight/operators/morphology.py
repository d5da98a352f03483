"""Operators that tidy a mask."""

import cv2
import numpy as np

from overflight.operators.operator import Context, operator
from overflight.operators.tokens import Mask, Plane


def _morph(mask: Mask, operation: int, radius_px: int) -> Plane:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return np.asarray(cv2.morphologyEx(mask.pixels, operation, disc), np.uint8)


@operator(cost=1, radius_m=(0.08,))
def opening(mask: Mask, context: Context, radius_m: float) -> Mask:
    """Remove specks, and the thin bridges between neighbours."""
    return Mask(_morph(mask, cv2.MORPH_OPEN, context.px(radius_m)), mask.evidence)


@operator(cost=1, radius_m=(0.08,))
def closing(mask: Mask, context: Context, radius_m: float) -> Mask:
    """Fill pinholes and cracks."""
    return Mask(_morph(mask, cv2.MORPH_CLOSE, context.px(radius_m)) & context.valid, mask.evidence)
