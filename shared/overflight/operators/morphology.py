"""Operators that tidy a mask."""

from overflight.operators.bitwise import dilated, eroded, frame, voted
from overflight.operators.contract import Context, operator
from overflight.operators.holes import filled
from overflight.operators.tokens import Mask

_LONGEST_HOLE_PX = 32  # an area alone would not bound the reach


@operator(cost=1, halo_px=1, reads_evidence=False, radius_m=(0.08,))
def opening(mask: Mask, context: Context, radius_m: float) -> Mask:
    """Remove specks, and the thin bridges between neighbours."""
    radius_px, window = context.px(radius_m), frame(context.valid.shape)
    return Mask(dilated(eroded(mask.bits, radius_px, window, window), radius_px, context.valid_bits), mask.evidence)


@operator(cost=1, halo_px=1, reads_evidence=False, radius_m=(0.08,))
def closing(mask: Mask, context: Context, radius_m: float) -> Mask:
    """Fill pinholes and cracks."""
    radius_px, window = context.px(radius_m), frame(context.valid.shape)
    return Mask(eroded(dilated(mask.bits, radius_px, window), radius_px, window, context.valid_bits), mask.evidence)


@operator(cost=0.1, halo_px=1, reads_evidence=False, radius_m=(0.04, 0.11))
def dilation(mask: Mask, context: Context, radius_m: float) -> Mask:
    """Move every edge outwards."""
    return Mask(dilated(mask.bits, context.px(radius_m), context.valid_bits), mask.evidence)


@operator(cost=0.1, halo_px=1, reads_evidence=False, radius_m=(0.04, 0.11))
def erosion(mask: Mask, context: Context, radius_m: float) -> Mask:
    """Move every edge inwards."""
    return Mask(eroded(mask.bits, context.px(radius_m), context.valid_bits, context.valid_bits), mask.evidence)


@operator(cost=0.1, halo_px=1, reads_evidence=False)
def majority(mask: Mask, context: Context) -> Mask:
    """Smooth edges, by a vote among 3 by 3 pixels."""
    return Mask(voted(mask.bits, context.valid_bits), mask.evidence)


@operator(cost=0.5, halo_px=_LONGEST_HOLE_PX, reads_evidence=False, most_m2=(0.15,))
def fill_holes(mask: Mask, context: Context, most_m2: float) -> Mask:
    """Fill enclosed holes, up to an area."""
    bits = filled(mask.bits, context.valid.shape[1], most_m2 / context.resolution_m**2, _LONGEST_HOLE_PX)
    return Mask(bits & context.valid_bits, mask.evidence)
