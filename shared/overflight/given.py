"""The images, labels, areas and models that a caller names, made ready for a job."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from overflight import s3
from overflight.control.paths import cost
from overflight.downloads import at_hand
from overflight.errors import InputError
from overflight.files import File
from overflight.imagery.angles import Angles
from overflight.imagery.raster import Raster, find_images
from overflight.imagery.reading import AS_SAVED, ImageReading
from overflight.labels.area import find_area
from overflight.learning.handcrafted import handcrafted
from overflight.learning.model import Model, load_model
from overflight.operators.contract import Operator
from overflight.targets import target_named

Place = str | PathLike[str]
Images = Place | Iterable[Place | Raster]

_SMALL_JOB_PX = 16_000_000  # about three seconds of work, which is what starting workers takes
_USUAL_COST = 200  # nominal milliseconds a megapixel; paths that cost more make a job larger
_IMAGE_OVERHEAD_PX = 300_000  # opening and writing an image's files takes as long as this many pixels


def rasters_at(
    images: Images,
    resolution_m: float | None,
    angles: Mapping[str, float | None] | None = None,
    time: datetime | str | None = None,
    image_reading: ImageReading = AS_SAVED,
) -> list[Raster]:
    given, when = _angles(angles or {}), None if time is None else _moment(time)
    listed = [images] if isinstance(images, str | PathLike) else list(images)
    rasters = [each for each in listed if isinstance(each, Raster)]
    if not rasters or len(rasters) < len(listed):
        rasters += find_images(
            (s3.path_of(each) for each in listed if not isinstance(each, Raster)), resolution_m, image_reading
        )
    return [raster.seen_from(given, when) for raster in rasters]


def _angles(given: Mapping[str, float | None]) -> Angles:
    try:
        return Angles.model_validate(given)
    except ValidationError as cause:
        error = cause.errors()[0]
        flag = str(error["loc"][0]).removesuffix("_deg").replace("_", "-")
        raise InputError(f"--{flag} cannot be {error['input']}: {error['msg'].lower()}.") from cause


def _moment(time: datetime | str) -> datetime:
    """A camera's clock is seldom in UTC, and an hour moves the sun by 15 degrees, so the zone is not guessed."""
    with suppress(ValueError):
        when = datetime.fromisoformat(time.strip().upper()) if isinstance(time, str) else time
        if when.tzinfo:
            return when
    raise InputError(f"--time is a date and a time with its zone, such as 2024-08-20T11:30+02:00, not {str(time)!r}.")


def labels_at(labels: Place, rasters: list[Raster]) -> Path:
    return at_hand(labels, but={raster.file.path for raster in rasters})


def area_at(area: Place | None, rasters: list[Raster]) -> File | None:
    return None if area is None else find_area(at_hand(area), rasters)


def model_named(model: Place | None, target: str | None) -> tuple[File | str, Model, str]:
    """What a job calls the model, the model, and what a message calls it."""
    if model is None:
        if target is None:
            raise InputError("Give --model, or --target roofs to find roofs with no model.")
        return target, handcrafted(target), "the search for roofs with no model"
    loaded = load_model(path := at_hand(model))
    if target is not None and target_named(target) is not loaded.target:
        raise InputError(f"--target is {target}, but {model} maps {loaded.about.target}. Leave --target out.")
    return File.at(path), loaded, f"the model {model}"


def ready_for(operators: Sequence[Operator], raster: Raster, has_heights: bool = False) -> Raster:
    """An estimated azimuth gives heights only with the sun's elevation."""
    for_heights = has_heights and raster.angles.sun_elevation_deg is not None
    needs_shadows = for_heights or any(operator.needs_shadows for operator in operators)
    return raster.measured(any(operator.needs_scene for operator in operators), needs_shadows)


def fit_for(model: Model, reader: str, rasters: list[Raster]) -> tuple[list[Raster], bool]:
    """The images as the model reads them, and whether they make a small job."""
    about, work_px = model.about, 0
    for raster in rasters:
        raster.refuse_if_coarser_than(about.resolution_m, reader)
        rows, cols = max(raster.shape, raster.grid(about.resolution_m).shape)
        work_px += rows * cols + _IMAGE_OVERHEAD_PX
    banded = [raster.with_bands(about.bands or len(raster.bands), reader) for raster in rasters]
    slowness = max(cost(model.recipes) / _USUAL_COST, 1)
    ready = [ready_for(model.operators, raster, model.target.has_heights) for raster in banded]
    return ready, work_px * slowness <= _SMALL_JOB_PX
