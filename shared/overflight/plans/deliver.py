"""The last step of a job, taken by whoever asked for it: workers need no access to the user's folders."""

from collections.abc import Callable

from overflight.files import Data
from overflight.plans import advice, detect, evaluate, export, findings, ingest, learning_curve, train
from overflight.plans import round as rounds
from overflight.plans.plan import Job, Json, Results
from overflight.studies import publishing

_BY_PLAN: dict[str, Callable[[Json, Results], Data]] = {
    "train": train.deliver,
    "detect": detect.deliver,
    "evaluate": evaluate.deliver,
    "ingest": ingest.deliver,
    "findings": findings.deliver,
    "candidates": findings.deliver,
    "round": rounds.deliver,
    "advice": advice.deliver,
    "export": export.deliver,
    "learning-curve": learning_curve.deliver,
}


def deliver(job: Job, results: Results) -> Data | None:
    """Put a finished job's outputs where its spec says, and return its report. Other packages' plans have none."""
    if job.plan.startswith(publishing.PREFIX):
        return publishing.deliver(job.spec, results)
    return _BY_PLAN[job.plan](job.spec, results) if job.plan in _BY_PLAN else None
