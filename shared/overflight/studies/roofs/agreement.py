"""`agreement`: between labelers and between one labeler's sittings (Ali et al., section 4.1)."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.evaluation.agreement import Confusion
from overflight.evaluation.overlay import COLOURS
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.reports.page import Page
from overflight.studies.publishing import report_stage
from overflight.studies.roofs import figures, labelers, splits
from overflight.studies.roofs.answers import UNANSWERED, Sitting
from overflight.studies.roofs.entrants import AREA, CURVE, PLAIN, tried
from overflight.studies.roofs.labelers import Roster
from overflight.studies.roofs.table import Table, table_of

_NAMES = ("handcrafted", "naive-bayes", PLAIN)
_KINDS = {"between_labelers": "Between labelers", "between_sittings": "Between one labeler's sittings"}


class _Pair(NamedTuple):
    first: Sitting
    second: Sitting
    confusion: Confusion

    @property
    def kind(self) -> str:
        return list(_KINDS)[self.first.labeler == self.second.labeler]


def _roster(results: Results) -> Roster:
    return Roster.model_validate(results.value(labelers.STAGE))


def _answers(results: Results) -> NDArray[np.int8]:
    return np.asarray(np.load(results.folder(labelers.STAGE) / labelers.ANSWERS_FILE))


def _learn(unit: Unit) -> Json:
    """Classifiers learn from one sitting's answers, and are scored by the rest of them."""
    table, own = table_of(unit.earlier), _answers(unit.earlier)[:, unit.index]
    drawn = splits.repeated(table, np.flatnonzero(own != UNANSWERED), own == 1, [_roster(unit.earlier).seed], False)
    np.save(unit.out / "outcomes.npy", [tried(_NAMES, table, *sides, own == 1) for sides in drawn])
    return {}


def _pairs(sittings: list[Sitting], answers: NDArray[np.int8]) -> list[_Pair]:
    pairs = []
    for first, second in combinations(range(len(sittings)), 2):
        shared = answers[(answers[:, first] != UNANSWERED) & (answers[:, second] != UNANSWERED)] == 1
        if len(shared):
            pairs.append(_Pair(sittings[first], sittings[second], Confusion.of(shared[:, first], shared[:, second])))
    return pairs


def _kappas(page: Page, pairs: list[_Pair]) -> Json:
    kappas = [kappa for pair in pairs if (kappa := pair.confusion.kappa) is not None]
    if not pairs:
        page.text("No candidate has two such answers.")
        return {"mean_kappa": None, "pairs": []}
    page.table(
        ("First", "Second", "Both: roof", "Only the first", "Only the second", "Neither", "Cohen's kappa"),
        [
            (
                first,
                second,
                *(f"{n:,}" for n in cells),
                None if cells.kappa is None else f"{cells.kappa:.2f} ± {cells.margin:.2f}",
            )
            for first, second, cells in pairs
        ],
    )
    first, second, cells = max(pairs, key=lambda pair: sum(pair.confusion))
    counts = [f"{count:,}" for count in cells]
    page.text("Each row is a confusion matrix. That of the pair with the most candidates in common:")
    page.table(
        ("", f"{second}: roof", f"{second}: non-roof"),
        [(f"{first}: roof", *counts[:2]), (f"{first}: non-roof", *counts[2:])],
    )
    listed = [
        {
            "first": one._asdict(),
            "second": other._asdict(),
            "confusion": [own[:2], own[2:]],
            "kappa": own.kappa,
            "margin": own.margin,
        }
        for one, other, own in pairs
    ]
    return {"mean_kappa": float(np.mean(kappas)) if kappas else None, "pairs": listed}


