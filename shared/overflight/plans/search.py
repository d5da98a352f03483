"""The offline half of a trial: fit the operators, expand every sequence, and turn rewards into choices."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.control import choice, values
from overflight.control.expansion import expand
from overflight.control.paths import prefixes
from overflight.control.scoring import Rows, found_in, scorer_for
from overflight.evaluation.tally import Tally
from overflight.files import Data
from overflight.learning.about import KeptPath, Policy, State
from overflight.learning.lessons import Lesson
from overflight.operators.contract import Arrays, Course, Recipe
from overflight.operators.library import LIBRARY
from overflight.plans.cache import Cache
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.trial import Source, arrays_in, save_arrays, set_up, trial_of

_POOLED = 2000  # the sequences of highest reward, among which the per-object policy looks for its few


class Choices(Data):
    """What one fold's rewards decide."""

    pool: tuple[KeptPath, ...]  # the per-object policy's
    portfolio: tuple[KeptPath, ...]  # for the policies that pick a path for each cell; the first is the static policy's
    f1: float  # of the pool's first
    states: tuple[State, ...]
    optimum: list[tuple[Recipe, Tally]]  # for each test block

    def paths(self, policy: Policy) -> tuple[KeptPath, ...]:
        return self.pool if policy is Policy.PER_OBJECT else self.portfolio[: None if policy.chooses_by_cell else 1]

    def recipes(self, policy: Policy) -> list[Recipe]:
        return [path.steps for path in self.paths(policy)]


def choices_of(results: Results, fold: int) -> Choices:
    return Choices.model_validate(results.value("aggregate", fold))


def _contents(lesson: Lesson) -> Iterator[NDArray[Any]]:
    patch, truth = lesson.patch, lesson.truth
    yield from (patch.pixels, patch.valid, truth.ids, truth.known, np.array(patch.angles.model_dump_json()))
    yield np.empty(0) if patch.quantiles is None else patch.quantiles
    yield from (shapely.get_coordinates(truth.shapes), np.array([*lesson.core, truth.size_px]))


def _fit(source: Source, unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    course, number = divmod(unit.index, len(trial.learners))
    operator, lessons = LIBRARY[trial.learners[number]], [source.lesson(unit, n) for n in trial.courses[course]]
    facts = not trial.subject.is_scored_by_pixels, trial.seed, trial.steps
    assert operator.fit is not None
    fit = partial(operator.fit, Course(lessons, *facts, unit.checkpoints, unit.report, trial.subject.resolution_m))
    inputs = (array for lesson in lessons for array in _contents(lesson))
    save_arrays(
        unit,
        Cache(unit.cache).arrays((operator.name, trial.subject.form, trial.subject.resolution_m, facts), inputs, fit),
    )
    return {}


def _expand(source: Source, unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    place, number = divmod(unit.index, len(trial.parts))
    tokens, referee = set_up(unit, source, trial.expanded[place])
    context, part = tokens.context, trial.parts[number]

    def compute() -> Arrays:
        rows, executions = expand(trial.graph, part, tokens.image, context, scorer_for(referee, context), unit.report)
        return {"rows": rows, "executions": np.array(executions)}

    fitted = (own[name] for own in context.fitted.values() for name in sorted(own))
    inputs = (*_contents(source.lesson(unit, trial.expanded[place])), *fitted)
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
    fold, graph, by_pixels = trial.folds[unit.index], trial.graph, trial.subject.is_scored_by_pixels
    allowed = graph.avoiding(fold.without)
    rows = [rows_of(unit.earlier, block)[allowed] for block in fold.learn]
    tallies = np.stack([each[:, :3] for each in rows])
    totals = tallies.sum(axis=0)
    rewards = values.rewards(totals, by_pixels)
    q = values.QValues(graph, allowed, rewards, trial.price or 0)
    best = int(np.searchsorted(allowed, q.best()))

    further_price = choice.FURTHER_PRICE if trial.price is None else trial.price
    table = graph.table[allowed]
    charges = values.charges(graph, table, range(graph.depth + 1), further_price)
    if by_pixels:  # one path, which begins as the best does, and whose later steps repay their cost
        pool = np.where(table[:, 0] == table[best, 0], rewards - charges, -np.inf).argmax(axis=0, keepdims=True)
    else:
        leading = np.argsort(-rewards, kind="stable")[:_POOLED]
        # The grouping earns little as one hypothesis, and may still find what the others miss.
        leading = np.union1d(leading, np.flatnonzero((table >= 0).sum(axis=1) == 2))
        recipes, found = [graph.recipe(n) for n in allowed[leading]], np.hstack([found_in(r[leading]) for r in rows])
        pool = leading[choice.pool(recipes, rewards[leading], found, int(totals[best, :2].sum()), further_price)]
    weights = choice.weights(tallies[:, best])
    portfolio = np.array(choice.portfolio(tallies, by_pixels, weights, charges, best))

    # What the approximators learn: each block's own Q-values, within the part of the graph that is kept.
    kept = np.sort(portfolio)
    own_q = values.QValues(graph, allowed[kept], values.rewards(tallies[:, kept], by_pixels), trial.price or 0)
    through = {edge: n for n in allowed[[*pool, *portfolio]].tolist() for edge in prefixes([graph.recipe(n)])}
    edges = prefixes(graph.recipe(n) for n in allowed[portfolio])
    by_edge = [own_q.at(through[edge], len(edge) - 1)[edge[-1]] for edge in edges]
    save_arrays(unit, {"q": np.transpose(by_edge), "weights": weights})

    states = {edge[:-1]: q.at(n, len(edge) - 1) for edge, n in through.items()} if fold.explains else {}
    tested = np.array([rows_of(unit.earlier, block)[allowed, :3] for block in fold.test])
    optimum = enumerate(values.optimum(tested, by_pixels)) if fold.test else ()

    def paths(places: NDArray[np.intp]) -> tuple[KeptPath, ...]:
        return tuple(KeptPath(steps=graph.recipe(allowed[place]), reward=rewards[place]) for place in places)

    return Choices(
        pool=paths(pool),
        portfolio=paths(portfolio),
        f1=Tally(*totals[pool[0]]).f1 or 0,
        states=tuple(
            State(after=after, q=tuple((step, round(float(value), 5)) for step, value in actions.items()))
            for after, actions in states.items()
        ),
        optimum=[(graph.recipe(allowed[place]), Tally(*tested[n, place].tolist())) for n, place in optimum],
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
