"""`label-noise`: what do labels that are too fat or too thin cost, offline and online?"""

from functools import lru_cache

import numpy as np

from overflight.control.expansion import expand
from overflight.control.graph import Graph
from overflight.control.rewards import Referee
from overflight.control.scoring import PixelScorer
from overflight.control.values import rewards
from overflight.learning.about import Approximator
from overflight.operators.contract import Arrays
from overflight.plans.cache import Cache
from overflight.plans.plan import Json, Stage, Unit, Work
from overflight.plans.search import fitted_in
from overflight.plans.trial import Fold, Trial, set_up, trial_of
from overflight.reports import pictures
from overflight.reports.page import Line, Page
from overflight.studies import forests
from overflight.studies.forests import CLASSICAL, CROWN_M, SIDE_PX, Options, View
from overflight.studies.intervals import margin
from overflight.studies.publishing import report_stage

PERCENTS = (20, 35, 61, 100, 118, 140, 159)  # the paper's
_TRUE = PERCENTS.index(100)
_ONLINE_DEPTH = 4
_UNIT_MS = 20_000


def _block(options: Options, noise: int, forest: int, is_true: bool = False) -> int:
    """Each level of noise has the nursery and the forests with its labels, and then the forests with true ones."""
    return noise * (2 * options.forests + 1) + forest + is_true * options.forests


def _views(options: Options) -> list[View]:
    numbers = range(1, options.forests + 1)
    return [
        view
        for percent in PERCENTS
        for view in (*(View(n, labelled_percent=percent) for n in (0, *numbers)), *map(View, numbers))
    ]