def _curves(page: Page, results: Results, sittings: list[Sitting], answers: NDArray[np.int8]) -> list[Json]:
    outcomes = [np.load(results.folder("learn", n) / "outcomes.npy") for n in range(len(sittings))]
    page.heading("Learning from each one's answers")
    page.text(
        f"Each sitting's answers were split {splits.REPEATS} times at random, as in the paper: {splits.LEARNED:.0%} "
        "teach, and the rest score. Candidates that overlap may fall on both sides. The table has ROC areas, or n/a "
        "where there are too few roofs or non-roofs."
    )
    listed, rows = [], []
    for sitting, own, outcome in zip(sittings, answers.T, outcomes, strict=True):
        areas = {name: outcome[:, n, AREA] for n, name in enumerate(_NAMES) if len(outcome)}
        counts = {"answers": int((own != UNANSWERED).sum()), "roofs": int((own == 1).sum())}
        rows.append(
            (sitting, *(f"{n:,}" for n in counts.values()), *(figures.mean_text(areas.get(n, [])) for n in _NAMES))
        )
        auc = {name: figures.mean_json(each) for name, each in areas.items()}
        listed.append({**sitting._asdict(), **counts, "auc": auc or None})
    page.table(("Labeler", "Answers", "Roofs", *_NAMES), rows)
    if usable := {str(sitting): outcome for sitting, outcome in zip(sittings, outcomes, strict=True) if len(outcome)}:
        lines = {
            name: figures.roc_line(outcome[:, _NAMES.index("naive-bayes"), CURVE]) for name, outcome in usable.items()
        }
        name, outcome = next(iter(usable.items()))
        page.text("The ROC curve of naive Bayes for each, and that of the handcrafted sum for the first.")
        page.chart(*figures.ROC_AXES, lines | {f"handcrafted, by {name}": figures.roc_line(outcome[:, 0, CURVE], True)})
    return listed


def _disputed(page: Page, table: Table, answers: NDArray[np.int8]) -> None:
    yes, no = (answers == 1).sum(axis=1), (answers == 0).sum(axis=1)
    doubt = np.minimum(yes, no)
    if doubt.any():
        page.heading("The most disputed candidates")
        rows = figures.apart(table, np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt)])
        page.strip((figures.picture(table, row, COLOURS["miss"]), f"{yes[row]} yes, {no[row]} no") for row in rows)


def _report(unit: Unit) -> tuple[Page, Json, list[str]]:
    roster, answers = _roster(unit.earlier), _answers(unit.earlier)
    answered, unsure = int((answers != UNANSWERED).any(axis=1).sum()), sum(roster.unsure.values())
    page = Page("Agreement of simulated labelers" if roster.is_simulated else f"Agreement in {roster.source}")
    headlines = [
        f"The labelers are simulated, so this says nothing about people. Their answers are {roster.source}."
        if roster.is_simulated
        else f"The answers are those in {roster.source}. {unsure:,} were neither yes nor no, and were skipped. "
        f"{roster.replaced:,} gave way to a later one in the same sitting."
    ]
    page.text(headlines[0])
    if unsure:
        commonest = sorted(roster.unsure.items(), key=lambda item: -item[1])[:5]
        page.text(f"Skipped most often: {', '.join(f'{spelling!r} ({count:,})' for spelling, count in commonest)}.")
    page.text(
        f"{answered:,} candidates were answered in {len(roster.sittings)} sitting(s). Kappa is 0 for the agreement "
        "that chance gives, and 1 for full agreement. Each ± and each band is a 95% interval."
    )
    summary: Json = {"simulated": roster.is_simulated, "source": roster.source, "candidates": answered}
    summary |= {"skipped_as_unsure": unsure, "replaced": roster.replaced}
    pairs = _pairs(roster.sittings, answers)
    for kind, title in _KINDS.items():
        page.heading(title)
        summary[kind] = _kappas(page, [pair for pair in pairs if pair.kind == kind])
        kappa = summary[kind]["mean_kappa"]
        headlines.append(f"{title}: " + ("no kappa" if kappa is None else f"mean kappa {kappa:.2f}"))
    summary["sittings"] = _curves(page, unit.earlier, roster.sittings, answers)
    _disputed(page, table_of(unit.earlier), answers)
    return page, summary, headlines


_COMPARE = (
    Stage("learn", "Learning from each sitting", Work.SCORE, _learn, lambda spec, done: len(_roster(done).sittings)),
    report_stage(_report),
)
PLAN = (*labelers.READ, *_COMPARE)
SIMULATED_PLAN = (*labelers.SIMULATE, *_COMPARE)
