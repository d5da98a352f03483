"""The operator that ends every path."""

from overflight.operators.contract import Context, Step, operator
from overflight.operators.parting import components
from overflight.operators.tokens import Hypothesis, Labeling, Mask, Parallelograms


def labeling_of(hypothesis: Hypothesis, context: Context) -> Labeling:
    if isinstance(hypothesis, Parallelograms):
        return hypothesis.picked
    labeling = components.apply(hypothesis, context) if isinstance(hypothesis, Mask) else hypothesis
    assert isinstance(labeling, Labeling)
    return labeling


@operator(cost=0, reads_evidence=False)
def submit(hypothesis: Hypothesis, context: Context) -> Labeling:
    """Hand in a hypothesis. In a mask, whatever touches is one object."""
    return labeling_of(hypothesis, context)


SUBMIT = Step(submit.name)
