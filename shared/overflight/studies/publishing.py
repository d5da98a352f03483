"""How every study ends: with `report.html` and `summary.json`."""

import json
from collections.abc import Callable
from pathlib import Path

from overflight.files import Data
from overflight.outputs import publish
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.reports.page import Page

PREFIX = "study-"  # of their plans' names
FILES = ("report.html", "summary.json")


class Studied(Data):
    summary: Json
    headlines: list[str]
    files: list[Path]


def report_stage(write: Callable[[Unit], tuple[Page, Json, list[str]]]) -> Stage:
    """`write` gives the page, the summary, and the few sentences that are printed."""

    def run(unit: Unit) -> Json:
        page, summary, headlines = write(unit)
        page.save(unit.out / FILES[0])
        (unit.out / FILES[1]).write_text(json.dumps(summary, indent=2, allow_nan=False), "utf-8")
        return {"summary": summary, "headlines": headlines}

    return Stage("report", "Writing the report", Work.AGGREGATE, run)


def deliver(spec: Json, results: Results) -> Studied:
    files = publish(Path(spec["out"]), {name: results.folder("report") / name for name in FILES})
    return Studied(**results.value("report"), files=files)
