"""Operators that make and cut probability maps."""

import numpy as np

from overflight.learning.inference import predict
from overflight.operators.operator import Arrays, Context, Course, operator
from overflight.operators.tokens import Colour, Mask, Probability


def _train_network(course: Course) -> Arrays:
    from overflight.learning.training import fit  # JAX takes over a second to import

    return fit(course)


# The network can see about 100 pixels, but what lies past 32 hardly moves its output.
@operator(cost=50, halo_px=32, fit=_train_network)
def network(image: Colour, context: Context) -> Probability:
    """The small U-shaped network, trained on the labels."""
    return Probability(*predict(context.fitted["network"], image.pixels, context.valid))


@operator(cost=0.3, level=(0.3, 0.4, 0.5, 0.6, 0.7))
def threshold(maps: Probability, context: Context, level: float) -> Mask:
    return Mask(((maps.inside > round(255 * level)) & context.valid).view(np.uint8), maps)
