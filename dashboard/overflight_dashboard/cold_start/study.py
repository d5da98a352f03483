"""How good a model do so many key presses give, beside one that had every label?"""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import overflight
from overflight.errors import InputError
from overflight.given import rasters_at
from overflight.labeling.advice import Strategy
from overflight.labeling.labeler import Labeler
from overflight.labels.forms import Form
from overflight.labels.importing import read_marks
from overflight.labels.marks import Meaning
from overflight.outputs import publish, refuse_to_replace
from overflight.plans.plan import Json, Runner
from overflight.reports.page import Line, Page
from overflight.studies.publishing import FILES, Studied
from overflight.studies.sets import LabelledSet, open_set
from overflight.targets import target_named
from overflight_dashboard.cold_start.simulation import Stop, label, own_dashboard

HEADLINE = 500  # answers
_STOPS = (50, 130, 250, 430, HEADLINE, 800, 1000)  # the loop has just retrained at these, but for 500 and 1000


def cold_start(
    folder: Path,
    out: Path,
    *,
    seed: int,
    questions: int | None,
    steps: int | None,
    model: Path | None,
    workers: int | None,
    runner: Runner,
    say: Callable[[str], None],
) -> Studied:
    """`model` is one that learned from all of `train/`. Without it, one is trained with the default settings."""
    labelled, most = open_set(folder), questions or _STOPS[-1]
    if seed < 0 or not 1 <= most <= _STOPS[-1]:
        raise InputError(f"--seed must be 0 or more, and --questions from 1 to {_STOPS[-1]}.")
    refuse_to_replace(out, FILES)
    images, labels = labelled.folder / "train" / "images", labelled.part("train")[1]
    rasters, target = rasters_at(images, labelled.resolution_m), target_named(labelled.target)
    marks = read_marks(labels, rasters, target)
    if unlabelled := [raster.name for number, raster in enumerate(rasters) if number not in marks]:
        raise InputError(f"{unlabelled[0]} has no labels, so the simulated labeler could not answer for it.")
    if marks[0].form is Form.POINTS:
        raise InputError(f"{labels} holds points, which cannot tell the simulated labeler whether an outline is right.")
    truth = {number: own.shapes[own.meanings == Meaning.YES] for number, own in marks.items()}
    stops = sorted({most, *(stop for stop in _STOPS if stop < most)})

    with TemporaryDirectory(prefix="overflight-") as name:
        scratch = Path(name)
        if model is None:
            options = {"resolution": labelled.resolution_m, "seed": seed, "steps": steps, "runner": runner}
            model = overflight.train(images, labels, target.name, scratch / "full", **options).model  # type: ignore[arg-type]
        measure, full = _score(labelled, model, runner)

        def simulate(strategy: str) -> list[Stop]:
            labeler, names = Labeler(truth, marks[0].form, target), [raster.name for raster in rasters]
            settings = {"strategy": strategy, "seed": seed, "steps": steps}
            tell = lambda given: say(f"{strategy.capitalize()} choice: {given:,} answers")  # noqa: E731
            return label(api, labelled, labeler, names, settings, stops, scratch / strategy, tell)

        with ThreadPoolExecutor() as labelers, own_dashboard(scratch, images, workers) as api:
            reached = dict(zip(get_args(Strategy), labelers.map(simulate, get_args(Strategy)), strict=True))
        curves = {name: [_point(labelled, stop, full, runner) for stop in own] for name, own in reached.items()}
        at_headline = {
            name: next((point["share_of_full_score"] for point in curve if point["answers"] == HEADLINE), None)
            for name, curve in curves.items()
        }
        summary = {
            "set": labelled.folder.resolve().name,
            "seed": seed,
            "measure": measure,
            "full_score": full,
            "share_of_full_score": at_headline["active"],
            "share_of_full_score_by_random_choice": at_headline["random"],
            "curves": curves,
        }
        headlines = _headlines(summary)
        _page(summary, headlines).save(scratch / FILES[0])
        (scratch / FILES[1]).write_text(json.dumps(summary, indent=2, allow_nan=False), "utf-8")
        return Studied(summary=summary, headlines=headlines, files=publish(out, {n: scratch / n for n in FILES}))


def _score(labelled: LabelledSet, model: Path, runner: Runner) -> tuple[str, float]:
    images, labels = labelled.part("test")
    scores = overflight.evaluate(images, model, labels, resolution=labelled.resolution_m, runner=runner)
    return ("pixel IoU", scores.iou or 0) if scores.by_pixels else ("object F1", scores.f1 or 0)


def _point(labelled: LabelledSet, stop: Stop, full: float, runner: Runner) -> Json:
    score = _score(labelled, stop.model, runner)[1] if stop.model else 0.0
    return {
        "answers": stop.answers,
        "score": score,
        "share_of_full_score": score / full if full else None,
        "audit_roc_area": stop.audit_roc_area,
    }


def _headlines(summary: Json) -> list[str]:
    lines = [f"With every label, the {summary['measure']} on test/ is {summary['full_score']:.3f}."]
    for name, curve in summary["curves"].items():
        point = next((each for each in curve if each["answers"] == HEADLINE), curve[-1])
        share = f", {point['share_of_full_score']:.1%} of that" if point["share_of_full_score"] is not None else ""
        lines.append(f"From {point['answers']:,} answers by {name} choice, it is {point['score']:.3f}{share}.")
    return lines


def _page(summary: Json, headlines: list[str]) -> Page:
    page, curves = Page(f"From no labels to a map: {summary['set']}"), summary["curves"]
    page.text(" ".join(headlines))
    lines = {
        f"{name} choice": Line([point["answers"] for point in curve], [point["score"] for point in curve])
        for name, curve in curves.items()
    }
    ends = [curves["active"][place]["answers"] for place in (0, -1)]
    lines["every label"] = Line(ends, [summary["full_score"]] * 2, is_dashed=True)
    page.chart("Answers", summary["measure"], lines)
    page.table(
        ("Choice", "Answers", summary["measure"], "Share of the full score", "ROC area on the audit sample"),
        [(name, *point.values()) for name, curve in curves.items() for point in curve],
    )
    page.heading("Method")
    page.text(
        "A simulated labeler starts on train/ with no labels and no model, and answers through the dashboard's HTTP "
        "API. It sees an outline and the truth, gives one of the four answers, and never draws or errs. A tenth of "
        "its answers are the audit sample, and teach nothing. It waits for the judge after every ten answers, and for "
        "each retraining. A point is the model that the project offered at that moment, scored on test/; no model "
        "scores 0. So at 500 and 1,000 answers the judge has seen them all, but the network only 430 and 800."
    )
    return page
