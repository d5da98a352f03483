"""Would more labels help? Train again on nested shares of the training blocks, and score each on the held-out ones.

All shares are one trial, so they train side by side. Each has its own numbers for the blocks, since each hides
other ground in their halos. The full share's blocks are those of `train`, so the cache holds its operators.
"""

from pathlib import Path

import numpy as np

from overflight.errors import LabelError
from overflight.evaluation.trend import Trend, Verdict, trend_of
from overflight.files import Data
from overflight.imagery.tiles import Window
from overflight.learning.examples import examine
from overflight.learning.lessons import Lesson
from overflight.outputs import publish
from overflight.plans import contest, inputs, search, train
from overflight.plans.ground import STAGES, ground_of, hidden_parts, lesson_of, name_block, options_of, split_of
from overflight.plans.plan import Job, Json, Results, Stage, Unit, Work
from overflight.plans.trial import Fold, Source, announce, trial_of

CURVE_FILE = "learning-curve.json"
_HALVINGS = 3
_FEWEST_HELD_OUT = 3


class Point(Data):
    share: float  # of the training ground
    objects: int
    ground_m2: float
    score: float  # F1, or IoU by pixels
    low: float  # the ends of a 90% interval, for the choice of held-out ground but not for the seed
    high: float


class LearningCurve(Data):
    points: list[Point]  # the smallest share first
    by_pixels: bool
    verdict: Verdict
    advice: str


def learning_curve_job(training: Job, out: Path) -> Job:
    """`training` is the job that trains the model. The folder `out` gets `CURVE_FILE`, and no model is written."""
    title = inputs.title_of("Learning curve on", inputs.given_images(training.spec))
    return Job("learning-curve", training.spec | {"out": str(out.absolute())}, title)


def _cuts(results: Results, blocks: list[int], name: str) -> list[int]:
    return [results.value("cut", block)[name] for block in blocks]


def _share_out(unit: Unit) -> Json:
    """Each share is every other block of the next larger one, from the fullest to the emptiest."""
    done, ground, split = unit.earlier, ground_of(unit.earlier), split_of(unit.earlier)
    training, rng = [block for block, _ in split.training], np.random.default_rng(options_of(unit.spec).seed)
    yes_px = dict(zip(training, _cuts(done, training, "yes_px"), strict=True))
    shares, ranked = [training], sorted(training, key=lambda block: -yes_px[block])
    while len(shares) <= _HALVINGS and len(ranked) > 1 and yes_px[ranked[1]]:
        ranked = ranked[rng.integers(2) :: 2]
        shares.insert(0, sorted(ranked))
    is_marked = any(_cuts(done, split.held_out, "yes_px" if ground.by_pixels else "objects"))
    if len(split.held_out) < _FEWEST_HELD_OUT or len(shares) < 2 or not is_marked:
        raise LabelError(
            f"There is too little labelled ground for a learning curve: {len(split.held_out)} block(s) are held out, "
            f"and it needs {_FEWEST_HELD_OUT}, with objects. With so little, more labels are very likely to help."
        )
    blocks = []
    for share in shares:
        hidden = hidden_parts(unit.spec, ground, sorted({*split.held_out, *training} - set(share)))
        for block in share:
            window = ground.blocks[block].tile.window
            blocks.append((block, [part for part in hidden[block] if all(part.clipped(window).shape)]))
    return {"shares": shares, "blocks": blocks}


def _shares(results: Results) -> list[list[int]]:
    return list(results.value("shares")["shares"])


def _lesson(unit: Unit, number: int) -> Lesson:
    block, hidden = unit.earlier.value("shares")["blocks"][number]
    return lesson_of(unit.earlier, ground_of(unit.earlier), block, [Window(*part) for part in hidden])


def _name_lesson(spec: Json, results: Results, number: int) -> str:
    return name_block(spec, results, results.value("shares")["blocks"][number][0])