def _trial(options: Options) -> Trial:
    numbers = range(1, options.forests + 1)
    folds = [
        Fold(
            learn=tuple(_block(options, noise, other) for other in numbers if other != forest),
            test=(_block(options, noise, forest, is_true=True),),
            approximators=(Approximator.LINEAR,),
            group=str(percent),
        )
        for noise, percent in enumerate(PERCENTS)
        for forest in numbers
    ]
    courses = [[_block(options, noise, 0)] for noise in range(len(PERCENTS))]
    course_of = {block: block // (2 * options.forests + 1) for block in range(len(_views(options)))}
    graph = Graph(CLASSICAL, min(options.depth, _ONLINE_DEPTH), CROWN_M)
    return forests.trial_for(options, graph, folds, courses, course_of)


@lru_cache(maxsize=1)
def _deep(depth: int) -> tuple[Graph, list[range]]:
    graph = Graph(CLASSICAL, depth, CROWN_M)
    return graph, graph.parts(PixelScorer.cost, _UNIT_MS / (SIDE_PX**2 / 1e6))


def _depths(options: Options) -> range:
    return range(max(options.depth - 2, 2), options.depth + 1)


def _referees(unit: Unit) -> list[Referee]:
    lessons = (forests.lesson(unit, _block(forests.options_of(unit.spec), n, 1)) for n in range(len(PERCENTS)))
    return [Referee(lesson.truth, lesson.core, True) for lesson in lessons]


def _expand_deeply(unit: Unit) -> Json:
    """For each depth and each level of noise, the part's best: its false reward, its true one, and its number.

    One expansion serves them all, since the shallower graphs lie within the deepest.
    """
    options = forests.options_of(unit.spec)
    (graph, parts), (tokens, _) = _deep(options.depth), set_up(unit, forests.SOURCE, _block(options, _TRUE, 1))
    part, referees = parts[unit.index], _referees(unit)

    def compute() -> Arrays:
        rows, executions = expand(graph, part, tokens.image, tokens.context, PixelScorer(referees), unit.report)
        earned = rewards(rows.reshape(len(part), -1, 3), True)
        lengths = (graph.table[part.start : part.stop] >= 0).sum(axis=1) - 1
        best = []
        for depth in _depths(options):
            within = np.where(lengths[:, None] <= depth, earned, -1)
            best.append([(within[n, k], earned[n, _TRUE], part[n]) for k, n in enumerate(within.argmax(axis=0))])
        return {"best": np.array(best), "executions": np.array(executions)}

    inputs = (tokens.image.pixels, *(referee.yes for referee in referees), *fitted_in(tokens.context))
    return {name: array.tolist() for name, array in Cache(unit.cache).arrays((graph, part), inputs, compute).items()}


def _report(unit: Unit) -> tuple[Page, Json, list[str]]:
    done, options = unit.earlier, forests.options_of(unit.spec)
    graph, depths = _deep(options.depth)[0], _depths(options)
    values = [done.value("deep", index) for index in range(done.count("deep"))]
    parts = np.array([value["best"] for value in values])
    best = np.take_along_axis(parts, parts[..., :1].argmax(axis=0)[None], axis=0)[0]  # depths, noise, 3
    online = [forests.scores_of(done, str(percent)) for percent in PERCENTS]
    contestants = list(online[0].policies)
    summary: Json = {
        **options.model_dump(),
        "labelled_percent": PERCENTS,
        "executions": sum(value["executions"] for value in values),
        "offline": {
            str(depth): {
                "sequences": Graph(CLASSICAL, depth).count,
                "false_reward": own[:, 0].tolist(),
                "true_reward": own[:, 1].tolist(),
            }
            for depth, own in zip(depths, best, strict=True)
        },
        "online": {"optimum": [float(scores.optimum.mean()) for scores in online]}
        | {each.policy.value: [float(scores.policies[each].mean()) for scores in online] for each in contestants},
    }

    def ends(iou: list[float]) -> str:
        return ", ".join(f"{iou[n]:.3f} at {PERCENTS[n]}%" for n in (0, _TRUE, -1))

    headlines = [
        "IoU against the true labels, by the share of their pixels that was labelled:",
        *(f"offline, depth {depth}: {ends(own['true_reward'])}" for depth, own in summary["offline"].items()),
        *(f"online, {each.policy}: {ends(summary['online'][each.policy])}" for each in contestants),
    ]

    page, axis = Page("Policies under label noise"), "Labelled pixels, % of the truth's"
    page.heading("Offline")
    page.text(
        f"The truth of one rendered forest is eroded or dilated, and the best of up to {graph.count:,} sequences of "
        "classical operators is chosen by those false labels. It is then scored against the true ones. As in the "
        "paper, only the rewards are false: the operators were fitted to true labels of another forest."
    )
    lines = {
        f"depth {depth}, {kind} labels": Line(PERCENTS, own[f"{kind}_reward"], is_dashed=kind == "false")
        for kind in ("true", "false")
        for depth, own in summary["offline"].items()
    }
    page.chart(axis, "IoU", lines)
    page.table((axis, *lines), zip(PERCENTS, *(line.y for line in lines.values()), strict=True))
    page.text(f"Against the truth: {pictures.VERDICTS.lower()}")
    tokens, truth = set_up(unit, forests.SOURCE, _block(options, _TRUE, 1))
    for noise, referee in list(enumerate(_referees(unit)))[:: len(PERCENTS) // 2]:
        strip = [
            (tokens.image.pixels, "image"),
            (pictures.of_mask(referee.yes, tokens.image), f"labels, {PERCENTS[noise]}%"),
        ]
        for depth, (_, iou, sequence) in zip(depths, best[:, noise], strict=True):
            verdicts = pictures.of_verdicts(tokens.hypothesis(graph.recipe(int(sequence))), truth.yes, tokens.image)
            strip.append((verdicts, f"best to depth {depth}, IoU {iou:.3f}"))
        page.strip(strip)

    page.heading("Online")
    page.text(
        f"The paper left this open. Here all that learns sees only false labels: the operators on one forest, and "
        f"the policies on {options.forests - 1} more, to depth {trial_of(done).graph.depth}. They are scored on the "
        f"true labels of yet another, for each of {options.forests} in turn. The optimum is the best that those "
        "operators could have done there. Intervals are 95%, over forests."
    )
    by_forest = {"optimum": np.transpose([scores.optimum for scores in online])}
    by_forest |= {each.policy: np.transpose([scores.policies[each] for scores in online]) for each in contestants}
    lines = {name: Line(PERCENTS, iou.mean(axis=0).tolist(), margin(iou).tolist()) for name, iou in by_forest.items()}
    page.chart(axis, "IoU against the true labels", lines)
    page.table((axis, *lines), zip(PERCENTS, *(line.y for line in lines.values()), strict=True))
    return page, summary, headlines


PLAN = (
    *forests.stages(_views, _trial),
    Stage(
        "deep",
        "Expanding to full depth",
        Work.EXPAND,
        _expand_deeply,
        lambda spec, done: len(_deep(forests.options_of(spec).depth)[1]),
    ),
    report_stage(_report),
)
