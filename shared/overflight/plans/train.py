"""Training: a trial of all four policies on the labelled ground, and the model of the one that was asked for."""

from pathlib import Path

import numpy as np

from overflight.control.paths import cost, prefixes
from overflight.control.scoring import scoring_cost
from overflight.control.values import rewards
from overflight.evaluation.curves import Curve
from overflight.evaluation.tally import Scores, totals
from overflight.files import Data, File
from overflight.learning.about import About, Policy, Result, Search, Standing, Training
from overflight.learning.blocks import spread_evenly
from overflight.learning.examples import examine, examine_at_every_threshold
from overflight.learning.lessons import Lesson
from overflight.learning.model import Model, load_model, load_unchanged, publish_model
from overflight.outputs import publish
from overflight.plans import contest, inputs, search
from overflight.plans.ground import STAGES, ground_of, lesson_of, name_block, options_of, split_of, stretch_of
from overflight.plans.labelled import LabelledGround, area_file
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.trial import Contestant, Fold, Source, Trial, announce, trial_of

_LEAST_STEPS, _MOST_STEPS = 1500, 4500
_PIXELS_A_STEP = 400  # more ground repays more steps; a step shows the network 131,072 pixels
_FOLDS = 3
_EXPANSION_MS = 600_000  # nominal. A graph that would take longer is expanded on a sample of the blocks
_MOST_REWARDS = 30_000_000  # and so is one with more sequences times blocks, which one process must hold
_LEAST_BLOCKS = 5


class Trained(Data):
    model: Path
    about: About
    ground: LabelledGround
    left_out: list[str]  # images that had no labels
    remarks: list[str]  # on what was clipped, mended, dropped or assumed in the labels


def area_name(model: Path) -> str:
    """Of the file beside a model that holds the ground which was found to be labelled."""
    return f"{model.stem}.area.gpkg"


def _lesson(unit: Unit, block: int) -> Lesson:
    return lesson_of(unit.earlier, ground_of(unit.earlier), block, dict(split_of(unit.earlier).training).get(block, ()))


def trial_on(unit: Unit, blocks: list[int]) -> Trial:
    """A trial with no folds yet, whose operators are fitted to these blocks."""
    done, options, ground = unit.earlier, options_of(unit.spec), ground_of(unit.earlier)
    return Trial(
        subject=ground.subject(stretch_of(done), done.value("stretch")["levels"]),
        graph=ground.scaled(options.graph),
        price=options.price,
        seed=options.seed,
        steps=options.steps or int(np.clip(split_of(done).training_px / _PIXELS_A_STEP, _LEAST_STEPS, _MOST_STEPS)),
        block_px=max(int(np.prod(block.tile.window.shape)) for block in ground.blocks),
        courses=[blocks],
        folds=[],
        part_labels=options.parts,
    )


def to_expand(results: Results, trial: Trial, blocks: list[int], training_blocks: int) -> tuple[int, ...]:
    """These blocks' share of what can be afforded for all training and held-out blocks."""
    graph, all_blocks = trial.graph, training_blocks + len(split_of(results).held_out)
    block_ms = graph.work(scoring_cost(trial.subject.is_scored_by_pixels))[graph.root] * trial.block_px / 1e6
    affordable = max(min(_EXPANSION_MS / block_ms, _MOST_REWARDS / graph.count), _LEAST_BLOCKS)
    count = min(max(round(affordable * len(blocks) / all_blocks), 1), len(blocks))
    yes_px = [results.value("cut", number)["yes_px"] for number in blocks]
    return tuple(blocks[place] for place in spread_evenly(yes_px, count))


def _draw_up(unit: Unit) -> Json:
    split, approximators = split_of(unit.earlier), (options_of(unit.spec).approximator,)
    training = [number for number, _ in split.training]
    trial = trial_on(unit, training)
    learn, held_out = (to_expand(unit.earlier, trial, blocks, len(training)) for blocks in (training, split.held_out))
    rest = tuple(number for number in training if number not in learn)
    folds = [Fold(learn=learn, test=held_out, judge_also=rest, approximators=approximators, explains=True)]
    for test in (learn[start::_FOLDS] for start in range(_FOLDS) if len(learn) >= _FOLDS):
        folds.append(Fold(learn=tuple(n for n in learn if n not in test), test=test, approximators=approximators))
    return announce(unit, trial.model_copy(update={"folds": folds}))


