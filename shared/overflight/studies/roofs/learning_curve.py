"""`learning-curve`: accuracy by the number of labels, and the classifiers' confidence (Ali et al., figures 5 to 7)."""

import numpy as np

from overflight.errors import LabelError
from overflight.plans.plan import Json, Stage, Unit, Work
from overflight.reports.page import Line, Page
from overflight.roofs.plane import Floats
from overflight.studies.intervals import margin
from overflight.studies.publishing import report_stage
from overflight.studies.roofs import candidates, figures, splits
from overflight.studies.roofs.entrants import AREA, ENTRANTS, MEASURES, PLAIN, tried
from overflight.studies.roofs.sources import options_of
from overflight.studies.roofs.table import Table, table_of

SPLITS = 25
PERCENTS = tuple(range(10, 101, 10))
_NAMES = ("handcrafted", "naive-bayes", "naive-bayes-on-all", PLAIN)
_PROBABLE = ("naive-bayes", PLAIN)  # whose confidence is shown
_BINS = np.linspace(0, 1, 11)
_MIDDLES = ((_BINS[1:] + _BINS[:-1]) / 2).round(2)


def _split(unit: Unit) -> Json:
    table, seed = table_of(unit.earlier), (options_of(unit.spec).seed, unit.index)
    is_roof = table.is_roof
    sides = next(splits.repeated(table, table.rows_in("train"), is_roof, seed, in_blocks=True), None)
    if sides is None:
        raise LabelError(f"The {is_roof.sum()} candidates that are roofs lie too close together to be split by blocks.")
    learn, scored = np.random.default_rng(seed).permutation(sides[0]), sides[1]
    counts = [max(len(learn) * percent // 100, 1) for percent in PERCENTS]
    curves = [tried(_NAMES, table, learn[:count], scored, is_roof)[:, : len(MEASURES)] for count in counts]
    histograms = []
    for entrant in (ENTRANTS[name] for name in _PROBABLE):
        chances = entrant.taught(table, learn, is_roof).predict_proba(entrant.features(table, scored))[:, 1]
        histograms.append([np.histogram(chances[is_roof[scored] == kind], _BINS)[0].tolist() for kind in (0, 1)])
        if not unit.index and entrant is ENTRANTS[_PROBABLE[0]]:
            np.savez(unit.out / "chances.npz", rows=scored, chances=chances)
    return {"labels": counts, "curves": np.array(curves).tolist(), "histograms": histograms}


def _curves(page: Page, labels: list[int], curves: Floats) -> Json:
    """`curves` are (splits, percents, entrants, measures)."""
    page.heading("Learning curves")
    page.text(
        f"The candidates of train/ were split {len(curves)} times by blocks of ground, "
        f"{splits.LEARNED:.0%} to learn from and the rest to score. Each classifier learned from a growing random "
        "share of the first part. The intervals are between splits of the same images, not between places."
    )
    for measure, title in enumerate(MEASURES.values()):
        lines = {name: figures.mean_line(PERCENTS, curves[:, :, n, measure], not n) for n, name in enumerate(_NAMES)}
        page.chart(f"Percent of the {labels[-1]:,} labels", title, lines)
    page.text("The ROC areas:")
    page.table(
        ("Labels", *_NAMES),
        [
            (f"{percent}% ({labels[step]:,})", *map(figures.mean_text, curves[:, step, :, AREA].T))
            for step, percent in enumerate(PERCENTS)
        ],
    )
    return {
        key: {name: figures.mean_json(curves[:, :, n, measure]) for n, name in enumerate(_NAMES)}
        for measure, key in enumerate(MEASURES)
    }


def _confidence(page: Page, histograms: Floats) -> Json:
    """`histograms` are (splits, entrants, non-roofs and roofs, bins of p(roof))."""
    shares, summary, errors = histograms / histograms.sum(axis=3, keepdims=True), {}, {}
    page.heading("Confidence and error")
    page.text("The scored candidates by the probability that was given to their own class, after all labels.")
    for kind, own in (("roof", shares[:, :, 1]), ("non-roof", shares[:, :, 0, ::-1])):
        bars = {name: figures.mean_line(_MIDDLES.tolist(), own[:, n]) for n, name in enumerate(_PROBABLE)}
        page.chart(f"p({kind})", f"Share of the {kind}s", bars, as_bars=True)
    for n, name in enumerate(_PROBABLE):
        non_roofs, roofs = histograms[:, n].swapaxes(0, 1)
        wrong, totals = np.where(_MIDDLES > 0.5, non_roofs, roofs), non_roofs + roofs
        rates = {
            middle: wrong[totals[:, k] > 0, k] / totals[totals[:, k] > 0, k]
            for k, middle in enumerate(_MIDDLES.tolist())
            if totals[:, k].any()
        }
        means = {middle: float(own.mean()) for middle, own in rates.items()}
        errors[name] = Line(list(rates), list(means.values()), [float(margin(own)) for own in rates.values()])
        summary[name] = {
            "roofs": shares[:, n, 1].mean(axis=0).tolist(),
            "non_roofs": shares[:, n, 0].mean(axis=0).tolist(),
            "error_rate": [means.get(middle) for middle in _MIDDLES.tolist()],
        }
    page.text("How often the likelier class is the wrong one.")
    page.chart("p(roof)", "Error rate", errors, as_bars=True)
    return {"p_roof": _MIDDLES.tolist(), "by_p_roof": summary}


def _sure_and_wrong(page: Page, table: Table, rows: Floats, chances: Floats) -> None:
    ranked, chance_of = rows[np.argsort(chances, kind="stable")].astype(int), dict(zip(rows, chances, strict=True))
    page.heading(f"Where {_PROBABLE[0]} is surest and wrong")
    page.text(f"In the first split. {figures.BY_LABEL}")
    for order in (ranked[table.is_roof[ranked]], ranked[~table.is_roof[ranked]][::-1]):
        shown = figures.apart(table, order)
        figures.strip(page, table, shown, (f"p(roof) = {chance_of[row]:.3f}" for row in shown))


def _report(unit: Unit) -> tuple[Page, Json, list[str]]:
    options, table = options_of(unit.spec), table_of(unit.earlier)
    values = [unit.earlier.value("split", index) for index in range(unit.earlier.count("split"))]
    labels, curves, histograms = (
        np.array([each[key] for each in values]) for key in ("labels", "curves", "histograms")
    )
    counts, page = labels.mean(axis=0).round().astype(int).tolist(), figures.opening("Learning curves", options, table)
    summary: Json = options.summary | {"splits": len(values), "percents": PERCENTS, "label_counts": counts}
    summary |= _curves(page, counts, curves) | _confidence(page, histograms)
    with np.load(unit.earlier.folder("split") / "chances.npz") as first:
        _sure_and_wrong(page, table, first["rows"], first["chances"])
    headlines = [
        f"Labels come from {options.labels}.",
        f"ROC area from {counts[0]:,} labels and from {counts[-1]:,}:",
        *(f"{name}: {own['mean'][0]:.3f}, {own['mean'][-1]:.3f}" for name, own in summary["auc"].items()),
    ]
    return page, summary, headlines


PLAN = (
    *candidates.STAGES,
    Stage("split", "Learning from shares of the labels", Work.SCORE, _split, lambda spec, done: SPLITS),
    report_stage(_report),
)
