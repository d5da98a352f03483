"""The offline half of a trial: fit the operators, expand every sequence, and turn rewards into choices."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.control.earnings import Earnings
from overflight.control.expansion import expand
from overflight.control.scoring import Rows, scorer_for
from overflight.control.values import optimum
from overflight.evaluation.tally import Tally
from overflight.files import Data
from overflight.learning.about import KeptPath, Policy, State
from overflight.learning.lessons import Lesson
from overflight.operators.contract import Arrays, Context, Course, Recipe
from overflight.operators.library import LIBRARY
from overflight.plans.cache import Cache
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.trial import Source, arrays_in, save_arrays, set_up, trial_of


class Choices(Data):
    """What one fold's rewards decide."""

    pool: tuple[KeptPath, ...]  # the per-object policy's
    portfolio: tuple[KeptPath, ...]  # for the policies that pick a path for each cell; the first is the static policy's
    f1: float  # of the pool's first
    states: tuple[State, ...]
    optimum: list[Tally]  # for each test block

    def paths(self, policy: Policy) -> tuple[KeptPath, ...]:
        return self.pool if policy is Policy.PER_OBJECT else self.portfolio[: None if policy.chooses_by_cell else 1]

    def recipes(self, policy: Policy) -> list[Recipe]:
        return [path.steps for path in self.paths(policy)]


def choices_of(results: Results, fold: int) -> Choices:
    return Choices.model_validate(results.value("aggregate", fold))


def contents_of(lesson: Lesson) -> Iterator[NDArray[Any]]:
    patch, truth = lesson.patch, lesson.truth
    yield from (patch.pixels, patch.valid, truth.ids, truth.known, np.array(patch.angles.model_dump_json()))
    yield np.empty(0) if patch.quantiles is None else patch.quantiles
    yield from (shapely.get_coordinates(truth.shapes), np.array([*lesson.core, truth.size_px]))


def fitted_in(context: Context) -> Iterator[NDArray[Any]]:
    return (own[name] for own in context.fitted.values() for name in sorted(own))


def _fit(source: Source, unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    course, number = divmod(unit.index, len(trial.learners))
    operator, lessons = LIBRARY[trial.learners[number]], [source.lesson(unit, n) for n in trial.courses[course]]
    facts = not trial.subject.is_scored_by_pixels, trial.seed, trial.steps
    resolution_m, parts = trial.subject.resolution_m, trial.part_labels if operator.needs_parts else ()

    def fit() -> Arrays:
        assert operator.fit is not None
        try:
            return operator.fit(Course(lessons, *facts, unit.checkpoints, unit.report, resolution_m, parts))
        except Exception as cause:
            operator.blame(cause)
            raise

    inputs = (array for lesson in lessons for array in contents_of(lesson))
    key = operator.name, trial.subject.form, resolution_m, facts, parts
    save_arrays(unit, Cache(unit.cache).arrays(key, inputs, fit))
    return {}


def _expand(source: Source, unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    place, number = divmod(unit.index, len(trial.parts))
    tokens, referee = set_up(unit, source, trial.expanded[place])
    context, part = tokens.context, trial.parts[number]

    def compute() -> Arrays:
        rows, executions = expand(trial.graph, part, tokens.image, context, scorer_for(referee, context), unit.report)
        return {"rows": rows, "executions": np.array(executions)}

    inputs = (*contents_of(source.lesson(unit, trial.expanded[place])), *fitted_in(context))
    earned = Cache(unit.cache).arrays((trial.graph, part, trial.subject), inputs, compute)
    save_arrays(unit, {"rows": earned["rows"]})
    return {"executions": int(earned["executions"])}


def rows_of(results: Results, block: int) -> Rows:
    """What every sequence earned on a block."""
    trial = trial_of(results)
    first = trial.expanded.index(block) * len(trial.parts)
    return np.concatenate([arrays_in(results.folder("expand", first + n))["rows"] for n in range(len(trial.parts))])


def executions_in(results: Results) -> int:
    return sum(results.value("expand", index)["executions"] for index in range(results.count("expand")))


def _aggregate(unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    fold, by_pixels = trial.folds[unit.index], trial.subject.is_scored_by_pixels
    allowed = trial.graph.avoiding(fold.without)
    learn, test = ([rows_of(unit.earlier, block)[allowed] for block in blocks] for blocks in (fold.learn, fold.test))
    earnings, tested = Earnings(trial.graph, allowed, learn, by_pixels, trial.price), [rows[:, :3] for rows in test]
    save_arrays(unit, {"q": earnings.q_by_block(), "weights": earnings.weights})
    best = optimum(np.array(tested), by_pixels) if tested else ()
    return Choices(
        pool=earnings.kept(earnings.pool),
        portfolio=earnings.kept(earnings.portfolio),
        f1=Tally(*earnings.totals[earnings.pool[0]]).f1 or 0,
        states=earnings.states() if fold.explains else (),
        optimum=[Tally(*tallies[place].tolist()) for tallies, place in zip(tested, best, strict=True)],
    ).model_dump(mode="json")


def stages(source: Source) -> tuple[Stage, ...]:
    def name_part(spec: Json, done: Results, index: int) -> str:
        place, number = divmod(index, len(trial_of(done).parts))
        part = trial_of(done).parts[number]
        return f"{source.name(spec, done, trial_of(done).expanded[place])}, sequences {part.start}-{part.stop}"

    return (
        Stage(
            "fit",
            "Training",
            Work.TRAIN,
            partial(_fit, source),
            lambda spec, done: len(trial_of(done).courses) * len(trial_of(done).learners),
            lambda spec, done, index: trial_of(done).learners[index % len(trial_of(done).learners)],
            deadline_s=24 * 3600,
        ),
        Stage(
            "expand",
            "Expanding sequences",
            Work.EXPAND,
            partial(_expand, source),
            lambda spec, done: len(trial_of(done).expanded) * len(trial_of(done).parts),
            name_part,
        ),
        Stage(
            "aggregate",
            "Working out Q-values",
            Work.AGGREGATE,
            _aggregate,
            lambda spec, done: len(trial_of(done).folds),
        ),
    )
