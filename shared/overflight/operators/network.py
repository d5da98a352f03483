"""The trained network, as an operator."""

from overflight.learning.inference import predict
from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.tokens import Colour, Probability


def _train_network(course: Course) -> Arrays:
    from overflight.learning.training import fit  # JAX takes over a second to import

    return fit(course)


# The network can see about 100 pixels, but what lies past 32 hardly moves its output.
@operator(cost=50, halo_px=32, fit=_train_network)
def network(image: Colour, context: Context) -> Probability:
    """The small U-shaped network, trained on the labels."""
    return Probability(*predict(context.fitted["network"], image.pixels, context.valid))
