"""`active-learning`: how many answers each way of asking needs (Ali et al., section 4.2)."""

from itertools import product
from typing import NamedTuple

import numpy as np

from overflight.evaluation.roc import Ranking
from overflight.learning.active import LEARNERS, Learner, PapersRule, Passive
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.reports.page import Line, Page
from overflight.roofs.plane import Floats, Mask
from overflight.studies.publishing import report_stage
from overflight.studies.roofs import candidates, figures
from overflight.studies.roofs.entrants import AREA, MEASURES
from overflight.studies.roofs.sources import options_of
from overflight.studies.roofs.table import Table, table_of

RUNS = 10
GOAL = 0.98
_LABELERS = {"careful": 0.0, "erring": 0.1}  # the share of answers that are wrong
_FINE = (*range(10, 100, 10), *range(100, 500, 25))  # numbers of answers at which all is scored
_COARSE = 1.2  # and from there on, the factor between them


class _PassiveBayes(Passive):
    CLASSIFIER, COLUMNS = PapersRule.CLASSIFIER, PapersRule.COLUMNS


_WAYS: dict[str, type[Learner]] = {**LEARNERS, "passive-naive-bayes": _PassiveBayes}
_BASELINE = {"passive": "passive", "default": "passive", "paper": "passive-naive-bayes"}  # has the same classifier


def checkpoints(labels: int) -> list[int]:
    coarse = (int(float(f"{500 * _COARSE**step:.2g}")) for step in range(100))
    return [*(count for count in (*_FINE, *coarse) if count < labels), labels]


def needed(counts: list[int], curve: Floats, goal: float) -> int | None:
    """The first of the counts from which the curve stays at or above the goal."""
    below = np.flatnonzero(curve < goal)
    return counts[0] if not len(below) else None if below[-1] == len(counts) - 1 else counts[below[-1] + 1]


def simulate(way: type[Learner], table: Table, answers: Mask, seed: int) -> tuple[list[int], Floats]:
    """The rows of train/ that were asked, and both measures on test/ at each checkpoint."""
    pool, scored = table.rows_in("train"), table.rows_in("test")
    learner, curve = way(table.features[pool], seed), list[tuple[float, float]]()
    features, is_roof = np.asarray(table.features[scored, way.COLUMNS], np.float64), table.is_roof[scored]
    for count in checkpoints(len(pool)):
        before = len(learner.answers)
        while len(learner.answers) < count and (asked := learner.ask()) is not None:
            learner.tell(asked, answers[asked])
        has_stopped = len(learner.answers) == before
        curve.append(
            curve[-1] if has_stopped else Ranking(is_roof, learner.classifier().decision_function(features)).measures()
        )
    return pool[list(learner.answers)].tolist(), np.array(curve)


def _run(unit: Unit) -> Json:
    table, (run, labeler) = table_of(unit.earlier), divmod(unit.index, len(_LABELERS))
    rng, truth = np.random.default_rng([options_of(unit.spec).seed, run]), table.is_roof[table.rows_in("train")]
    answers, seed = truth ^ (rng.random(len(truth)) < list(_LABELERS.values())[labeler]), int(rng.integers(2**32))
    done = {name: simulate(way, table, answers, seed) for name, way in _WAYS.items()}
    return {
        name: {"asked": len(rows), "first": rows[: _FINE[-1]], "curve": curve.tolist()}
        for name, (rows, curve) in done.items()
    }


class _Runs(NamedTuple):
    curves: dict[str, Floats]  # by way of asking: (runs, checkpoints, measures)
    asked: dict[str, float]  # on average, by the end

    @classmethod
    def of(cls, results: Results, labeler: int) -> "_Runs":
        values = [results.value("run", index) for index in range(labeler, results.count("run"), len(_LABELERS))]
        return cls(
            {name: np.array([value[name]["curve"] for value in values]) for name in _WAYS},
            {name: float(np.mean([value[name]["asked"] for value in values])) for name in _WAYS},
        )

    def passive(self, way: str, measure: int) -> float:
        return float(self.curves[_BASELINE.get(way, way)][:, -1, measure].mean())


