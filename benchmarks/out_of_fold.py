"""Do rewards and the judge need a network's outputs on ground that it has not seen?

A third of the blocks of train/ are kept for scoring. One network learns from the rest, and makes every scored
detection. Paths and the judge are learned once from its outputs on its own training blocks, and once from two more
networks that each saw half of those blocks, as many times over, and are run on the other half.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import about, folder_of, header, row
from overflight.api import training_job
from overflight.control.earnings import Earnings
from overflight.control.expansion import expand
from overflight.control.graph import Graph
from overflight.control.paths import Tokens
from overflight.control.rewards import Referee
from overflight.control.scoring import scorer_for
from overflight.evaluation.tally import Tally
from overflight.learning import judge
from overflight.learning.about import About, Judge, Policy
from overflight.learning.examples import Examples, examine, examples
from overflight.learning.lessons import Lesson
from overflight.learning.model import Model
from overflight.learning.training import fit
from overflight.objects.features import NAMES
from overflight.operators.contract import Arrays, Context, Course
from overflight.plans.ground import STAGES, Ground, ground_of, hidden_parts, lesson_of, options_of
from overflight.plans.loop import run_stages

_BY_NETWORK = "network,threshold,opening,components,part_at_cores,part_at_outlines,part_at_peaks,drop_small"
_STEPS = 3000  # two thirds of the default, for two thirds of the ground


def _network(lessons: list[Lesson], steps: int, resolution_m: float) -> Arrays:
    with TemporaryDirectory() as checkpoints:
        return fit(Course(lessons, True, 0, steps, Path(checkpoints), lambda share: None, resolution_m))


def _learn(ground: Ground, graph: Graph, taught: list[tuple[Lesson, Arrays]], network: Arrays) -> Model:
    blocks = [
        (
            Tokens(lesson.patch, Context.of(lesson.patch, ground.resolution_m, {"network": own})),
            Referee(lesson.truth, lesson.core, False),
        )
        for lesson, own in taught
    ]
    everything, subject = range(graph.count), ground.subject()
    rows = [expand(graph, everything, t.image, t.context, scorer_for(referee, t.context)).rows for t, referee in blocks]
    earnings = Earnings(graph, np.arange(graph.count), rows, False, None)
    kept = earnings.kept(earnings.pool)
    recipes = [path.steps for path in kept]
    pooled = Examples.pooled([examples(Policy.PER_OBJECT, recipes, *block, subject.whole_px) for block in blocks])
    about = About(
        **dict(subject),
        policy=Policy.PER_OBJECT,
        approximator=None,
        paths=kept,
        judge=Judge(kind="logistic", features=NAMES, threshold=judge.threshold_for(kept[0].reward)),
    )
    return Model(about, {"network": network, "judge": judge.fit(*pooled)})


def _measure(name: str) -> list[float]:
    known = folder_of(name) / "train"
    spec = training_job(known / "images", known / "labels", about(name)["target"], "unused", operators=_BY_NETWORK).spec
    with run_stages(STAGES, spec) as results:
        ground = ground_of(results)
        graph = ground.scaled(options_of(spec).graph)
        scored, one, other = (list(range(start, len(ground.blocks), 3)) for start in range(3))

        def lessons(numbers: list[int], hidden: list[int]) -> list[Lesson]:
            parts = hidden_parts(spec, ground, hidden)
            return [lesson_of(results, ground, number, parts[number]) for number in numbers]

        network = _network(lessons(one + other, scored), _STEPS, ground.resolution_m)
        in_sample = _learn(ground, graph, [(lesson, network) for lesson in lessons(one + other, scored)], network)
        crossed = []
        for seen, unseen in ((one, other), (other, one)):
            half = _network(lessons(seen, scored + unseen), _STEPS // 2, ground.resolution_m)
            crossed += [(lesson, half) for lesson in lessons(unseen, scored)]
        models = in_sample, _learn(ground, graph, crossed, network)
        tallies = [Tally.total(examine(model, lesson).objects for lesson in lessons(scored, [])) for model in models]
        return [tally.f1 or 0 for tally in tallies]


def run(names: Sequence[str]) -> None:
    header("Set", "F1, own outputs", "F1, out-of-fold outputs")
    scores = []
    for name in names:
        if about(name)["labels"] != "masks":
            scores.append(_measure(name))
            row(f"`{name}`", *scores[-1])
    row("mean", *map(mean, zip(*scores, strict=True)))
