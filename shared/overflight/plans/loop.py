"""The plain runner: one unit after another in this process, with nothing to set up."""

import json
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from overflight.plans.plan import Job, Json, Plan, Results, Unit, plan_named


@dataclass
class _Kept:
    root: Path
    values: dict[str, list[Json]] = field(default_factory=dict)

    def count(self, stage: str) -> int:
        return len(self.values[stage])

    def value(self, stage: str, index: int = 0) -> Json:
        return self.values[stage][index]

    def folder(self, stage: str, index: int = 0) -> Path:
        return self.root / stage / str(index)


def _as_recorded(value: Json) -> Json:
    """A value as it would come back from the record, so that every runner hands stages the same data."""
    return dict(json.loads(json.dumps(value)))


def run_in_loop(job: Job) -> AbstractContextManager[Results]:
    if job.outlook:
        logging.getLogger("overflight").info(job.outlook)
    return run_stages(plan_named(job.plan), job.spec)


@contextmanager
def run_stages(plan: Plan, spec: Json) -> Iterator[Results]:
    spec = _as_recorded(spec)
    with TemporaryDirectory(prefix="overflight-") as root:
        kept = _Kept(Path(root))
        for stage in plan:
            kept.values[stage.name] = []
            for index in range(stage.count(spec, kept)):
                out = kept.folder(stage.name, index)
                checkpoints = out.with_suffix(".checkpoints")
                out.mkdir(parents=True)
                checkpoints.mkdir()
                value = stage.run(Unit(spec, index, kept, out, checkpoints, kept.root / ".cache", lambda share: None))
                kept.values[stage.name].append(_as_recorded(value))
        yield kept
