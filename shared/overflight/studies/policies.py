"""`policies`: all four on a real set. They learn on its `train/`, and are scored on its `test/`."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from overflight.api import training_job
from overflight.evaluation.overlay import Picture
from overflight.files import Data
from overflight.given import rasters_at
from overflight.imagery.raster import Raster
from overflight.learning.about import Policy
from overflight.learning.model import load_model
from overflight.plans import detect, evaluate, train
from overflight.plans.inputs import given_image, spec_of
from overflight.plans.nesting import Within, nested
from overflight.plans.plan import Job, Json, Results, Unit
from overflight.reports import pictures
from overflight.reports.page import Line, Page
from overflight.studies.publishing import report_stage
from overflight.studies.sets import LabelledSet

_PICTURE_PX = 512


def job_for(labelled: LabelledSet, out: Path, seed: int, depth: int, operators: str, steps: int | None) -> Job:
    training = training_job(
        *labelled.part("train"),
        labelled.target,
        out,
        resolution=labelled.resolution_m,
        seed=seed,
        steps=steps,
        operators=operators,
        depth=depth,
    )
    (images, labels), like = labelled.part("test"), given_image(training.spec, 0)
    rasters: list[Raster] = [
        raster.with_bands(len(like.bands), like.name).measured(like.needs_quantiles, labelled.target == "roofs")
        for raster in rasters_at(images, labelled.resolution_m)
    ]
    spec = {
        "out": str(out),
        "set": labelled.folder.name,
        "train": training.spec,
        "test": spec_of(Data(), rasters, labels),
    }
    return Job("study-policies", spec, f"Study policies on {labelled.folder.name}", outlook=training.outlook)


def _test_spec(policy: Policy, spec: Json, results: Results) -> Json:
    model = train.assembled(Within(results, "train"), policy)
    options = detect.Options(model=model, area=None, tile_px=None, formats=(), out=Path(spec["out"]))
    return {**spec["test"], "options": options.model_dump(mode="json")}


def _verdicts(results: Results, image: int) -> Picture:
    overlay = cv2.imdecode(np.fromfile(results.folder("sum_up", image) / "overlay.png", np.uint8), cv2.IMREAD_COLOR_RGB)
    return np.asarray(overlay, np.uint8)[:_PICTURE_PX, :_PICTURE_PX]


def _report(unit: Unit) -> tuple[Page, Json, list[str]]:
    about = load_model(Within(unit.earlier, "train").folder("model") / "model").about
    assert about.training is not None
    search, measure = about.training.search, "iou" if about.is_scored_by_pixels else "f1"
    tested = {policy: Within(unit.earlier, policy).value("report") for policy in Policy}
    score = "pixel IoU" if about.is_scored_by_pixels else "object F1"
    standings = {
        kind: {policy: getattr(result, kind) for policy, result in search.policies.items()}
        for kind in ("cross_validated", "held_out")
    }
    summary: Json = {
        "set": unit.spec["set"],
        "score": score,
        "sequences": search.sequences,
        "test": {policy: own[measure] for policy, own in tested.items()},
        "cost": {policy: result.cost for policy, result in search.policies.items()},
    }
    for kind, own in standings.items():
        summary[kind] = own[Policy.STATIC] and {
            "optimum": own[Policy.STATIC].optimum,
            "reward": {policy: each.reward for policy, each in own.items()},
            "share_of_optimum": {policy: each.share for policy, each in own.items()},
        }
    headlines = [f"{score} on test/:", *(f"{policy}: {value or 0:.3f}" for policy, value in summary["test"].items())]

    page = Page(f"Four policies on {unit.spec['set']}")
    page.text(
        f"One training on train/ tried {search.sequences:,} sequences of up to {search.depth} operators and taught all "
        f"four policies. Each then mapped test/, and was scored by {score}. Cross-validation is among the training "
        "blocks, which the operators were fitted to. No step saw the held-out blocks. The optimum is the best "
        "sequence for each block, chosen with its labels."
    )
    columns = {kind.replace("_", "-"): summary[kind] for kind in standings if summary[kind]}
    page.table(
        ("Policy", *columns, "test/", "Nominal ms a megapixel"),
        [
            *(
                (
                    policy,
                    *(
                        f"{c['reward'][policy]:.3f} ({c['share_of_optimum'][policy] or 0:.0%})"
                        for c in columns.values()
                    ),
                    summary["test"][policy],
                    summary["cost"][policy] and round(summary["cost"][policy]),
                )
                for policy in Policy
            ),
            ("optimum", *(column["optimum"] for column in columns.values()), "", ""),
        ],
    )
    by_image = {policy: sorted(each[measure] or 0 for each in own["images"].values()) for policy, own in tested.items()}
    lines = {policy.value: Line(range(1, len(values) + 1), values) for policy, values in by_image.items()}
    page.chart("Test images, from each policy's worst to its best", score, lines)
    page.heading("Test images")
    page.text(f"The corners of those with the most objects. {pictures.VERDICTS}")
    images = list(tested[Policy.STATIC]["images"].items())
    for number in sorted(range(len(images)), key=lambda n: -images[n][1]["hits"] - images[n][1]["misses"])[:3]:
        page.strip((_verdicts(Within(unit.earlier, p), number), f"{p}\n{images[number][0]}") for p in Policy)
    return page, summary, headlines


PLAN = (
    *nested("train", train.PLAN, lambda spec, done: spec["train"]),
    *(stage for policy in Policy for stage in nested(policy, evaluate.PLAN, partial(_test_spec, policy))),
    report_stage(_report),
)
