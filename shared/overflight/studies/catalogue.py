"""The studies by name, and the function that runs one."""

from collections.abc import Callable, Iterable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

from overflight.control.graph import Graph
from overflight.errors import InputError
from overflight.given import Place, rasters_at
from overflight.outputs import refuse_to_replace
from overflight.plans.cache import code_digest
from overflight.plans.loop import run_in_loop
from overflight.plans.plan import Job, Runner
from overflight.studies import policies, publishing
from overflight.studies.forests import CLASSICAL, FULL, Options
from overflight.studies.roofs import labelers, sources
from overflight.studies.sets import GivenSet, open_set

_MOST_FORESTS = 20


def _on_forests(name: str, operators: tuple[str, ...], depths: range, out: Path, options: Options) -> Job:
    if not 2 <= options.forests <= _MOST_FORESTS:
        raise InputError(f"--forests must be from 2 to {_MOST_FORESTS}, not {options.forests}.")
    if options.depth not in depths:
        raise InputError(f"--depth must be from {depths[0]} to {depths[-1]} for {name}, not {options.depth}.")
    spec = {"out": str(out), "options": options.model_dump(), "code": code_digest()}
    return Job(publishing.PREFIX + name, spec, f"Study {name}", outlook=Graph(operators, options.depth).outlook)


def _angles(name: str, out: Path, seed: int, forests: int = 5, depth: int = 4) -> Job:
    return _on_forests(name, FULL, range(2, 6), out, Options(seed=seed, forests=forests, depth=depth))


def _label_noise(out: Path, seed: int, forests: int = 5, depth: int = 6) -> Job:
    return _on_forests("label-noise", CLASSICAL, range(2, 7), out, Options(seed=seed, forests=forests, depth=depth))


def _policies(
    out: Path,
    seed: int,
    set: GivenSet | None = None,
    depth: int = 4,
    operators: str = "standard",
    steps: int | None = None,
) -> Job:
    if set is None:
        raise InputError("The study policies needs --set DIR: a folder with set.json, train/ and test/.")
    return policies.job_for(open_set(set), out, seed, depth, operators, steps)


def _on_roofs(name: str, out: Path, seed: int, set: GivenSet | None = None, towns: int | None = None) -> Job:
    return sources.job_for(name, out, seed, set, towns)


def _roof_classifiers(
    out: Path, seed: int, set: GivenSet | None = None, towns: int | None = None, steps: int | None = None
) -> Job:
    return sources.job_for("roof-classifiers", out, seed, set, towns, has_network=True, steps=steps)


def _agreement(
    out: Path,
    seed: int,
    set: GivenSet | None = None,
    towns: int | None = None,
    answers: Place | None = None,
    images: Place | Iterable[Place] | None = None,
    resolution: float | None = None,
) -> Job:
    if answers is None and images is None and resolution is None:
        return _on_roofs("simulated-agreement", out, seed, set, towns)
    if answers is None or images is None:
        raise InputError("Real labels need both --answers FILE and the --images that were labelled.")
    if set is not None or towns is not None:
        raise InputError("--set and --towns are for simulated labelers, so they cannot go with --answers.")
    return labelers.job_for(Path(answers), rasters_at(images, resolution), out, seed)


class Study(NamedTuple):
    job_for: Callable[..., Job]
    question: str
    target: str | None = None  # that a labelled set must have
    needs_set: bool = False

    @property
    def options(self) -> list[str]:
        return [name for name in signature(self.job_for).parameters if name != "out"]


STUDIES = {
    "label-noise": Study(_label_noise, "How much do careless labels cost the choice of operators?"),
    "sun-angle": Study(partial(_angles, "sun-angle"), "Which policy holds up best when the sun moves?"),
    "view-angle": Study(partial(_angles, "view-angle"), "Which policy holds up best when the camera tilts?"),
    "policies": Study(_policies, "How do the four policies compare on labelled imagery?", needs_set=True),
    "roof-classifiers": Study(_roof_classifiers, "Which classifier best tells roofs from other candidates?", "roofs"),
    "learning-curve": Study(partial(_on_roofs, "learning-curve"), "How many answers does a classifier need?", "roofs"),
    "active-learning": Study(partial(_on_roofs, "active-learning"), "How many answers does choosing save?", "roofs"),
    "agreement": Study(_agreement, "How far do labelers agree, and what does it cost when they do not?", "roofs"),
}


def study(name: str, out: Place, *, seed: int = 0, runner: Runner = run_in_loop, **options: Any) -> publishing.Studied:
    """Run a study, and write `report.html` and `summary.json` in `out`. An option that is None keeps its default."""
    job = study_job(name, out, seed=seed, **options)
    refuse_to_replace(Path(out), publishing.FILES)
    with runner(job) as results:
        return publishing.deliver(job.spec, results)


def study_job(name: str, out: Place, *, seed: int, **options: Any) -> Job:
    wanted = STUDIES.get(name.strip().lower().replace("_", "-"))
    if wanted is None:
        raise InputError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    given = {option: value for option, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - wanted.options):
        raise InputError(f"The study {name} takes no --{unknown[0]}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    return wanted.job_for(Path(out).absolute(), seed, **given)
