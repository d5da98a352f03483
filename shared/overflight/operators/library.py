"""Every operator, by name."""

from overflight.operators import filters, morphology, parting, probability
from overflight.operators.operator import Operator

LIBRARY: dict[str, Operator] = {
    value.name: value
    for module in (probability, morphology, parting, filters)
    for value in vars(module).values()
    if isinstance(value, Operator)
}
