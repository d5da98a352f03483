"""`roof-classifiers`: within images, across aspect and location (Ali et al., section 3), and train against test."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from overflight.evaluation.roc import FALSE_POSITIVE_RATES, Ranking, has_both
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.reports.page import Line, Page
from overflight.roofs.plane import Floats
from overflight.studies.publishing import report_stage
from overflight.studies.roofs import candidates, conditions, figures, splits
from overflight.studies.roofs.entrants import CURVE, ENTRANTS, MEASURES, MOST_NEIGHBOURS, PLAIN, measured
from overflight.studies.roofs.sources import options_of
from overflight.studies.roofs.table import Table, table_of

_RESAMPLES = 200
_CHARTED = (*conditions.CHARTED, "default")


def _resampled(table: Table, scores: Floats, seed: int) -> Iterator[tuple[float, float]]:
    """A bootstrap of whole blocks, since the candidates on one roof stand or fall together."""
    rows, rng = table.rows_in("test"), np.random.default_rng(seed)
    blocks, is_roof = splits.blocks_of(table, rows), table.is_roof[rows]
    ranking, count = Ranking(is_roof, scores), blocks.max() + 1
    for _ in range(_RESAMPLES):
        weights = np.bincount(rng.integers(count, size=count), minlength=count).astype(np.float64)[blocks]
        if has_both(is_roof[weights > 0]):
            yield ranking.measures(weights)


def _train_against_test(unit: Unit) -> Json:
    table, entrant = table_of(unit.earlier), list(ENTRANTS.values())[unit.index]
    scored = table.rows_in("test")
    scores = entrant.scores(table, table.rows_in("train"), scored, table.is_roof)
    np.save(unit.out / "scores.npy", scores)
    intervals = np.quantile(list(_resampled(table, scores, options_of(unit.spec).seed)), [0.025, 0.975], axis=0).T
    return {"measured": measured(table.is_roof[scored], scores).tolist(), "intervals": intervals.tolist()}


def _candidates(page: Page, table: Table) -> Json:
    rows = {}
    for split in ("train", "test"):
        counts = [
            (each.buildings, each.found, each.candidates, each.roofs) for each in table.images if each.split == split
        ]
        rows[split] = (len(counts), *np.sum(counts, axis=0).tolist())
    page.heading("Candidates")
    page.table(
        ("Split", "Images", "Labelled buildings", "With a candidate", "Candidates", "A building", "Labelled roofs"),
        [
            (
                f"{split}/",
                images,
                f"{known:,}",
                f"{found / known:.1%}",
                f"{made:,}",
                f"{made / known:.1f}",
                f"{right:,}",
            )
            for split, (images, known, found, made, right) in rows.items()
        ],
    )
    _, buildings, found, made, right = rows["test"]
    return {
        "candidate_recall": found / buildings,
        "candidates_a_building": made / buildings,
        "roof_share": right / made,
    }


def _against_test(page: Page, results: Results, roof_share: float) -> Json:
    tested = {name: results.value("test", number) for number, name in enumerate(ENTRANTS)}
    page.heading("Trained on train/, scored on test/")
    page.text(
        f"The classifier default is the judge as a model has it: it also sees the maps of a network that was trained "
        f"on train/. {PLAIN} is the same judge on the grouping's features alone. Guessing has an ROC area of 0.5 and "
        f"an average precision of {roof_share:.3f}. The intervals are from {_RESAMPLES} resamplings of the scored "
        f"blocks. Here and below, nearest-neighbour learns from at most {MOST_NEIGHBOURS:,} labels."
    )

    def cell(own: Json, measure: int) -> str:
        low, high = own["intervals"][measure]
        return f"{own['measured'][measure]:.3f} ({low:.3f} to {high:.3f})"

    page.table(
        ("Classifier", "Features", *MEASURES.values()),
        [(name, ENTRANTS[name].sees, cell(own, 0), cell(own, 1)) for name, own in reversed(tested.items())],
    )
    rates = FALSE_POSITIVE_RATES.tolist()
    page.chart(*figures.ROC_AXES, {name: Line(rates, tested[name]["measured"][CURVE]) for name in _CHARTED})
    summary: Json = {key: {name: own["measured"][n] for name, own in tested.items()} for n, key in enumerate(MEASURES)}
    intervals = {key: {name: own["intervals"][n] for name, own in tested.items()} for n, key in enumerate(MEASURES)}
    return summary | {"intervals": intervals}


def _pictures(page: Page, table: Table, results: Results) -> None:
    rows, odds = table.rows_in("test"), np.zeros(len(table.is_roof))
    odds[rows] = np.load(results.folder("test", list(ENTRANTS).index("default")) / "scores.npy")
    ranked = rows[np.argsort(-odds[rows], kind="stable")]
    roofs, others = ranked[table.is_roof[ranked]], ranked[~table.is_roof[ranked]]
    page.heading("What default gets right and wrong in test/")
    for words, order in (
        (f"{figures.BY_LABEL} The roofs that it is surest of:", roofs),
        ("The other candidates that it scores highest:", others),
        ("The roofs that it scores lowest:", roofs[::-1]),
    ):
        page.text(words)
        shown = figures.apart(table, order)
        figures.strip(page, table, shown, (f"p(roof) = {expit(odds[row]):.3f}" for row in shown))


def _report(unit: Unit) -> tuple[Page, Json, list[str]]:
    options, table = options_of(unit.spec), table_of(unit.earlier)
    page = figures.opening("Roof classifiers", options, table)
    summary = options.summary | _candidates(page, table)
    summary |= _against_test(page, unit.earlier, summary["roof_share"])
    _pictures(page, table, unit.earlier)
    summary |= conditions.report(page, table, unit.earlier)
    headlines = [
        f"Labels come from {options.labels}.",
        f"{summary['candidate_recall']:.1%} of the buildings in test/ have a candidate, "
        f"at {summary['candidates_a_building']:.1f} candidates a building.",
        "ROC area and average precision on test/:",
        *(f"{name}: {summary['auc'][name]:.3f}, {summary['average_precision'][name]:.3f}" for name in _CHARTED),
    ]
    return page, summary, headlines


PLAN = (
    *candidates.STAGES_WITH_NETWORK,
    Stage("test", "Scoring test/", Work.SCORE, _train_against_test, lambda spec, done: len(ENTRANTS)),
    conditions.STAGE,
    report_stage(_report),
)
