"""What the studies of MR ADORE share: the rendered views, the library, and a trial of policies on them.

As in the paper, the library is fixed before the trial. Operators are fitted to one view, at noon and from straight
above, of a nursery: a forest that is never scored.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.control.graph import Graph
from overflight.control.request import suited
from overflight.control.values import Values, rewards
from overflight.files import Data
from overflight.imagery.ground import moved
from overflight.imagery.pixels import Patch, quantiles_of
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.sizes import Sizes
from overflight.labels.truth import Truth, regions
from overflight.learning.about import Subject
from overflight.learning.blocks import load_lesson, save_lesson
from overflight.learning.lessons import Lesson
from overflight.operators.library import BUILT_IN
from overflight.operators.network import network
from overflight.operators.tokens import Labeling
from overflight.plans import contest, search
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.plans.trial import Contestant, Fold, Source, Trial, announce, trial_of
from overflight.scenes import Scene, render_forest
from overflight.targets import TARGETS

SIDE_PX = 256
RESOLUTION_M = 0.25
CROWN_M = 5.0
_COVER = 0.4  # in a closed canopy, calling every pixel a tree would score as well as the paper's optimum
_NETWORK_STEPS = 600

FULL = tuple(name for name in suited(BUILT_IN, TARGETS["cover"]) if BUILT_IN[name].bands <= 3)
CLASSICAL = tuple(name for name in FULL if name != network.name and BUILT_IN[name].gives is not Labeling)


class Options(Data):
    seed: int  # no two seeds share a forest
    forests: int
    depth: int


class View(NamedTuple):
    forest: int  # 0 is the nursery
    hour: int = 12
    offset_m: int = 0
    labelled_percent: int = 100  # of the truth's pixels


NURSERY = View(0)


def options_of(spec: Json) -> Options:
    return Options.model_validate(spec["options"])


def resized(truth: NDArray[np.bool_], percent: int) -> NDArray[np.bool_]:
    """The truth, dilated or eroded until it has this share of its pixels."""
    inward, outward = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) for side in (truth, ~truth))
    # Many pixels lie at one distance, and those of them that are needed must not all come from the top rows.
    order = np.lexsort((np.random.default_rng(0).random(truth.size), (outward - inward).ravel()))
    kept = np.zeros(truth.size, bool)
    kept[order[: round(truth.sum() * percent / 100)]] = True
    return kept.reshape(truth.shape)


@lru_cache(maxsize=32)
def _scene(seed: int, hour: int, offset_m: float) -> Scene:
    """Views that differ only in their labels share one."""
    return render_forest(seed, SIDE_PX, RESOLUTION_M, datetime(2024, 8, 20, hour, tzinfo=UTC), offset_m, _COVER)


def rendered(seed: int, view: View) -> Lesson:
    scene, window = _scene(100 * seed + view.forest, view.hour, view.offset_m), whole((SIDE_PX, SIDE_PX))
    yes = resized(burn(moved(scene.truth, ~scene.transform), window) > 0, view.labelled_percent)
    valid = np.ones(window.shape, bool)
    patch = Patch(scene.pixels, valid, quantiles_of(scene.pixels.reshape(-1, 3)))
    return Lesson(patch, Truth(Form.MASKS, *regions(yes), valid, CROWN_M / RESOLUTION_M), window)


def lesson(unit: Unit, block: int) -> Lesson:
    return load_lesson(unit.earlier.folder("render", block) / "block.npz")


def _name(spec: Json, results: Results, block: int) -> str:
    return f"view {block}"


SOURCE = Source(lesson, _name)


def trial_for(
    options: Options, graph: Graph, folds: list[Fold], courses: list[list[int]], course_of: dict[int, int]
) -> Trial:
    subject = Subject(
        target="crowns",
        form=Form.MASKS,
        bands=3,
        stretch=None,
        resolution_m=RESOLUTION_M,
        sizes=Sizes(typical_m=CROWN_M, large_m=3 * CROWN_M),
        whole_px=SIDE_PX // 2,
        cell_px=SIDE_PX,
    )
    return Trial(
        subject=subject,
        graph=graph,
        price=0,
        seed=options.seed,
        steps=_NETWORK_STEPS,
        block_px=SIDE_PX**2,
        courses=courses,
        course_of=course_of,
        folds=folds,
    )


def stages(views: Callable[[Options], Sequence[View]], trial: Callable[[Options], Trial]) -> tuple[Stage, ...]:
    """The trial's blocks are the views, by number."""

    def render(unit: Unit) -> Json:
        options = options_of(unit.spec)
        save_lesson(rendered(options.seed, views(options)[unit.index]), unit.out / "block.npz")
        return {}

    return (
        Stage("render", "Rendering forests", Work.PREPARE, render, lambda spec, done: len(views(options_of(spec)))),
        Stage("trial", "Planning the search", Work.PREPARE, lambda unit: announce(unit, trial(options_of(unit.spec)))),
        *search.stages(SOURCE),
        *contest.stages(SOURCE),
    )


class Scores(NamedTuple):
    """Each test view's IoU in one group of folds, in the order of the folds."""

    optimum: Values
    policies: dict[Contestant, Values]

    def summary(self, contestants: Sequence[Contestant]) -> Json:
        optimum = float(self.optimum.mean())
        iou = {each.policy.value: float(self.policies[each].mean()) for each in contestants}
        return {"optimum_iou": optimum, "iou": iou, "share_of_optimum": {name: iou[name] / optimum for name in iou}}


def scores_of(results: Results, group: str) -> Scores:
    trial = trial_of(results)
    folds = {number: fold for number, fold in enumerate(trial.folds) if fold.group == group}
    tests = [(number, block) for number, fold in folds.items() for block in fold.test]
    first = next(iter(folds.values()))
    allowed = trial.graph.avoiding(first.without)
    return Scores(
        np.array([rewards(search.rows_of(results, block)[allowed], True).max() for _, block in tests]),
        {
            each: rewards(np.array([contest.outcome_of(results, *test, each).tally for test in tests]), True)
            for each in first.contestants
        },
    )
