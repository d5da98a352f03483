"""When a round is worth its time, and the model that it makes."""

from collections.abc import Mapping

from overflight.labeling.proposals import paths_for
from overflight.labels.marks import Meaning
from overflight.learning import judge
from overflight.learning.about import About, Judge, KeptPath, Policy, Subject, Training
from overflight.learning.model import Model
from overflight.objects.features import NAMES
from overflight.operators.contract import Arrays
from overflight.targets import TARGETS

STEPS = 400  # of each round, which goes on from the last one's network
_FEWEST_THINGS = 5
_GROWTH, _LEAST_NEW = 1.5, 50
_THRESHOLD = 0.25


def is_round_due(answers_now: int, answers_at_last_round: int) -> bool:
    """At 50, 125, 238, 407, 661 and 1,042 answers, and so on. Taking as many back counts too."""
    fewer, more = sorted((answers_now, answers_at_last_round))
    return more >= _GROWTH * fewer + _LEAST_NEW


def has_enough(counts: Mapping[str, int]) -> bool:
    """Whether so many marks of each meaning can teach a network."""
    return counts.get(Meaning.YES, 0) >= _FEWEST_THINGS


def model_of(subject: Subject, network: Arrays, training: Training) -> Model:
    """Its judge only follows the network's map, until `model_with` gives it one that learned."""
    target = TARGETS[subject.target]
    about = About(
        **dict(subject),
        policy=Policy.PER_OBJECT,
        approximator=None,
        paths=tuple(KeptPath(steps=steps, reward=0) for steps in paths_for(target, subject.sizes.typical_m)),
        judge=Judge(kind="logistic", features=NAMES, threshold=_THRESHOLD),
        training=training,
    )
    return Model(about, {"network": network, "judge": judge.trusting_the_map(len(NAMES))})
