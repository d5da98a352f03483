"""Training: the network, the expansion of operator paths, the choice among them, the judge, and an honest score."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from overflight.control.choice import keep_paths
from overflight.control.expansion import Earnings, expand
from overflight.control.rewards import Referee
from overflight.evaluation.tally import Scores, totals
from overflight.files import Data, File
from overflight.imagery.pixels import Patch
from overflight.learning import judge
from overflight.learning.examples import Examples, examine, examples
from overflight.learning.model import About, KeptPath, Model, Training, load_model, load_unchanged, publish_model
from overflight.operators.library import LIBRARY
from overflight.operators.operator import Arrays, Context, Course, Fit
from overflight.operators.tokens import Colour
from overflight.plans import inputs
from overflight.plans.ground import STAGES, Ground, ground_of, lesson_of, name_block, options_of, split_of, stretch_of
from overflight.plans.plan import Json, Results, Stage, Unit, Work

_ARRAYS = "arrays.npz"
_LEAST_STEPS, _MOST_STEPS = 1500, 4500
_PIXELS_A_STEP = 400  # more ground repays more steps; a step shows the network 131,072 pixels


class Trained(Data):
    model: Path
    about: About
    area: Path | None
    left_out: list[str]  # images that had no labels


def _steps(spec: Json, results: Results) -> int:
    by_ground = int(np.clip(split_of(results).training_px / _PIXELS_A_STEP, _LEAST_STEPS, _MOST_STEPS))
    return options_of(spec).steps or by_ground


def _learners(results: Results) -> dict[str, Fit]:
    """The target's operators that learn from labels."""
    return {name: fit for name in ground_of(results).target.operators if (fit := LIBRARY[name].fit)}


def _fit_operator(unit: Unit) -> Json:
    ground, fit = ground_of(unit.earlier), list(_learners(unit.earlier).values())[unit.index]
    lessons = [lesson_of(unit.earlier, ground, *block) for block in split_of(unit.earlier).training]
    steps, seed = _steps(unit.spec, unit.earlier), options_of(unit.spec).seed
    arrays = fit(Course(lessons, not ground.by_pixels, seed, steps, unit.checkpoints, unit.report))
    safetensors.numpy.save_file(dict(arrays), unit.out / "fitted")
    return {}


@lru_cache(maxsize=8)
def _arrays(file: File) -> Arrays:
    return safetensors.numpy.load_file(file.path)


def _fitted(results: Results) -> dict[str, Arrays]:
    return {name: _arrays(File.at(results.folder("fit", n) / "fitted")) for n, name in enumerate(_learners(results))}


def _kept_paths(results: Results) -> list[KeptPath]:
    return [KeptPath.model_validate(path) for path in results.value("aggregate")["kept"]]


def _training_block(unit: Unit) -> tuple[Ground, Patch, Context, Referee]:
    ground, split = ground_of(unit.earlier), split_of(unit.earlier)
    lesson = lesson_of(unit.earlier, ground, *split.training[unit.index])
    context = Context(ground.resolution_m, lesson.patch.valid, _fitted(unit.earlier))
    return ground, lesson.patch, context, Referee(lesson.truth, lesson.core, ground.by_pixels)


def _saved_by(results: Results, stage: str) -> Iterator[dict[str, Any]]:
    for index in range(results.count(stage)):
        with np.load(results.folder(stage, index) / _ARRAYS) as stored:
            yield dict(stored)


def _expand(unit: Unit) -> Json:
    ground, patch, context, referee = _training_block(unit)
    np.savez(unit.out / _ARRAYS, **expand(ground.recipes, Colour(patch.pixels), context, referee)._asdict())
    return {}


def _aggregate(unit: Unit) -> Json:
    ground = ground_of(unit.earlier)
    earned = Earnings.total([Earnings(**arrays) for arrays in _saved_by(unit.earlier, "expand")])
    recipes, rewards = ground.recipes, earned.rewards(ground.by_pixels)
    kept = keep_paths(recipes, rewards, earned.found)
    return {
        "kept": [KeptPath(steps=recipes[path], reward=rewards[path]).model_dump(mode="json") for path in kept],
        "f1": earned.tally(kept[0]).f1 or 0,
    }


def _generate(unit: Unit) -> Json:
    ground, patch, context, referee = _training_block(unit)
    recipes = [path.steps for path in _kept_paths(unit.earlier)]
    np.savez(unit.out / _ARRAYS, **examples(recipes, patch, context, referee, ground.whole_px)._asdict())
    return {}


def _train_judge(unit: Unit) -> Json:
    pooled = Examples.pooled([Examples(**arrays) for arrays in _saved_by(unit.earlier, "candidates")])
    f1 = unit.earlier.value("aggregate")["f1"]
    about = ground_of(unit.earlier).about(_kept_paths(unit.earlier), f1, stretch_of(unit.earlier))
    Model(about, _fitted(unit.earlier) | {"judge": judge.fit(*pooled)}).save(unit.out / "model")
    return {}


def _score_held_out(unit: Unit) -> Json:
    model = load_unchanged(File.at(unit.earlier.folder("judge") / "model"))
    lesson = lesson_of(unit.earlier, ground_of(unit.earlier), split_of(unit.earlier).held_out[unit.index])
    return examine(model, lesson).tallies


def _write_model(unit: Unit) -> Json:
    done = unit.earlier
    ground, split, model = ground_of(done), split_of(done), load_model(done.folder("judge") / "model")
    held_out = [done.value("held_out", index) for index in range(len(split.held_out))]
    used = sorted({block.image for block in ground.blocks})
    training = Training(
        seed=options_of(unit.spec).seed,
        steps=_steps(unit.spec, done),
        images=tuple(inputs.given_image(unit.spec, number).signature for number in used),
        blocks=len(split.training),
        ground_m2=round(split.training_px * ground.resolution_m**2),
        objects=split.training_objects,
        paths_tried=len(ground.recipes),
        held_out_blocks=len(held_out),
        held_out=Scores.of(**totals(held_out)) if held_out else None,
    )
    Model(model.about.model_copy(update={"training": training}), model.fitted).save(unit.out / "model")
    return {}


def deliver(spec: Json, results: Results) -> Trained:
    out, area = options_of(spec).out, options_of(spec).area
    publish_model(results.folder("model") / "model", out)
    return Trained(
        model=out, about=load_model(out).about, area=area.path if area else None, left_out=ground_of(results).left_out
    )


def _on_blocks(name: str, title: str, work: Work, run: Callable[[Unit], Json], held_out: bool = False) -> Stage:
    def numbers(results: Results) -> list[int]:
        return split_of(results).held_out if held_out else [number for number, _ in split_of(results).training]

    return Stage(
        name,
        title,
        work,
        run,
        count=lambda spec, done: len(numbers(done)),
        describe=lambda spec, done, index: name_block(spec, done, numbers(done)[index]),
    )


PLAN = (
    *STAGES,
    Stage("fit", "Training", Work.TRAIN, _fit_operator, lambda spec, done: len(_learners(done)), deadline_s=24 * 3600),
    _on_blocks("expand", "Trying operator paths", Work.EXPAND, _expand),
    Stage("aggregate", "Choosing paths", Work.AGGREGATE, _aggregate),
    _on_blocks("candidates", "Generating candidates", Work.GENERATE, _generate),
    Stage("judge", "Training the judge", Work.TRAIN, _train_judge),
    _on_blocks("held_out", "Scoring held-out blocks", Work.SCORE, _score_held_out, held_out=True),
    Stage("model", "Writing the model", Work.AGGREGATE, _write_model),
)
