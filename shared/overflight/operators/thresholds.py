"""Operators that cut a probability map."""

from overflight.operators.bitwise import grown
from overflight.operators.contract import Context, operator
from overflight.operators.tokens import Mask, Probability


def cut_at(level: float) -> int:
    """The highest value that `threshold` leaves out."""
    return round(255 * level)


@operator(cost=0.3, level=(0.3, 0.4, 0.5, 0.6, 0.7))
def threshold(maps: Probability, context: Context, level: float) -> Mask:
    """Keep what is believed more than the level."""
    return Mask(maps.above(cut_at(level)) & context.valid_bits, maps)


@operator(cost=1, halo_px=1, sure=(0.8,), likely=(0.3, 0.5), radius_m=(0.4,))
def flood_fill(maps: Probability, context: Context, sure: float, likely: float, radius_m: float) -> Mask:
    """Grow from sure pixels through likely ones, at most across an object of this radius."""
    seeds, through = (maps.above(cut_at(level)) & context.valid_bits for level in (sure, likely))
    return Mask(grown(seeds, through, 2 * context.px(radius_m)), maps)
