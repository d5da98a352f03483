"""Training, detection and evaluation as functions. Each checks what it can at once, then hands a job to a runner."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from overflight import s3
from overflight.control.request import graph_for
from overflight.errors import InputError
from overflight.given import Images, Place, area_at, fit_for, labels_at, model_named, rasters_at, ready_for
from overflight.imagery.raster import Raster
from overflight.imagery.reading import AS_SAVED, ImageReading
from overflight.labels.reading import AS_THEY_ARE, LabelReading
from overflight.learning.about import Approximator, Policy
from overflight.learning.model import refuse_to_replace_with_model
from overflight.objects.export import FORMATS, PROBABILITY, formats_named
from overflight.outputs import refuse_to_replace
from overflight.plans import detect as detecting
from overflight.plans import evaluate as evaluating
from overflight.plans import ground
from overflight.plans import train as training
from overflight.plans.cache import code_digest
from overflight.plans.inputs import spec_of, title_of
from overflight.plans.loop import run_in_loop
from overflight.plans.plan import Job, Runner
from overflight.roofs.part_labels import PartLabel
from overflight.targets import target_named

Choice = TypeVar("Choice", bound=StrEnum)

_HIGHEST_PRICE = 100
_TILE_RANGE_PX = range(64, 8193)


def train(
    images: Images,
    labels: Place,
    target: str,
    out: Place,
    *,
    area: Place | None = None,
    label_reading: LabelReading = AS_THEY_ARE,
    complete: bool = False,
    resolution: float | None = None,
    image_reading: ImageReading = AS_SAVED,
    seed: int = 0,
    steps: int | None = None,
    policy: str = Policy.PER_OBJECT,
    operators: str | Sequence[str] = "standard",
    depth: int = 4,
    price: float | None = None,
    approximator: str = Approximator.LINEAR,
    angles: Mapping[str, float | None] | None = None,
    time: datetime | str | None = None,
    runner: Runner = run_in_loop,
) -> training.Trained:
    """Learn `target` (`roofs`, `crowns` or `cover`) from labelled images, and write the model file `out`.

    `area` says which ground is labelled, and `complete` that all is. With neither, it is found from the labels.
    `resolution` is in metres a pixel, for images with no georeferencing.
    `image_reading` picks bands, or says what the images' files do not.
    `steps` is the length of the network's training; by default it follows the amount of ground.
    Every sequence of at most `depth` of the `operators` is tried, and pays `price` for each nominal CPU-second a
    megapixel. The `policy` decides among them on new imagery.
    """
    job = training_job(
        images,
        labels,
        target,
        out,
        area=area,
        label_reading=label_reading,
        complete=complete,
        resolution=resolution,
        image_reading=image_reading,
        seed=seed,
        steps=steps,
        policy=policy,
        operators=operators,
        depth=depth,
        price=price,
        approximator=approximator,
        angles=angles,
        time=time,
    )
    refuse_to_replace_with_model(out := s3.path_of(out))
    if area is None and not complete:
        refuse_to_replace(out.parent, [training.area_name(out)])
    with runner(job) as results:
        return training.deliver(job.spec, results)


def training_job(
    images: Images,
    labels: Place,
    target: str,
    out: Place,
    *,
    area: Place | None = None,
    label_reading: LabelReading = AS_THEY_ARE,
    complete: bool = False,
    resolution: float | None = None,
    image_reading: ImageReading = AS_SAVED,
    seed: int = 0,
    steps: int | None = None,
    policy: str = Policy.PER_OBJECT,
    operators: str | Sequence[str] = "standard",
    depth: int = 4,
    price: float | None = None,
    approximator: str = Approximator.LINEAR,
    angles: Mapping[str, float | None] | None = None,
    time: datetime | str | None = None,
    parts: Sequence[PartLabel] = (),
) -> Job:
    wanted, out = target_named(target), s3.path_of(out)
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    if steps is not None and steps < 1:
        raise InputError(f"--steps must be 1 or more, not {steps}.")
    if price is not None and not 0 <= price <= _HIGHEST_PRICE:
        raise InputError(f"--price must be from 0 to {_HIGHEST_PRICE}, not {price}.")
    rasters = rasters_at(images, resolution, angles, time, image_reading)
    fewest = min(rasters, key=lambda raster: len(raster.bands))
    graph = graph_for(wanted, operators, depth, len(fewest.bands))
    rasters = [ready_for(graph.used, raster.with_bands(len(fewest.bands), fewest.name)) for raster in rasters]
    options = ground.Options(
        target=wanted.name,
        area=area_at(area, rasters),
        seed=seed,
        steps=steps,
        out=out.absolute(),
        graph=graph,
        policy=_one_of(Policy, policy),
        approximator=_one_of(Approximator, approximator),
        price=price,
        parts=tuple(parts),
        code=code_digest(),
    )
    title = title_of(f"Train {wanted.name} on", rasters)
    return Job(
        "train",
        spec_of(options, rasters, labels_at(labels, rasters), label_reading) | {"complete": complete},
        title,
        outlook=graph.outlook,
    )


def _one_of(kind: type[Choice], name: str) -> Choice:
    if (typed := name.strip().lower().replace("_", "-")) not in list(kind):
        raise InputError(f"--{kind.__name__.lower()} is one of {', '.join(kind)}, not {name!r}.")
    return kind(typed)


def detect(
    images: Images,
    model: Place | None,
    out: Place,
    *,
    target: str | None = None,
    area: Place | None = None,
    area_layer: str | None = None,
    resolution: float | None = None,
    image_reading: ImageReading = AS_SAVED,
    tile_size: int | None = None,
    formats: str | Sequence[str] = "gpkg",
    angles: Mapping[str, float | None] | None = None,
    time: datetime | str | None = None,
    runner: Runner = run_in_loop,
) -> detecting.Detected:
    """Map the images with a model file. For each, `out` gets `<stem>.<format>` and `<stem>.mask.tif`.

    With no `model`, the `target` roofs is found by the handcrafted rules of BUDDS.
    `tile_size` counts the model's pixels. The default keeps a process under 1 GB.
    """
    out = s3.path_of(out)
    endings = formats_named(formats)
    if PROBABILITY in endings and model is None:
        raise InputError("--format probability needs a --model: the rules that find roofs without one only rank them.")
    if out.suffix.lower().lstrip(".") in (*FORMATS, "glb", "tif") and not out.is_dir():
        raise InputError(f"--out names a folder, not a file such as {out}. Each image's files are named after it.")
    if tile_size is not None and tile_size not in _TILE_RANGE_PX:
        raise InputError(f"--tile-size must be from {_TILE_RANGE_PX[0]} to {_TILE_RANGE_PX[-1]}, not {tile_size}.")
    source, loaded, reader = model_named(model, target)
    rasters, small = fit_for(loaded, reader, rasters_at(images, resolution, angles, time, image_reading))
    if solid := [name for name in endings if FORMATS[name].only_roofs and not loaded.target.has_heights]:
        raise InputError(f"--format {solid[0]} is for roofs, but {reader} maps {loaded.about.target}.")
    options = detecting.Options(
        model=source,
        area=area_at(area, rasters),
        area_layer=area_layer,
        tile_px=tile_size,
        formats=endings,
        out=out.absolute(),
    )
    job = Job("detect", spec_of(options, rasters), title_of("Detect in", rasters), small)
    refuse_to_replace(out, (name for raster in rasters for name in detecting.output_names(raster, endings)))
    with runner(job) as results:
        return detecting.deliver(job.spec, results)


def evaluate(
    images: Images,
    model: Place | None,
    labels: Place,
    out: Place | None = None,
    *,
    target: str | None = None,
    area: Place | None = None,
    label_reading: LabelReading = AS_THEY_ARE,
    complete: bool = False,
    resolution: float | None = None,
    image_reading: ImageReading = AS_SAVED,
    angles: Mapping[str, float | None] | None = None,
    time: datetime | str | None = None,
    runner: Runner = run_in_loop,
) -> evaluating.Evaluated:
    """Score a model file against labels. `out` gets `scores.json`, and `<stem>.overlay.png` for each image."""
    rasters = rasters_at(images, resolution, angles, time, image_reading)
    job = evaluation_job(
        rasters, model, labels, out, target=target, area=area, label_reading=label_reading, complete=complete
    )
    with runner(job) as results:
        return evaluating.deliver(job.spec, results)


def evaluation_job(
    rasters: list[Raster],
    model: Place | None,
    labels: Place,
    out: Place | None,
    *,
    target: str | None = None,
    area: Place | None = None,
    label_reading: LabelReading = AS_THEY_ARE,
    complete: bool = False,
    curve_from: float | None = None,
) -> Job:
    """`curve_from` is the lowest threshold of a curve, if one is wanted."""
    source, loaded, reader = model_named(model, target)
    rasters, small = fit_for(loaded, reader, rasters)
    folder = None if out is None else s3.path_of(out).absolute()
    options = detecting.Options(
        model=source, area=area_at(area, rasters), tile_px=None, formats=(), out=folder, threshold=curve_from
    )
    spec = spec_of(options, rasters, labels_at(labels, rasters), label_reading) | {"complete": complete}
    job = Job("evaluate", spec, title_of("Evaluate on", rasters), small)
    if folder:
        found = [evaluating.AREA_FILE] if area is None and not complete else []
        refuse_to_replace(folder, [evaluating.SCORES_FILE, *found, *map(evaluating.picture_name, rasters)])
    return job
