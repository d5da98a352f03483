"""The online half of a trial: watch the kept paths, teach every policy, and try each on blocks that it did not see."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.control import belief, policies
from overflight.control.observations import Observer
from overflight.control.paths import Tokens, prefixes
from overflight.control.scoring import scorer_for
from overflight.evaluation.tally import Tally
from overflight.learning import judge
from overflight.learning.about import About, Approximator, Judge, Policy
from overflight.learning.examples import Examples, examples
from overflight.learning.model import Model
from overflight.objects.decision import decide
from overflight.objects.features import names_for
from overflight.operators.contract import Arrays, Recipe
from overflight.operators.library import LIBRARY
from overflight.operators.tokens import Hypothesis, Labeling, Parallelograms
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.search import choices_of
from overflight.plans.trial import Contestant, Fold, Source, Trial, arrays_in, fitted_for, save_arrays, set_up, trial_of

_JUDGED = (Policy.PER_OBJECT, Policy.STATIC)  # the other policies also hand the judge a single hypothesis

_BELIEVING = Contestant(Policy.LEAST_COMMITMENT, Approximator.LINEAR)


class Outcome(NamedTuple):
    """Of one contestant on one block."""

    tally: Tally
    ran: list[int]  # places among the prefixes of its model's paths


def _under(prefix: object, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _has_belief(trial: Trial, fold: Fold) -> bool:
    return trial.subject.is_scored_by_pixels and _BELIEVING in fold.contestants


def _observe(source: Source, unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    block = trial.observed[unit.index]
    tokens, referee = set_up(unit, source, block)
    observer = Observer(tokens, referee.core)
    arrays: dict[str, NDArray[Any]] = {}
    examples_of = cache(partial(examples, tokens=tokens, referee=referee, whole_px=trial.subject.whole_px))
    for number, fold in enumerate(trial.folds):
        if block in (*fold.learn, *fold.judge_also):
            choices = choices_of(unit.earlier, number)
            for policy in _JUDGED:
                columns = examples_of(policy, tuple(choices.recipes(policy)))._asdict()
                arrays |= {f"{number}/{policy}/{name}": column for name, column in columns.items()}
            for policy in {each.policy for each in fold.contestants if each.approximator and block in fold.learn}:
                arrays[f"{number}/{policy}"] = policies.observed(policy, observer, choices.recipes(policy))
            if block in fold.learn and _has_belief(trial, fold):
                count, recipes = belief.TAUGHT_PIXELS // len(fold.learn), choices.recipes(Policy.LEAST_COMMITMENT)
                pixels = belief.examples(observer, recipes, referee, count)
                arrays |= {f"{number}/belief/{name}": column for name, column in pixels.items()}
    save_arrays(unit, arrays)
    return {}


def _learn(unit: Unit) -> Json:
    done, trial = unit.earlier, trial_of(unit.earlier)
    fold, choices = trial.folds[unit.index], choices_of(done, unit.index)
    seen = [
        arrays_in(done.folder("observe", trial.observed.index(block)), f"{unit.index}/")
        for block in (*fold.learn, *fold.judge_also)
    ]
    learned = {p: judge.fit(*Examples.pooled([Examples(**_under(p, each)) for each in seen])) for p in _JUDGED}
    arrays = {f"judge/{policy}/{name}": array for policy, own in learned.items() for name, array in own.items()}
    if _has_belief(trial, fold):
        pixels = Examples.pooled([Examples(**_under("belief", each)) for each in seen[: len(fold.learn)]])
        if judge.has_enough(pixels.is_right):
            arrays |= {f"belief/{name}": array for name, array in judge.fit(*pixels).items()}
    earned = arrays_in(done.folder("aggregate", unit.index))
    for contestant in fold.contestants:
        policy, approximator = contestant
        if approximator:
            observed = np.stack([each[policy] for each in seen[: len(fold.learn)]])
            own = policies.teach(policy, approximator, choices.recipes(policy), observed, **earned, seed=trial.seed)
            arrays |= {f"{contestant}/{name}": array for name, array in own.items()}
    save_arrays(unit, arrays)
    return {}


def models_of(results: Results, fold: int, block: int = 0) -> Iterator[tuple[Contestant, Model]]:
    """What a fold learned, with the operators as they were fitted for this block."""
    trial, choices, fitted = trial_of(results), choices_of(results, fold), fitted_for(results, block)
    arrays = arrays_in(results.folder("learn", fold))
    for contestant in trial.folds[fold].contestants:
        policy, approximator = contestant
        is_pooled = policy is Policy.PER_OBJECT
        gives = {LIBRARY[path.steps[-2].operator].gives for path in choices.paths(policy)}
        names = names_for(is_pooled and Parallelograms in gives)
        about = About(
            **dict(trial.subject),
            policy=policy,
            approximator=approximator,
            paths=choices.paths(policy),
            # A whole hypothesis is submitted as it is, and the judge only scores its objects.
            judge=Judge(kind="logistic", features=names, threshold=judge.threshold_for(choices.f1) if is_pooled else 0),
        )
        used = {step.operator for path in about.paths for step in path.steps}
        own = {name: each for name, each in fitted.items() if name in used}
        own["judge"] = _under(f"judge/{policy if is_pooled else Policy.STATIC}", arrays)
        if contestant == _BELIEVING and (believed := _under("belief", arrays)):
            own["belief"] = believed
        yield contestant, Model(about, own | ({"policy": _under(contestant, arrays)} if approximator else {}))


def submitted(model: Model, tokens: Tokens, observer: Observer) -> tuple[Hypothesis, list[Recipe], int | None]:
    """What a model makes of the observer's cell, the paths that it ran for that, and the one that it picked."""
    if model.about.policy is Policy.PER_OBJECT:
        ids, boxes, *_ = decide(model, tokens, [observer.cell])
        return Labeling(ids, len(boxes), tokens.labeling(model.recipes[0]).evidence), model.recipes, None
    path, ran = policies.choose(model, observer)
    return tokens.hypothesis(model.recipes[path]), ran, path


