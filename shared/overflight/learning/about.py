"""What a model says of itself: the JSON half of its file."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import model_validator

from overflight.evaluation.curves import Curve
from overflight.evaluation.tally import Scores
from overflight.files import Data
from overflight.imagery.stretches import Stretch
from overflight.labels.forms import Form
from overflight.labels.sizes import Sizes
from overflight.operators.contract import Recipe, Step
from overflight.targets import TARGETS


class Policy(StrEnum):
    STATIC = "static"
    BEST_FIRST = "best-first"
    LEAST_COMMITMENT = "least-commitment"
    PER_OBJECT = "per-object"

    @property
    def chooses_by_cell(self) -> bool:
        """Whether it has an approximator of Q-values, and picks a path for each cell of ground."""
        return self in (Policy.BEST_FIRST, Policy.LEAST_COMMITMENT)


class Approximator(StrEnum):
    LINEAR = "linear"
    SNOW = "snow"


class KeptPath(Data):
    steps: Recipe
    reward: float  # by itself, on the training blocks


class State(Data):
    """A token on a kept path, with the Q-value of every action that could follow it, over all training blocks."""

    after: Recipe
    q: tuple[tuple[Step, float], ...]


class Standing(Data):
    """A reward on blocks that the choice of paths did not see, and that of the best sequence for each of them."""

    reward: float
    optimum: float

    @property
    def share(self) -> float | None:
        return self.reward / self.optimum if self.optimum else None


class Result(Data):
    """How one policy did. A standing is None where there were too few blocks."""

    cross_validated: Standing | None  # among the training blocks, all of which the operators were fitted to
    held_out: Standing | None
    cost: float | None  # nominal milliseconds a megapixel, for the operators that it ran


class Search(Data):
    """The offline expansion. A round of labeling has fixed paths, and so no states or policies."""

    operators: tuple[str, ...]
    depth: int
    price: float | None
    sequences: int
    blocks: int
    executions: int
    states: tuple[State, ...]
    policies: dict[Policy, Result]


class Training(Data):
    """What a model learned from, and how it did on blocks that were held out."""

    seed: int
    steps: int
    images: tuple[str, ...]  # signatures, by which `evaluate` knows training ground
    blocks: int
    ground_m2: float
    objects: int
    search: Search
    held_out_blocks: int
    held_out: Scores | None  # None when there was too little ground to spare any
    threshold: float  # at which `held_out` was scored. The judge's own may have been changed since
    curve: Curve | None = None  # on the held-out blocks; files from before there were curves have none


class Judge(Data):
    kind: Literal["logistic"]
    features: tuple[str, ...]  # in the order of its arrays
    threshold: float


class Subject(Data):
    """What is mapped, and in what imagery."""

    target: str
    form: Form
    bands: int  # 0 for any
    stretch: Stretch | None  # of the training images, if they had more than 8 bits
    levels: Stretch | None = None  # their dark and bright ends, if they had 8
    resolution_m: float
    sizes: Sizes
    whole_px: int  # objects up to this extent are judged whole; larger ones are joined from pieces
    cell_px: int  # the side of the ground for which a policy picks one path

    @property
    def is_scored_by_pixels(self) -> bool:
        return TARGETS[self.target].is_scored_by_pixels(self.form)


class About(Subject):
    policy: Policy
    approximator: Approximator | None
    paths: tuple[KeptPath, ...]  # the best first
    judge: Judge
    training: Training | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_trained_threshold(cls, given: Any) -> Any:
        """A file that does not record it is from before a threshold could be changed."""
        if isinstance(given, dict) and isinstance(given.get("training"), dict):
            return given | {"training": {"threshold": dict(given["judge"])["threshold"]} | given["training"]}
        return given