def _result(results: Results, contestant: Contestant) -> Result:
    trial = trial_of(results)

    def standing(folds: range) -> Standing | None:
        outcomes = [contest.outcome_of(results, n, block, contestant) for n in folds for block in trial.folds[n].test]
        if not outcomes:
            return None
        best = [tally for n in folds for tally in search.choices_of(results, n).optimum]
        both = np.array([[outcome.tally for outcome in outcomes], best]).sum(axis=1)
        reward, optimum = rewards(both, trial.subject.is_scored_by_pixels).tolist()
        return Standing(reward=reward, optimum=optimum)

    def cost_in(fold: int) -> float:
        """A step that any cell of a tile asks for runs on all of it, and so does the first path."""
        recipes = search.choices_of(results, fold).recipes(contestant.policy)
        outcomes = (contest.outcome_of(results, fold, block, contestant) for block in trial.folds[fold].test)
        return cost([recipes[0], *(prefixes(recipes)[place] for outcome in outcomes for place in outcome.ran)])

    costs = [cost_in(number) for number, fold in enumerate(trial.folds) if fold.test]
    cross_validated, held_out = standing(range(1, len(trial.folds))), standing(range(1))
    return Result(cross_validated=cross_validated, held_out=held_out, cost=float(np.mean(costs)) if costs else None)


def _assemble(unit: Unit) -> Json:
    """Every policy's model, each in a file of its name."""
    for contestant, model in contest.models_of(unit.earlier, 0):
        model.save(unit.out / contestant.policy)
    return {}


def assembled(results: Results, policy: Policy) -> File:
    return File.at(results.folder("assemble") / policy)


def _score_held_out(unit: Unit) -> Json:
    model = load_unchanged(assembled(unit.earlier, options_of(unit.spec).policy))
    lesson = _lesson(unit, split_of(unit.earlier).held_out[unit.index])
    return {**examine(model, lesson).tallies, "sweep": examine_at_every_threshold(model, lesson).tolist()}


def _write_model(unit: Unit) -> Json:
    done, trial = unit.earlier, trial_of(unit.earlier)
    ground, split, model = (
        ground_of(done),
        split_of(done),
        load_unchanged(assembled(done, options_of(unit.spec).policy)),
    )
    held_out = [done.value("held_out", index) for index in range(len(split.held_out))]
    scores, sweeps = Scores.of(**totals(held_out)) if held_out else None, [each["sweep"] for each in held_out]
    used = sorted({block.image for block in ground.blocks})
    visited = {recipe[:end] for recipe in model.recipes for end in range(len(recipe))}
    training = Training(
        seed=trial.seed,
        steps=trial.steps,
        images=tuple(inputs.given_image(unit.spec, number).signature for number in used),
        blocks=len(split.training),
        ground_m2=round(split.training_px * ground.resolution_m**2),
        objects=split.training_objects,
        search=Search(
            operators=trial.graph.operators,
            depth=trial.graph.depth,
            price=trial.price,
            sequences=trial.graph.count,
            blocks=len(trial.folds[0].learn),
            executions=search.executions_in(done),
            states=tuple(state for state in search.choices_of(done, 0).states if state.after in visited),
            policies={contestant.policy: _result(done, contestant) for contestant in trial.folds[0].contestants},
        ),
        held_out_blocks=len(held_out),
        held_out=scores,
        threshold=model.about.judge.threshold,
        curve=Curve.of(sweeps, 0, ground.by_pixels, scores.hits + scores.misses) if scores else None,
    )
    Model(model.about.model_copy(update={"training": training}), model.fitted).save(unit.out / "model")
    return {}


def deliver(spec: Json, results: Results) -> Trained:
    out, ground = options_of(spec).out, ground_of(results)
    publish_model(model := results.folder("model") / "model", out)
    written = publish(out.parent, {area_name(out): found})[0] if (found := area_file(results)) else None
    return Trained(
        model=out,
        about=load_model(model).about,
        ground=ground.labelled.model_copy(update={"file": written}),
        left_out=ground.left_out,
        remarks=ground.remarks,
    )


_SOURCE = Source(_lesson, name_block)
PLAN = (
    *STAGES,
    Stage("trial", "Planning the search", Work.PREPARE, _draw_up),
    *search.stages(_SOURCE),
    *contest.stages(_SOURCE),
    Stage("assemble", "Assembling models", Work.AGGREGATE, _assemble),
    Stage(
        "held_out",
        "Scoring held-out blocks",
        Work.SCORE,
        _score_held_out,
        lambda spec, done: len(split_of(done).held_out),
        lambda spec, done, index: name_block(spec, done, split_of(done).held_out[index]),
    ),
    Stage("model", "Writing the model", Work.AGGREGATE, _write_model),
)
