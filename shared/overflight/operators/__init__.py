"""Tokens, and the library of operators that pass them along. These names are all that a new operator needs."""

from overflight.operators.contract import Arrays, Context, Course, operator
from overflight.operators.tokens import Colour, Grey, Labeling, Mask, Probability

__all__ = ["Arrays", "Colour", "Context", "Course", "Grey", "Labeling", "Mask", "Probability", "operator"]
