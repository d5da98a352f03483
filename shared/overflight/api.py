"""Training, detection and evaluation as functions. Each checks what it can at once, then hands a job to a runner."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from os import PathLike
from pathlib import Path
from typing import TypeVar

from overflight.control.request import graph_for
from overflight.errors import InputError
from overflight.files import File
from overflight.imagery.raster import Raster, find_images
from overflight.labels.area import find_area
from overflight.learning.about import Approximator, Policy
from overflight.learning.model import load_model, refuse_to_replace_with_model
from overflight.objects.export import FORMATS
from overflight.outputs import refuse_to_replace
from overflight.plans import detect as detecting
from overflight.plans import evaluate as evaluating
from overflight.plans import ground
from overflight.plans import train as training
from overflight.plans.cache import code_digest
from overflight.plans.inputs import spec_of, title_of
from overflight.plans.loop import run_in_loop
from overflight.plans.plan import Job, Json, Runner
from overflight.targets import target_named

Place = str | PathLike[str]
Choice = TypeVar("Choice", bound=StrEnum)

_HIGHEST_PRICE = 100
_TILE_RANGE_PX = range(64, 8193)
_SMALL_JOB_PX = 16_000_000  # about three seconds of work, which is what starting workers takes
_IMAGE_OVERHEAD_PX = 300_000  # opening and writing an image's files takes as long as this many pixels


def train(
    images: Place | Iterable[Place],
    labels: Place,
    target: str,
    out: Place,
    *,
    area: Place | None = None,
    resolution: float | None = None,
    seed: int = 0,
    steps: int | None = None,
    policy: str = Policy.PER_OBJECT,
    operators: str | Sequence[str] = "standard",
    depth: int = 4,
    price: float = 0,
    approximator: str = Approximator.RIDGE,
    runner: Runner = run_in_loop,
) -> training.Trained:
    """Learn `target` (`roofs`, `crowns` or `cover`) from labelled images, and write the model file `out`.

    `area` says which ground is labelled. `resolution` is in metres a pixel, for images with no georeferencing.
    `steps` is the length of the network's training; by default it follows the amount of ground.
    Every sequence of at most `depth` of the `operators` is tried, and pays `price` for each nominal CPU-second a
    megapixel. The `policy` decides among them on new imagery.
    """
    choices: Json = {
        "policy": policy,
        "operators": operators,
        "depth": depth,
        "price": price,
        "approximator": approximator,
    }
    job = training_job(images, labels, target, out, area=area, resolution=resolution, seed=seed, steps=steps, **choices)
    refuse_to_replace_with_model(Path(out))
    with runner(job) as results:
        return training.deliver(job.spec, results)


def training_job(
    images: Place | Iterable[Place],
    labels: Place,
    target: str,
    out: Place,
    *,
    area: Place | None = None,
    resolution: float | None = None,
    seed: int = 0,
    steps: int | None = None,
    policy: str = Policy.PER_OBJECT,
    operators: str | Sequence[str] = "standard",
    depth: int = 4,
    price: float = 0,
    approximator: str = Approximator.RIDGE,
) -> Job:
    wanted = target_named(target)
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    if steps is not None and steps < 1:
        raise InputError(f"--steps must be 1 or more, not {steps}.")
    if not 0 <= price <= _HIGHEST_PRICE:
        raise InputError(f"--price must be from 0 to {_HIGHEST_PRICE}, not {price}.")
    rasters = rasters_at(images, resolution)
    fewest = min(rasters, key=lambda raster: len(raster.bands))
    graph = graph_for(wanted, operators, depth, len(fewest.bands))
    needs_scene = any(operator.needs_scene for operator in graph.used)
    rasters = [raster.with_bands(len(fewest.bands), fewest.name).measured(needs_scene) for raster in rasters]
    options = ground.Options(
        target=wanted.name,
        area=_area(area, rasters),
        seed=seed,
        steps=steps,
        out=Path(out).absolute(),
        graph=graph,
        policy=_one_of(Policy, policy),
        approximator=_one_of(Approximator, approximator),
        price=price,
        code=code_digest(),
    )
    title = title_of(f"Train {wanted.name} on", rasters)
    return Job("train", spec_of(options, rasters, Path(labels)), title, outlook=graph.outlook)


def _one_of(kind: type[Choice], name: str) -> Choice:
    if (typed := name.strip().lower().replace("_", "-")) not in list(kind):
        raise InputError(f"--{kind.__name__.lower()} is one of {', '.join(kind)}, not {name!r}.")
    return kind(typed)


def detect(
    images: Place | Iterable[Place],
    model: Place,
    out: Place,
    *,
    area: Place | None = None,
    resolution: float | None = None,
    tile_size: int | None = None,
    formats: str | Sequence[str] = "gpkg",
    runner: Runner = run_in_loop,
) -> detecting.Detected:
    """Map the images with a model file. For each, `out` gets `<stem>.<format>` and `<stem>.mask.tif`.

    `tile_size` counts the model's pixels. The default keeps a process under 1 GB.
    """
    endings = tuple(dict.fromkeys(ending.lower() for ending in ([formats] if isinstance(formats, str) else formats)))
    if not endings or not set(endings) <= set(FORMATS):
        raise InputError(f"--format is one of {', '.join(FORMATS)}, not {', '.join(endings) or 'nothing'}.")
    if Path(out).suffix.lower().lstrip(".") in (*FORMATS, "tif", "shp") and not Path(out).is_dir():
        raise InputError(f"--out names a folder, not a file such as {out}. Each image's files are named after it.")
    if tile_size is not None and tile_size not in _TILE_RANGE_PX:
        raise InputError(f"--tile-size must be from {_TILE_RANGE_PX[0]} to {_TILE_RANGE_PX[-1]}, not {tile_size}.")
    rasters, small = fit_for(model, rasters_at(images, resolution))
    options = detecting.Options(
        model=File.at(Path(model)),
        area=_area(area, rasters),
        tile_px=tile_size,
        formats=endings,
        out=Path(out).absolute(),
    )
    job = Job("detect", spec_of(options, rasters), title_of("Detect in", rasters), small)
    refuse_to_replace(Path(out), (name for raster in rasters for name in detecting.output_names(raster, endings)))
    with runner(job) as results:
        return detecting.deliver(job.spec, results)


def evaluate(
    images: Place | Iterable[Place],
    model: Place,
    labels: Place,
    out: Place | None = None,
    *,
    area: Place | None = None,
    resolution: float | None = None,
    runner: Runner = run_in_loop,
) -> evaluating.Evaluated:
    """Score a model file against labels. `out` gets `scores.json`, and `<stem>.overlay.png` for each image."""
    rasters, small = fit_for(model, rasters_at(images, resolution))
    folder = None if out is None else Path(out).absolute()
    options = detecting.Options(
        model=File.at(Path(model)), area=_area(area, rasters), tile_px=None, formats=(), out=folder
    )
    job = Job("evaluate", spec_of(options, rasters, Path(labels)), title_of("Evaluate on", rasters), small)
    if folder:
        refuse_to_replace(folder, [evaluating.SCORES_FILE, *map(evaluating.picture_name, rasters)])
    with runner(job) as results:
        return evaluating.deliver(job.spec, results)


def rasters_at(images: Place | Iterable[Place], resolution_m: float | None) -> list[Raster]:
    return find_images(map(Path, [images] if isinstance(images, str | PathLike) else images), resolution_m)


def _area(area: Place | None, rasters: list[Raster]) -> File | None:
    return None if area is None else find_area(Path(area), rasters)


def fit_for(model: Place, rasters: list[Raster]) -> tuple[list[Raster], bool]:
    """The images as the model reads them, and whether they make a small job."""
    loaded, reader, work_px = load_model(model), f"the model {model}", 0
    about = loaded.about
    for raster in rasters:
        raster.refuse_if_coarser_than(about.resolution_m, reader)
        rows, cols = max(raster.shape, raster.grid(about.resolution_m).shape)
        work_px += rows * cols + _IMAGE_OVERHEAD_PX
    fitting = [raster.with_bands(about.bands, reader).measured(loaded.needs_scene) for raster in rasters]
    return fitting, work_px <= _SMALL_JOB_PX
