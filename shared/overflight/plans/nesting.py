"""One plan as a part of another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from overflight.plans.plan import Json, Plan, Results, Stage


@dataclass(frozen=True)
class Within:
    """The results of a nested plan, as its own stages know them."""

    outer: Results
    name: str

    def count(self, stage: str) -> int:
        return self.outer.count(f"{self.name}.{stage}")

    def value(self, stage: str, index: int = 0) -> Json:
        return self.outer.value(f"{self.name}.{stage}", index)

    def folder(self, stage: str, index: int = 0) -> Path:
        return self.outer.folder(f"{self.name}.{stage}", index)


def nested(name: str, plan: Plan, spec_of: Callable[[Json, Results], Json]) -> Plan:
    """`spec_of` makes the inner plan's spec from the outer one's, and from what came before."""

    def wrap(stage: Stage) -> Stage:
        return replace(
            stage,
            name=f"{name}.{stage.name}",
            title=f"{stage.title} ({name})",
            run=lambda unit: stage.run(
                replace(unit, spec=spec_of(unit.spec, unit.earlier), earlier=Within(unit.earlier, name))
            ),
            count=lambda spec, done: stage.count(spec_of(spec, done), Within(done, name)),
            describe=lambda spec, done, index: stage.describe(spec_of(spec, done), Within(done, name), index),
        )

    return tuple(map(wrap, plan))
