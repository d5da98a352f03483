"""Results in words, for the terminal."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from overflight.evaluation.tally import Scores
    from overflight.files import Data
    from overflight.plans.detect import Detected
    from overflight.plans.evaluate import Evaluated
    from overflight.plans.train import Trained

_LISTED = 5


def of(result: Data, as_json: bool) -> str:
    in_words: dict[str, Callable[[Any], str]] = {
        "Trained": _of_training,
        "Detected": _of_detection,
        "Evaluated": _of_evaluation,
    }
    return result.model_dump_json(indent=2) if as_json else in_words[type(result).__name__](result)


def _of_training(result: Trained) -> str:
    about, training = result.about, result.about.training
    assert training is not None
    taught = "" if about.is_scored_by_pixels else f"{training.objects:,} {about.form} on "
    lines = [
        f"Learned {about.target} from {taught}{_area(training.ground_m2)}, at {about.resolution_m:g} m a pixel.",
        f"Kept {len(about.paths)} of {training.paths_tried} operator paths.",
        *_left_out(result.left_out),
    ]
    if result.area is None and about.form != "masks":
        lines.append("Ground with no label was taken as background. If only part is labelled, say which with --area.")
    if training.held_out:
        scores = of_scores(training.held_out, about.is_scored_by_pixels)
        lines.append(f"On {training.held_out_blocks} held-out block(s), which training did not see:{scores}")
    else:
        lines.append("There is too little labelled ground to hold any out, so the accuracy is unknown.")
    return "\n".join([*lines, f"Wrote {result.model}"])


def _of_detection(result: Detected) -> str:
    things = "regions" if result.target == "cover" else result.target
    lines = [f"{each.image.name}: {each.objects:,} {things}, {_area(each.area_m2)}" for each in result.images]
    if len(lines) > 1:
        objects, area_m2 = sum(each.objects for each in result.images), sum(each.area_m2 for each in result.images)
        lines = [
            *(lines if len(lines) <= 4 * _LISTED else []),
            f"{len(lines):,} images: {objects:,} {things}, {_area(area_m2)}",
        ]
    return "\n".join([*lines, _wrote([file for each in result.images for file in each.files])])


def _of_evaluation(result: Evaluated) -> str:
    lines = [f"On {len(result.images):,} image(s):{of_scores(result, result.by_pixels)}", *_left_out(result.left_out)]
    if result.trained_on:
        lines.append(f"The model was trained on {_some(result.trained_on)}, so it will do worse on new ground.")
    return "\n".join([*lines, _wrote(result.files) if result.files else "Add --out DIR for pictures of the verdicts."])


def of_scores(scores: Scores, by_pixels: bool) -> str:
    """The score that training aims at comes first."""

    def figure(value: float | None) -> str:
        return "n/a" if value is None else f"{value:.3f}"

    objects = (
        f"{'region' if by_pixels else 'object'} F1 {figure(scores.f1)}, "
        f"precision {figure(scores.precision)}, recall {figure(scores.recall)} "
        f"(hits {scores.hits:,}, misses {scores.misses:,}, false alarms {scores.false_alarms:,})"
    )
    pixels = [] if scores.iou is None else [f"pixel IoU {figure(scores.iou)}"]
    return "\n  " + "\n  ".join([*pixels, objects] if by_pixels else [objects, *pixels])


def _wrote(files: list[Path]) -> str:
    return f"Wrote {_some([file.name for file in files])} in {files[0].parent}"


def _left_out(names: list[str]) -> list[str]:
    return [f"Left out {len(names):,} image(s) with no labelled ground: {_some(names)}."] if names else []


def _some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else "")


def _area(area_m2: float) -> str:
    if area_m2 >= 1e6:
        return f"{area_m2 / 1e6:,.2f} km2"
    return f"{area_m2 / 1e4:.1f} ha" if area_m2 >= 1e4 else f"{area_m2:,.0f} m2"
