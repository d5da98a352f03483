"""Classifiers of roof candidates, behind scikit-learn's interface. Importing this package loads scikit-learn."""

from collections.abc import Callable

from overflight.errors import InputError
from overflight.learning.classifiers.bayes import DiscretisedBayes, KernelBayes, NaiveBayes
from overflight.learning.classifiers.borrowed import Boosted, DecisionTree, NearestNeighbour
from overflight.learning.classifiers.interface import Classifier
from overflight.learning.classifiers.judges import DefaultJudge, Handcrafted
from overflight.learning.classifiers.selection import ForwardSelection

CLASSIFIERS: dict[str, Callable[[], Classifier]] = {
    "handcrafted": Handcrafted,
    "naive-bayes": NaiveBayes,
    "kernel": KernelBayes,
    "discretised": DiscretisedBayes,
    "forward-selection": ForwardSelection,
    "decision-tree": DecisionTree,
    "nearest-neighbour": NearestNeighbour,
    "boosted": Boosted,
    "default": DefaultJudge,
}


def classifier_named(name: str) -> Classifier:
    if name not in CLASSIFIERS:
        raise InputError(f"There is no classifier {name!r}. Choose from {', '.join(CLASSIFIERS)}.")
    return CLASSIFIERS[name]()