def _measure(page: Page, counts: list[int], runs: _Runs, measure: int, best: float) -> Json:
    """`best` is what the default judge reaches on all labels with none wrong."""
    title, means = list(MEASURES.values())[measure], {way: runs.curves[way][..., measure].mean(axis=0) for way in _WAYS}
    own = {way: needed(counts, means[way], GOAL * runs.passive(way, measure)) for way in _WAYS}
    of_best = {way: needed(counts, means[way], GOAL * best) for way in _WAYS}

    def cell(count: int | None) -> str:
        return "never" if count is None else f"{count:,} ({count / counts[-1]:.2%})"

    page.table(
        (
            "Way of asking",
            f"{title}, passive",
            f"Answers for {GOAL:.0%} of that",
            f"For {GOAL:.0%} of {best:.3f}",
            "Asked in all",
            "Score by then",
        ),
        [
            (
                way,
                runs.passive(way, measure),
                cell(own[way]),
                cell(of_best[way]),
                f"{runs.asked[way] / counts[-1]:.0%}",
                figures.mean_text(runs.curves[way][:, -1, measure]),
            )
            for way in _WAYS
        ],
    )
    shown = {way: int(np.searchsorted(counts, runs.asked[way])) + 1 for way in _WAYS}
    lines = {way: figures.mean_line(counts[:end], runs.curves[way][:, :end, measure]) for way, end in shown.items()}
    lines[f"{GOAL:.0%} of {best:.3f}"] = Line([counts[0], counts[-1]], [GOAL * best] * 2, is_dashed=True)
    page.chart("Answers", title, lines, is_log_x=True)
    return {
        "label_share_for_98": {way: count and count / counts[-1] for way, count in own.items()},
        "labels_for_98": own,
        "passive_score": {way: runs.passive(way, measure) for way in _WAYS},
        "labels_for_98_of_best": of_best,
        "best_score": best,
        "final_score": {way: float(curve[-1]) for way, curve in means.items()},
        "share_asked": {way: asked / counts[-1] for way, asked in runs.asked.items()},
    }


def _method(labels: int, runs: int) -> list[str]:
    return [
        f"A simulated labeler answers from those labels, about the {labels:,} candidates of train/, in {runs} runs. "
        "What was learned is scored on test/, whose labels are left as they are. Every answer counts, the first too.",
        "Passive asks in random order, and default mostly where the judge is unsure. Both teach the default judge, "
        "without the network. The paper's rule teaches naive Bayes on the nine features, and after 30 roofs withholds "
        "what has p(non-roof) above 0.9. Its counterpart in random order is passive-naive-bayes.",
        "Each way's passive score is that of its own classifier after this labeler has answered for every candidate. "
        f"A way has reached {GOAL:.0%} of a score at the first checkpoint from which the mean of its runs stays at or "
        "above that. The tables also hold all ways to one mark: the default judge on all labels, with none wrong.",
    ]


def _report(unit: Unit) -> tuple[Page, Json, list[str]]:
    options, table = options_of(unit.spec), table_of(unit.earlier)
    counts, page = checkpoints(len(table.rows_in("train"))), figures.opening("Active learning", options, table)
    runs = {name: _Runs.of(unit.earlier, number) for number, name in enumerate(_LABELERS)}
    for paragraph in _method(counts[-1], len(runs["careful"].curves["passive"])):
        page.text(paragraph)
    found, headlines = {}, [f"The labeler is simulated, and the labels come from {options.labels}."]
    for (name, errors), (measure, key) in product(_LABELERS.items(), enumerate(MEASURES)):
        who = f"errs {errors:.0%} of the time" if errors else "never errs"
        if measure == AREA:
            page.heading(f"A labeler who {who}")
        found[name, key] = own = _measure(
            page, counts, runs[name], measure, runs["careful"].passive("passive", measure)
        )
        answers = ", ".join(f"{way} {own['labels_for_98'][way] or 'never'}" for way in LEARNERS)
        headlines.append(
            f"Answers for {GOAL:.0%} of the passive {MEASURES[key].replace('Av', 'av')}, if it {who}: {answers}"
        )

    page.heading("What was asked")
    page.text(f"In the first run, with the labeler who never errs. {figures.BY_LABEL}")
    for way in LEARNERS:
        asked = list(enumerate(unit.earlier.value("run")[way]["first"], 1))[-figures.STRIP :]
        figures.strip(page, table, (row for _, row in asked), (f"{way}, question {n}" for n, _ in asked))
    careful, erring = ({**found[name, "auc"], "average_precision": found[name, "average_precision"]} for name in runs)
    return page, options.summary | {"candidates": counts[-1], **careful, "erring_labeler": erring}, headlines


PLAN = (
    *candidates.STAGES,
    Stage("run", "Simulating labelers", Work.SCORE, _run, lambda spec, done: RUNS * len(_LABELERS)),
    report_stage(_report),
)
