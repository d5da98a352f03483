"""Do rewards and the judge need a network's outputs on ground that it has not seen?

A third of the blocks of train/ are kept for scoring. One network learns from the rest, and makes every scored
detection. Paths and the judge are learned once from its outputs on its own training blocks, and once from two more
networks that each saw half of those blocks, as many times over, and are run on the other half.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.harness import about, folder_of, header, row
from overflight.control.choice import keep_paths
from overflight.control.expansion import Earnings, expand
from overflight.control.rewards import Referee
from overflight.evaluation.tally import Tally
from overflight.imagery.raster import find_images
from overflight.learning import judge
from overflight.learning.examples import Examples, examine, examples
from overflight.learning.lessons import Lesson
from overflight.learning.model import KeptPath, Model
from overflight.learning.training import fit
from overflight.operators.operator import Arrays, Context, Course
from overflight.operators.tokens import Colour
from overflight.plans.ground import STAGES, Ground, Options, ground_of, hidden_parts, lesson_of
from overflight.plans.inputs import spec_of
from overflight.plans.loop import run_stages

_STEPS = 3000  # two thirds of the default, for two thirds of the ground


def _network(lessons: list[Lesson], steps: int) -> Arrays:
    with TemporaryDirectory() as checkpoints:
        return fit(Course(lessons, True, 0, steps, Path(checkpoints), lambda share: None))


def _learn(ground: Ground, taught: list[tuple[Lesson, Arrays]], network: Arrays) -> Model:
    blocks = [
        (
            lesson.patch,
            Context(ground.resolution_m, lesson.patch.valid, {"network": own}),
            Referee(lesson.truth, lesson.core, False),
        )
        for lesson, own in taught
    ]
    recipes = ground.recipes
    earned = Earnings.total([expand(recipes, Colour(patch.pixels), *rest) for patch, *rest in blocks])
    rewards = earned.rewards(by_pixels=False)
    kept = [KeptPath(steps=recipes[path], reward=rewards[path]) for path in keep_paths(recipes, rewards, earned.found)]
    pooled = Examples.pooled([examples([path.steps for path in kept], *block, ground.whole_px) for block in blocks])
    return Model(ground.about(kept, kept[0].reward), {"network": network, "judge": judge.fit(*pooled)})


def _measure(name: str) -> list[float]:
    known = folder_of(name) / "train"
    options = Options(target=about(name)["target"], area=None, seed=0, steps=None, out=Path())
    spec = spec_of(options, find_images([known / "images"]), known / "labels")
    with run_stages(STAGES, spec) as results:
        ground = ground_of(results)
        scored, one, other = (list(range(start, len(ground.blocks), 3)) for start in range(3))

        def lessons(numbers: list[int], hidden: list[int]) -> list[Lesson]:
            parts = hidden_parts(spec, ground, hidden)
            return [lesson_of(results, ground, number, parts[number]) for number in numbers]

        network = _network(lessons(one + other, scored), _STEPS)
        in_sample = _learn(ground, [(lesson, network) for lesson in lessons(one + other, scored)], network)
        crossed = []
        for seen, unseen in ((one, other), (other, one)):
            half = _network(lessons(seen, scored + unseen), _STEPS // 2)
            crossed += [(lesson, half) for lesson in lessons(unseen, scored)]
        models = in_sample, _learn(ground, crossed, network)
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
