"""The paper's tests of generalisation: within an image, across aspect and across location. None uses the network."""

from collections import defaultdict

import numpy as np

from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.reports.page import Page
from overflight.roofs.plane import Floats
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.studies.roofs import figures, splits
from overflight.studies.roofs.entrants import AREA, CURVE, ENTRANTS, MEASURES, PLAIN, measured, tried
from overflight.studies.roofs.sources import options_of
from overflight.studies.roofs.table import Table, table_of

CHARTED = ("handcrafted", "naive-bayes", "boosted", PLAIN)
_NAMES = [name for name, entrant in ENTRANTS.items() if entrant.sight != "pooled"]
_TITLES = {
    "within": "Within images",
    "blocks": "Within images, by blocks",
    "aspect": "Across aspect",
    "location": "Across location",
}

Outcomes = dict[int, Floats]  # by scored image: (splits, entrants, measurements)


def _try(unit: Unit) -> Json:
    table = table_of(unit.earlier)
    trial, is_roof = splits.trials(table.images)[unit.index], table.is_roof
    learn, scored = table.rows_of(trial.learn), table.rows_of(trial.scored)
    if trial.learn == trial.scored:
        seed = options_of(unit.spec).seed, unit.index
        drawn = splits.repeated(table, learn, is_roof, seed, trial.condition == "blocks")
        outcomes = [[tried(_NAMES, table, *sides, is_roof) for sides in drawn]]
    else:
        scores = [ENTRANTS[name].scores(table, learn, scored, is_roof) for name in _NAMES]
        owns = [table.image[scored] == number for number in trial.scored]
        outcomes = [[np.array([measured(is_roof[scored][own], each[own]) for each in scores])] for own in owns]
    np.save(unit.out / "outcomes.npy", outcomes)
    return {}


STAGE = Stage(
    "try", "Trying classifiers", Work.SCORE, _try, lambda spec, done: len(splits.trials(table_of(done).images))
)


def _outcomes(table: Table, results: Results) -> dict[str, Outcomes]:
    found: dict[str, Outcomes] = defaultdict(dict)
    for index, trial in enumerate(splits.trials(table.images)):
        own = zip(trial.scored, np.load(results.folder("try", index) / "outcomes.npy"), strict=True)
        found[trial.condition] |= {image: outcome for image, outcome in own if len(outcome)}
    return found


def _method(condition: str, table: Table) -> str:
    aspects, share = splits.aspects_of(table.images), f"{splits.LEARNED:.0%}"
    if condition == "within":
        return (
            f"The images with the most roofs, each split {splits.REPEATS} times at random: {share} of its candidates "
            "teach, and the rest are scored. Candidates overlap, so near copies fall on both sides."
        )
    if condition == "blocks":
        return (
            f"The same images, but {share} of their {splits.BLOCK_PX * WORKING_RESOLUTION_M:.0f} m blocks teach, less "
            "any candidate that reaches a scored one."
        )
    if condition == "location":
        return f"Each image is scored by classifiers that learned on other ground{' at its aspect' if aspects else ''}."
    if aspects is None:
        return (
            "This cannot be tried here. It needs a tag with the angle off nadir in every image, and a gap of "
            f"{splits.LEAST_GAP_DEG}° that parts them into two aspects."
        )
    angles = {
        kind: [
            image.raster.angles.off_nadir_deg or 0
            for image, own in zip(table.images, aspects, strict=True)
            if own == kind
        ]
        for kind in splits.ASPECTS
    }
    parted = " and ".join(f"{kind} ({len(own)}, at {np.mean(own):.0f}° on average)" for kind, own in angles.items())
    is_paired = len(set(splits.locations_of(table.images))) < len(table.images)
    ground = (
        "of the same ground, where there is one" if is_paired else "which show other ground, so location changes too"
    )
    return (
        f"The images' angles off nadir part them into {parted}. Each is scored by classifiers that learned on the "
        f"other aspect's {'image' if is_paired else 'images,'} {ground}."
    )


def _section(page: Page, table: Table, outcomes: Outcomes) -> Json:
    aspects = splits.aspects_of(table.images)
    means = {image: outcome.mean(axis=0) for image, outcome in sorted(outcomes.items())}
    every = np.array(list(means.values()))
    kinds = sorted({aspects[image] for image in means}) if aspects else []
    by_aspect = {kind: every[[aspects[image] == kind for image in means]] for kind in kinds if aspects}
    page.text(f"Means over {len(every)} scored image(s), with the interval between images.")
    page.table(
        ("Classifier", *MEASURES.values(), *(f"ROC area on {kind} ({len(own)})" for kind, own in by_aspect.items())),
        [
            (
                name,
                *(figures.mean_text(every[:, n, measure]) for measure in range(len(MEASURES))),
                *(figures.mean_text(own[:, n, AREA]) for own in by_aspect.values()),
            )
            for n, name in reversed(list(enumerate(_NAMES)))
        ],
    )
    page.chart(*figures.ROC_AXES, {name: figures.roc_line(every[:, _NAMES.index(name), CURVE]) for name in CHARTED})
    if any(len(outcome) > 1 for outcome in outcomes.values()):
        page.text("Each image's ROC area, with the interval between its splits.")
        page.table(
            ("Image", "Roofs", "Non-roofs", *CHARTED),
            [
                (
                    (image := table.images[number]).name,
                    f"{image.roofs:,}",
                    f"{image.candidates - image.roofs:,}",
                    *(figures.mean_text(outcome[:, _NAMES.index(name), AREA]) for name in CHARTED),
                )
                for number, outcome in outcomes.items()
            ],
        )

    def in_json(own: Floats) -> Json:
        return {
            key: {name: figures.mean_json(own[:, n, measure]) for n, name in enumerate(_NAMES)}
            for measure, key in enumerate(MEASURES)
        }

    return {"images": len(every), **in_json(every), **{kind: in_json(own) for kind, own in by_aspect.items()}}


def report(page: Page, table: Table, results: Results) -> Json:
    """A condition that cannot be tried is None."""
    outcomes, summary = _outcomes(table, results), {}
    page.heading("Generalisation")
    page.text(
        "The sections below keep to train/, since nothing may learn from test/. The network saw those labels, so the "
        f"judge takes part only as {PLAIN}. An image is scored if it has {splits.LEAST_ROOFS} roofs and as many others."
    )
    for condition, title in _TITLES.items():
        page.heading(title)
        page.text(_method(condition, table))
        if not outcomes[condition] and (condition != "aspect" or splits.aspects_of(table.images)):
            page.text("Too few images have enough candidates for this.")
        summary[condition] = _section(page, table, outcomes[condition]) if outcomes[condition] else None
    return {"conditions": summary}
