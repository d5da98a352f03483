"""Where the images come from: a labelled set, or towns that are rendered and laid out as one."""

import shutil
from pathlib import Path

from overflight.api import training_job
from overflight.errors import InputError
from overflight.files import Data
from overflight.given import rasters_at
from overflight.imagery.raster import Raster
from overflight.labels.formats import GIS_ENDINGS
from overflight.labels.sources import Sources
from overflight.plans.cache import code_digest
from overflight.plans.inputs import spec_of
from overflight.plans.plan import Job, Json, Results, Stage, Unit, Work
from overflight.roofs.settings import WORKING_RESOLUTION_M
from overflight.scenes import NADIR, Viewpoint, render_town
from overflight.studies.publishing import PREFIX
from overflight.studies.sets import GivenSet, LabelledSet, open_set

SPLITS = ("train", "test")
SIDE_PX = 768
_VIEWS = {"nadir": NADIR, "oblique": Viewpoint(25, 250)}
_TOWNS, _USUAL_TOWNS = range(3, 21), 4
_NETWORKS_OPERATORS = "network,threshold,components,part_at_cores"


class Options(Data):
    seed: int  # the first town's; the others take those that follow
    towns: int  # 0 with a set
    set: str | None
    has_network: bool
    steps: int | None

    @property
    def place(self) -> str:
        return self.set or f"{self.towns} rendered towns"

    @property
    def labels(self) -> str:
        return "overlap with " + ("published footprints" if self.set else "rendered truth")

    @property
    def summary(self) -> Json:
        return {"set": self.set, "towns": self.towns, "seed": self.seed, "labels": self.labels}


def options_of(spec: Json) -> Options:
    return Options.model_validate(spec["options"])


def job_for(
    name: str,
    out: Path,
    seed: int,
    folder: GivenSet | None,
    towns: int | None,
    has_network: bool = False,
    steps: int | None = None,
) -> Job:
    if folder is not None and towns is not None:
        raise InputError("--towns says how many to render, so it cannot go with --set.")
    if (towns := _USUAL_TOWNS if towns is None else towns) not in _TOWNS:
        raise InputError(f"--towns must be from {_TOWNS[0]} to {_TOWNS[-1]}, not {towns}.")
    if steps is not None and steps < 1:
        raise InputError(f"--steps must be 1 or more, not {steps}.")
    labelled = None if folder is None else open_set(folder)
    named = labelled.folder.resolve().name if labelled else None
    options = Options(seed=seed, towns=0 if labelled else towns, set=named, has_network=has_network, steps=steps)
    spec = {"out": str(out), "options": options.model_dump(), "code": code_digest()}
    inputs = labelled and _inputs(labelled, options, out)
    return Job(PREFIX + name, {**spec, "inputs": inputs}, f"Study {name} on {options.place}")


def for_grouping(rasters: list[Raster]) -> list[Raster]:
    for raster in rasters:
        raster.refuse_if_coarser_than(WORKING_RESOLUTION_M, "the grouping")
    return [raster.measured(needs_quantiles=False, needs_shadows=True) for raster in rasters]


def _inputs(labelled: LabelledSet, options: Options, out: Path) -> Json:
    """The spec of each split, and of the network's training."""
    needs = "This study needs a set of roofs with polygon labels"
    if labelled.target != "roofs":
        raise InputError(f"{needs}, but the target of {labelled.folder} is {labelled.target}.")
    found = {split: rasters_at(labelled.part(split)[0], labelled.resolution_m) for split in SPLITS}
    fewest, specs = min(found["train"], key=lambda raster: len(raster.bands)), {}
    for split, rasters in found.items():
        alike = [raster.with_bands(len(fewest.bands), fewest.name) for raster in rasters]
        specs[split] = spec_of(Data(), for_grouping(alike), labelled.part(split)[1])
        for file in Sources.model_validate(specs[split]["labels"]).own.values():
            if file.path.suffix.lower() not in GIS_ENDINGS:
                raise InputError(f"{needs}, but {file.path} is not a file of polygons.")
    if options.has_network:
        choices: Json = {"resolution": labelled.resolution_m, "seed": options.seed, "steps": options.steps}
        training = training_job(*labelled.part("train"), "roofs", out, operators=_NETWORKS_OPERATORS, **choices)
        specs["network"] = training.spec
    return specs


def inputs_of(part: str, spec: Json, results: Results) -> Json:
    return dict((spec["inputs"] or results.value("gather"))[part])


def _render(unit: Unit) -> Json:
    options, (town, view) = options_of(unit.spec), divmod(unit.index, len(_VIEWS))
    aspect, viewpoint = list(_VIEWS.items())[view]
    name, split = f"town-{options.seed + town}-{aspect}", unit.out / SPLITS[2 * town >= options.towns]
    scene = render_town(options.seed + town, SIDE_PX, WORKING_RESOLUTION_M, viewpoint=viewpoint)
    scene.save(split / "images" / f"{name}.tif", split / "labels" / f"{name}.gpkg")
    return {}


def _gather(unit: Unit) -> Json:
    for index in range(unit.earlier.count("render")):
        shutil.copytree(unit.earlier.folder("render", index), unit.out, dirs_exist_ok=True)
    return _inputs(LabelledSet(unit.out, "roofs", None), options_of(unit.spec), Path(unit.spec["out"]))


STAGES = (
    Stage("render", "Rendering towns", Work.PREPARE, _render, lambda spec, done: len(_VIEWS) * options_of(spec).towns),
    Stage("gather", "Gathering towns", Work.PREPARE, _gather, lambda spec, done: int(not spec["inputs"])),
)
