"""The operator that matches texture against the labelled target's."""

import numpy as np

from overflight.operators.axes import projected
from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.curves import mapped, rounded, sigmoid
from overflight.operators.measures import fit_brightness
from overflight.operators.neighbourhoods import RESAMPLING_HALO_PX, blanked, mended, smoothed
from overflight.operators.patterns import PATTERNS, local_binary_patterns
from overflight.operators.samples import grounds, known_px
from overflight.operators.tokens import Grey, Probability

_MOST_PIXELS = 500_000


def _fit_texture(course: Course) -> Arrays:
    """Count the patterns of brightness along evenly spaced rows."""
    axis, step = fit_brightness(course)["axis"], 1 + known_px(course) // _MOST_PIXELS
    counts = np.ones(2 * PATTERNS)
    for ground in grounds(course):
        strips = np.arange(0, len(ground.known) - 2, step)[:, None] + np.arange(3)
        if len(strips):
            codes = local_binary_patterns(projected(ground.pixels[strips.ravel()], axis))[1::3, 1:-1]
            known = ground.known[strips].all(axis=1)
            whole = known[:, :-2] & known[:, 1:-1] & known[:, 2:]
            is_target = ground.ids[strips[:, 1], 1:-1][whole] > 0
            counts += np.bincount(codes[whole] + PATTERNS * is_target, minlength=len(counts))
    no, yes = (half / half.sum() for half in counts.reshape(2, PATTERNS))
    # One pattern says little, so its vote is stretched over the levels, and the pooled votes are stretched again.
    lean = yes / (yes + no) - 0.5
    votes = rounded(127.5 + 127.5 * lean / max(np.abs(lean).max(), 1e-3))
    on, off = yes @ votes, no @ votes
    return {"votes": np.pad(votes, (0, 256 - PATTERNS)), "curve": sigmoid((on + off) / 2, max((on - off) / 3, 1))}


@operator(cost=2, halo_px=RESAMPLING_HALO_PX + 2, fit=_fit_texture, sigma_m=(0.15,))
def match_texture(grey: Grey, context: Context, sigma_m: float) -> Probability:
    """Believe each pixel by whether the local binary patterns around it are those of the target."""
    fitted = context.fitted["match_texture"]
    votes = mapped(local_binary_patterns(mended(grey.pixels, context.valid, 1)), fitted["votes"])
    pooled = smoothed(votes, context.valid, sigma_m / context.resolution_m)
    return Probability(blanked(mapped(pooled, fitted["curve"]), context.valid))