def _try(source: Source, unit: Unit) -> Json:
    trial = trial_of(unit.earlier)
    block = trial.tested[unit.index]
    tokens, referee = set_up(unit, source, block)
    observer, scorer = Observer(tokens, referee.core), scorer_for(referee, tokens.context)
    outcomes: Json = {}
    for number in (number for number, fold in enumerate(trial.folds) if block in fold.test):
        for contestant, model in models_of(unit.earlier, number, block):
            hypothesis, ran, _ = submitted(model, tokens, observer)
            places = list(map(prefixes(model.recipes).index, prefixes(ran)))
            outcomes[f"{number}/{contestant}"] = Outcome(Tally(*scorer.row(hypothesis)[:3].tolist()), places)
    return outcomes


def outcome_of(results: Results, fold: int, block: int, contestant: Contestant) -> Outcome:
    tally, *rest = results.value("try", trial_of(results).tested.index(block))[f"{fold}/{contestant}"]
    return Outcome(Tally(*tally), *rest)


def stages(source: Source) -> tuple[Stage, ...]:
    return (
        Stage(
            "observe",
            "Generating candidates",
            Work.GENERATE,
            partial(_observe, source),
            lambda spec, done: len(trial_of(done).observed),
            lambda spec, done, index: source.name(spec, done, trial_of(done).observed[index]),
        ),
        Stage("learn", "Teaching policies", Work.TRAIN, _learn, lambda spec, done: len(trial_of(done).folds)),
        Stage(
            "try",
            "Comparing policies",
            Work.SCORE,
            partial(_try, source),
            lambda spec, done: len(trial_of(done).tested),
            lambda spec, done, index: source.name(spec, done, trial_of(done).tested[index]),
        ),
    )
