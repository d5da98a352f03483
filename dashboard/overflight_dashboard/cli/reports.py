"""Results in words, for the terminal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from overflight.s3 import worded

if TYPE_CHECKING:
    from overflight.evaluation.tally import Scores
    from overflight.files import Data
    from overflight.learning.about import About, Standing, Training
    from overflight.plans.detect import Detected, Mapped
    from overflight.plans.evaluate import Evaluated
    from overflight.plans.labelled import LabelledGround
    from overflight.plans.train import Trained
    from overflight.reports.explanation import Explained

_LISTED = 5
_POOR = 0.3
_FEW_LABELS = 20


def of(result: Data, as_json: bool) -> str:
    in_words: dict[str, Callable[[Any], str]] = {
        "Trained": _of_training,
        "Detected": _of_detection,
        "Evaluated": _of_evaluation,
        "Explained": _of_explanation,
        "Studied": lambda studied: "\n".join([*studied.headlines, _wrote(studied.files)]),
    }
    return worded(result.model_dump_json(indent=2) if as_json else in_words[type(result).__name__](result))


def _of_training(result: Trained) -> str:
    about, training = result.about, result.about.training
    assert training is not None
    by_pixels, held_out = about.is_scored_by_pixels, training.held_out
    taught = "" if by_pixels else f"{_count(training.objects, 'label')} on "
    lines = [
        f"Learned {about.target} from {taught}{_area(training.ground_m2)}, at {about.resolution_m:g} m a pixel.",
        f"Kept {len(about.paths)} of {training.search.sequences:,} operator sequences, for the policy {about.policy}.",
        f"The first: {' > '.join(map(str, about.paths[0].steps))}",
        *_sampled(training),
        *_of_policies(about),
        *_left_out(result.left_out),
        *result.remarks,
        *_of_ground(result.ground, "Took as labelled"),
    ]
    if held_out is None:
        lines.append("There is too little labelled ground to hold any out, so the accuracy is unknown.")
    else:
        blocks = _count(training.held_out_blocks, "held-out block")
        lines.append(f"On {blocks}, which training did not see:{of_scores(held_out, by_pixels)}")
        if ((held_out.iou if by_pixels else held_out.f1) or 0) < _POOR:
            lines.append("That is poor. Check that the labels are complete and lie on their objects, or add more.")
    if not by_pixels and training.objects < _FEW_LABELS:
        lines.append("So few labels rarely give a useful model. Aim for a hundred or more.")
    return "\n".join([*lines, f"Wrote {result.model.resolve()}"])


def _of_ground(ground: LabelledGround, verb: str) -> list[str]:
    share = f"{ground.share:.0%}" if ground.share >= 0.01 else "under 1%"
    taken = f"{verb} {_area(ground.area_m2)}, {share} of the imagery"
    if not ground.partly:
        return [f"{taken}." + ("" if ground.is_stated else " If less is labelled, say which ground with --area.")]
    lines = [
        f"Only partly labelled, with many likely objects far from any label: {_some(ground.partly)}.",
        f"{taken}: the labels and the ground between them.",
    ]
    if ground.empty_m2:
        lines.append(f"Beyond that, {_area(ground.empty_m2)} where nothing was seen can serve as background.")
    if ground.file:
        lines.append(f"That ground is in {ground.file}. To change it, edit the file and give it as --area.")
    return [*lines, "If everything is labelled after all, add --complete."]


def _sampled(training: Training) -> list[str]:
    blocks = training.search.blocks
    return [f"So many were tried on {blocks} of the {training.blocks} blocks."] if blocks < training.blocks else []


def _of_policies(about: About) -> list[str]:
    assert about.training is not None
    results = about.training.search.policies
    first = next(iter(results.values()))
    if first.cost is None:
        return []

    def cell(standing: Standing | None, value: str) -> str:
        if standing is None:
            return "n/a"
        share = f" ({standing.share:.0%})" if value == "reward" and standing.share is not None else ""
        return f"{getattr(standing, value):.3f}{share}"

    rows = [
        ("Pixel IoU" if about.is_scored_by_pixels else "Object F1", "Cross-validated", "Held out", "ms a megapixel"),
        *(
            (policy, cell(result.cross_validated, "reward"), cell(result.held_out, "reward"), f"{result.cost:.0f}")
            for policy, result in results.items()
        ),
        ("offline optimum", cell(first.cross_validated, "optimum"), cell(first.held_out, "optimum"), ""),
    ]
    notes = (
        "The optimum is each block's best sequence, and brackets give shares of it. per-object can pass it.",
        "Cross-validation covers the choice of paths. The operators saw those blocks, so it flatters them.",
    )
    return ["", *(f"  {line}" for line in (*table(rows), *notes)), ""]


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """One line a row however long a cell is, so that the output can be searched."""
    lines = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip() for line in lines]


def _of_detection(result: Detected) -> str:
    thing = {"roofs": "roof", "crowns": "crown"}.get(result.target, "region")

    def line(name: str, images: list[Mapped]) -> str:
        objects, area_m2 = sum(each.objects for each in images), sum(each.area_m2 for each in images)
        found = _count(objects, thing) + ("" if thing == "crown" else f", {_area(area_m2)}")
        if heights := sum(each.heights for each in images):
            found += f", {heights:,} with a height"
        return f"{name}: {found if any(each.in_area for each in images) else 'outside the area, so not mapped'}"

    lines = [line(each.image.name, [each]) for each in result.images] if len(result.images) <= 4 * _LISTED else []
    if len(result.images) > 1:
        lines.append(line(_count(len(result.images), "image"), result.images))
    if thing == "roof":
        lines += _of_angles(result)
    if result.is_handcrafted:
        lines.append("With no model, many roofs are missed and many are false. A few labels and `train` do far better.")
    lines.append(_wrote([file for each in result.images for file in each.files]))
    if result.replaced:
        lines.append(f"That replaced {_count(len(result.replaced), 'file')} of an earlier run.")
    return "\n".join(lines)


def _of_angles(result: Detected) -> list[str]:
    lines, images = [], [each for each in result.images if each.objects]
    if result.is_handcrafted and any(each.angles.sun_azimuth_deg is None for each in images):
        lines.append(
            "The sun's direction is unknown, so shadows cannot weed out false roofs. Give --time or --sun-azimuth."
        )
    if images and not any(each.heights for each in images):
        angles = images[0].angles
        flags = {"--sun-azimuth": angles.sun_azimuth_deg, "--sun-elevation": angles.sun_elevation_deg}
        missing = " and ".join(flag for flag, value in flags.items() if value is None)
        cause = f"give --time, or {missing}" if missing else "no shadow is clear enough"
        lines.append(f"No roof has a height: {cause}.")
    return lines


def _of_evaluation(result: Evaluated) -> str:
    lines = [
        f"On {_count(len(result.images), 'image')}:{of_scores(result, result.by_pixels)}",
        *_left_out(result.left_out),
        *result.remarks,
        *_of_ground(result.ground, "Scored"),
    ]
    if result.ground.partly:
        lines.append("The model had no say in which ground is scored. Its false alarms beyond it are not counted.")
    if result.trained_on:
        lines.append(f"The model was trained on {_some(result.trained_on)}, so it will do worse on new ground.")
    return "\n".join([*lines, _wrote(result.files) if result.files else "Add --out DIR for pictures of the verdicts."])


def _of_explanation(result: Explained) -> str:
    about = result.about
    assert about.training is not None
    search = about.training.search
    lines = [
        f"A model of {about.target}, with the policy {about.policy}.",
        f"Its graph has {search.sequences:,} sequences of up to {search.depth} of: {', '.join(search.operators)}.",
        *(_of_policies(about) or [""]),
    ]
    for number, path in enumerate(result.paths, 1):
        lines.append(f"Path {number}: reward {path.reward:.3f} by itself, cost {path.cost:g}")
        lines += table([("", f"Q {step.q:.3f}", f"cost {step.cost:g}", step.step) for step in path.steps])
    lines.append(f"Costs are nominal milliseconds a megapixel: {result.cost:g} in all, with shared steps paid once.")
    if search.price:
        lines.append(
            f"Each Q is the reward less a price of {search.price / 1000:g} for each millisecond still to come."
        )
    return "\n".join([*lines, f"Wrote {result.report}, with pictures of {result.pictured}."])


def of_scores(scores: Scores, by_pixels: bool) -> str:
    """The score that training aims at comes first."""

    def figure(value: float | None) -> str:
        return "n/a" if value is None else f"{value:.3f}"

    objects = [
        f"{'region' if by_pixels else 'object'} F1 {figure(scores.f1)}, "
        f"precision {figure(scores.precision)}, recall {figure(scores.recall)}",
        f"hits {scores.hits:,}, misses {scores.misses:,}, false alarms {scores.false_alarms:,}",
    ]
    pixels = [] if scores.iou is None else [f"pixel IoU {figure(scores.iou)}"]
    return "\n  " + "\n  ".join(pixels + objects if by_pixels else objects + pixels)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _wrote(files: list[Path]) -> str:
    return f"Wrote {_some([file.name for file in files])} in {files[0].parent}"


def _left_out(names: list[str]) -> list[str]:
    return [f"Left out {_count(len(names), 'image')} with no labelled ground: {_some(names)}."] if names else []


def _some(names: list[str]) -> str:
    if len(names) <= _LISTED + 1:
        return ", ".join(names)
    return f"{', '.join(names[:_LISTED])} and {len(names) - _LISTED:,} more"


def _area(area_m2: float) -> str:
    if area_m2 >= 1e6:
        return f"{area_m2 / 1e6:,.2f} km2"
    return f"{area_m2 / 1e4:.1f} ha" if area_m2 >= 1e4 else f"{area_m2:,.0f} m2"
