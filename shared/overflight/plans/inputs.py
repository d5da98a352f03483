"""The stages with which plans begin: getting images and labels ready to be read by window.

A spec is `{"options": ..., "images": [...], "unprepared": [...], "labels": ...}`. It can hold thousands of images,
so a unit parses only the one that it needs.
"""

from bisect import bisect_left
from pathlib import Path

from overflight.files import Data, File
from overflight.imagery.pixels import prepared
from overflight.imagery.raster import Raster
from overflight.labels.reading import AS_THEY_ARE, LabelReading
from overflight.labels.sources import Sources, find_labels
from overflight.labels.survey import Labelled, Survey, survey
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.roofs.sunlight import with_estimated_sun
from overflight.targets import Target


def spec_of(
    options: Data, rasters: list[Raster], labels: Path | None = None, reading: LabelReading = AS_THEY_ARE
) -> Json:
    spec: Json = {
        "options": options.model_dump(mode="json"),
        "images": [raster.model_dump(mode="json") for raster in rasters],
        "unprepared": [number for number, raster in enumerate(rasters) if raster.needs_preparing],
    }
    if labels is not None:
        spec["labels"] = find_labels(labels, rasters, reading).model_dump(mode="json")
    return spec


def title_of(verb: str, rasters: list[Raster]) -> str:
    return title_naming(verb, [raster.name for raster in rasters])


def title_naming(verb: str, names: list[str]) -> str:
    return f"{verb} {names[0]}" + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def given_image(spec: Json, number: int) -> Raster:
    return Raster.model_validate(spec["images"][number])


def given_images(spec: Json) -> list[Raster]:
    return [Raster.model_validate(image) for image in spec["images"]]


def image(unit: Unit, number: int) -> Raster:
    """An image as the stage `PREPARE` left it."""
    unprepared = unit.spec["unprepared"]
    place = bisect_left(unprepared, number)
    if unprepared[place : place + 1] == [number]:
        return Raster.model_validate(unit.earlier.value(PREPARE.name, place))
    return given_image(unit.spec, number)


def made_ready(raster: Raster, folder: Path) -> Raster:
    raster = prepared(raster, folder)
    return with_estimated_sun(raster) if raster.needs_shadows else raster


def _prepare(unit: Unit) -> Json:
    return made_ready(given_image(unit.spec, unit.spec["unprepared"][unit.index]), unit.out).model_dump(mode="json")


def _name_unprepared(spec: Json, earlier: Results, index: int) -> str:
    return given_image(spec, spec["unprepared"][index]).name


PREPARE = Stage(
    "prepare",
    "Preparing images",
    Work.PREPARE,
    _prepare,
    count=lambda spec, earlier: len(spec["unprepared"]),
    describe=_name_unprepared,
    deadline_s=6 * 3600,
)

SURVEY = "survey"  # the name of the stage that calls `keep_labelled`


def survey_labels(unit: Unit, area: File | None, target: Target) -> Survey:
    sources = Sources.model_validate(unit.spec["labels"])
    found = survey(given_images(unit.spec), sources, area, target.is_countable, unit.out)
    target.refuse_unless_taught_by(found.form)
    return found


def keep_labelled(unit: Unit, found: Survey) -> None:
    for number, each in found.images.items():
        (unit.out / f"image-{number}.json").write_text(each.model_dump_json(), "utf-8")


def labelled(unit: Unit, number: int) -> Labelled:
    return Labelled.model_validate_json((unit.earlier.folder(SURVEY) / f"image-{number}.json").read_bytes())