def _draw_up(unit: Unit) -> Json:
    options, trial = options_of(unit.spec), train.trial_on(unit, [])
    approximators = (options.approximator,) if options.policy.chooses_by_cell else ()
    courses: list[list[int]] = []
    folds = []
    for share in _shares(unit.earlier):
        numbers = {block: number for number, block in enumerate(share, sum(map(len, courses)))}
        learn = tuple(numbers[block] for block in train.to_expand(unit.earlier, trial, share, len(share)))
        rest = tuple(number for number in numbers.values() if number not in learn)
        folds.append(Fold(learn=learn, test=(), judge_also=rest, approximators=approximators))
        courses.append(list(numbers.values()))
    course_of = {number: course for course, numbers in enumerate(courses) for number in numbers}
    return announce(unit, trial.model_copy(update={"courses": courses, "course_of": course_of, "folds": folds}))


def _tested(results: Results, index: int) -> tuple[int, int]:
    """A share, and a held-out block."""
    held_out = split_of(results).held_out
    return index // len(held_out), held_out[index % len(held_out)]


def _score(unit: Unit) -> Json:
    done, (share, block) = unit.earlier, _tested(unit.earlier, unit.index)
    models = contest.models_of(done, share, trial_of(done).courses[share][0])
    model = next(model for contestant, model in models if contestant.policy is options_of(unit.spec).policy)
    return examine(model, lesson_of(done, ground_of(done), block)).tallies


def _advice(trend: Trend, by_pixels: bool) -> str:
    gain, low, high = trend.gain
    change = f"The second half of the labels changed {'IoU' if by_pixels else 'F1'} by {gain:+.2f}"
    return {
        "rising": f"{change}, so more labels are likely to help.",
        "flat": f"{change}, so more of the same are unlikely to help. Label ground that looks different instead.",
        "unsure": f"{change} (between {low:+.2f} and {high:+.2f}), which is too little evidence to tell. "
        "More labelled ground would make the answer clearer.",
    }[trend.verdict]


def _report(unit: Unit) -> Json:
    done, ground, shares = unit.earlier, ground_of(unit.earlier), _shares(unit.earlier)
    tallies = [done.value("score", n)["pixels" if ground.by_pixels else "objects"] for n in range(done.count("score"))]
    trend = trend_of(np.reshape(tallies, (len(shares), -1, 3)), ground.by_pixels, options_of(unit.spec).seed)
    known_px = [sum(_cuts(done, share, "known_px")) for share in shares]
    points = [
        Point(
            share=own_px / known_px[-1],
            objects=sum(_cuts(done, share, "objects")),
            ground_m2=round(own_px * ground.resolution_m**2),
            score=score,
            low=low,
            high=high,
        )
        for share, own_px, (score, low, high) in zip(shares, known_px, trend.scores, strict=True)
    ]
    advice = _advice(trend, ground.by_pixels)
    curve = LearningCurve(points=points, by_pixels=ground.by_pixels, verdict=trend.verdict, advice=advice)
    (unit.out / CURVE_FILE).write_text(curve.model_dump_json(indent=2), "utf-8")
    return curve.model_dump(mode="json")


def deliver(spec: Json, results: Results) -> LearningCurve:
    publish(Path(spec["out"]), {CURVE_FILE: results.folder("report") / CURVE_FILE})
    return LearningCurve.model_validate(results.value("report"))


_SOURCE = Source(_lesson, _name_lesson)
PLAN = (
    *STAGES,
    Stage("shares", "Halving the labels", Work.PREPARE, _share_out),
    Stage("trial", "Planning the search", Work.PREPARE, _draw_up),
    *search.stages(_SOURCE),
    *contest.stages(_SOURCE),
    Stage(
        "score",
        "Scoring held-out blocks",
        Work.SCORE,
        _score,
        lambda spec, done: len(_shares(done)) * len(split_of(done).held_out),
        lambda spec, done, index: name_block(spec, done, _tested(done, index)[1]),
    ),
    Stage("report", "Drawing the curve", Work.AGGREGATE, _report),
)
