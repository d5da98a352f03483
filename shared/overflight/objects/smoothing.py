"""Smooth outlines for crowns and ground cover."""

from overflight.objects.curves import knots, relax, restore_areas
from overflight.objects.rings import Frame, Outlines, Rings, redraw

_PASSES = 12
_TOLERANCE_PX = 0.2


def smooth(outlines: Outlines, frame: Frame) -> Outlines:
    """Turn pixel-edge outlines into smooth ones of the same area, each valid and within the frame.

    `frame` is the image's edge (xmin, ymin, xmax, ymax). An outline that it cuts stays flush with it.
    """
    return redraw(outlines, frame, _curves)


def _curves(rings: Rings) -> Rings:
    relaxed = relax(rings, _PASSES)
    return restore_areas(relaxed.take(knots(relaxed, _TOLERANCE_PX)), rings.areas)
