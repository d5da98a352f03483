"""When a round is worth its time, and the model that it makes."""

from collections.abc import Mapping, Sequence
from typing import Any

from overflight.labeling.judging import good_enough
from overflight.labeling.pool import Origin
from overflight.labeling.proposals import paths_for
from overflight.labels.marks import Meaning
from overflight.learning import judge
from overflight.learning.about import About, Judge, KeptPath, Policy, Search, Training
from overflight.learning.lessons import Lesson
from overflight.learning.model import Model
from overflight.objects.features import NAMES
from overflight.operators.contract import Arrays
from overflight.targets import TARGETS

STEPS = 400  # of each round, which goes on from the last one's network
_FEWEST_THINGS = 5
_GROWTH, _LEAST_NEW = 1.5, 50
_THRESHOLD = 0.6  # as a share of the score that is good enough to teach with


def is_round_due(answers_now: int, answers_at_last_round: int) -> bool:
    """At 50, 125, 238, 407, 661 and 1,042 answers, and so on. Taking as many back counts too."""
    fewer, more = sorted((answers_now, answers_at_last_round))
    return more >= _GROWTH * fewer + _LEAST_NEW


def has_enough(counts: Mapping[str, int]) -> bool:
    """Whether so many marks of each meaning can teach a network."""
    return counts.get(Meaning.YES, 0) >= _FEWEST_THINGS


def model_of(origin: Origin, network: Arrays, lessons: Sequence[Lesson], steps: int, objects: int) -> Model:
    """Its judge only follows the network's map, until `model_with` gives it one that learned."""
    subject, target = origin.subject, TARGETS[origin.subject.target]
    recipes, threshold = paths_for(target, subject.sizes.typical_m), round(_THRESHOLD * good_enough(target), 3)
    operators = tuple(step.operator for step in recipes[0][:-1])
    nothing_tried: dict[str, Any] = {"price": None, "blocks": 0, "executions": 0, "states": (), "policies": {}}
    known_px = sum(int(lesson.truth.known[lesson.core.slices].sum()) for lesson in lessons)
    training = Training(
        seed=origin.seed,
        steps=steps,
        images=tuple(dict.fromkeys(place.signature for place in origin.places)),
        blocks=len(lessons),
        ground_m2=round(known_px * subject.resolution_m**2),
        objects=objects,
        search=Search(operators=operators, depth=len(operators), sequences=len(recipes), **nothing_tried),
        held_out_blocks=0,
        held_out=None,
        threshold=threshold,
    )
    about = About(
        **dict(subject),
        policy=Policy.PER_OBJECT,
        approximator=None,
        paths=tuple(KeptPath(steps=recipe, reward=0) for recipe in recipes),
        judge=Judge(kind="logistic", features=NAMES, threshold=threshold),
        training=training,
    )
    return Model(about, {"network": network, "judge": judge.trusting_the_map(len(NAMES))})
