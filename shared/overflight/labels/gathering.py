"""Reading all of a run's label files, and saying for each image what they hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.errors import LabelError
from overflight.files import File
from overflight.imagery.ground import Points, Shapes
from overflight.imagery.raster import Raster
from overflight.labels.area import touches
from overflight.labels.batches import Batch
from overflight.labels.classes import Classes
from overflight.labels.formats import batches_of
from overflight.labels.formats.yolo import read_class_names
from overflight.labels.forms import Form
from overflight.labels.indexing import Index, MarkLayer, marks_with
from overflight.labels.intake import Intake
from overflight.labels.legend import legend_of
from overflight.labels.masks import MASK_ENDINGS, Mask, decide_mask, draw_mask, measure, take_census
from overflight.labels.remarks import Event, Remarks, some
from overflight.labels.sizes import Ruler, Sizes
from overflight.labels.sources import Sources, unzipped
from overflight.labels.vectors import Layer, covers_none

_LARGEST_M = 10_000  # of a typical thing that can be counted
_ADVICE = "--labels-crs gives another CRS, or pixels."


@dataclass(frozen=True)
class Given:
    """What some label files hold."""

    layer: Layer | None = None
    mask: Mask | None = None
    complete: Layer | None = None  # if they say which ground is labelled
    form: Form | None = None  # if they say it
    counts: Counter[Form] = field(default_factory=Counter)  # of their things
    names: dict[Form, str] = field(default_factory=dict)  # of a file that has each
    crowds: Shapes = field(default_factory=lambda: shapely.empty(0))  # in the image's pixels
    is_shared: bool = False

    @classmethod
    def of(cls, index: Index) -> Self:
        layer, complete = index.finished()
        form, counts, names = index.stated_form(layer.name), index.forms, index.names
        if form and counts:
            counts, names = Counter({form: counts.total()}), {form: next(iter(names.values()))}
        return cls(layer, None, complete, form, counts, names, index.crowds, not index.intake.is_own)

    @property
    def marks(self) -> MarkLayer | None:
        return marks_with(self.layer) if self.layer and self.complete else None


@dataclass(frozen=True)
class Gathered:
    form: Form | None  # None if there are no things
    sizes: Sizes | None
    images: dict[int, Given]
    marks: dict[int, Points]
    remarks: tuple[str, ...]


def gather(rasters: list[Raster], sources: Sources, area: Layer | None, is_countable: bool, folder: Path) -> Gathered:
    """An image is labelled if it has its own file, if a file lists it, or if shared ones or the area reach it."""
    intake = Intake(rasters, sources.reading, folder, Classes(sources.reading.classes))
    wanted = [
        n for n, raster in enumerate(rasters) if not area or (_may_share(raster, rasters) and touches(area, raster))
    ]
    with unzipped(sources, rasters, folder) as files:
        own, shared = _read(files, wanted, intake)
    intake.refuse_absent_layers(sources.example)
    intake.classes.check(
        sources.example.name + " and the files beside it" * (len(sources.own) + len(sources.shared) > 1), intake.remarks
    )
    form = _one_form([*own.values(), *filter(None, [shared])], intake.remarks)
    ruler, images, marks = Ruler(), {}, {}
    for number in wanted:
        raster = rasters[number]
        if (given := own.get(number) or (shared if _may_share(raster, rasters) else None)) is None:
            continue
        if given.layer and given.form is Form.MASKS and given.counts and touches(given.layer, raster):
            given = replace(given, mask=draw_mask(given.layer, raster, folder / f"{number}-drawn.tif"))
        if given.mask:
            facts = measure(given.mask, raster)
            ruler.add_regions(facts.area_px, facts.perimeter_px, raster)
            images[number], marks[number] = given, facts.marks
            continue
        assert given.layer is not None
        middles = ruler.add_layer(given.layer, raster, form is Form.POINTS, is_countable)
        if not given.is_shared and given.counts and not len(middles):
            raise covers_none(given.layer, [raster], _ADVICE)
        if not given.is_shared or len(middles) or (touches(given.marks, raster) if given.marks else area):
            images[number], marks[number] = given, middles

    sizes = ruler.sizes()
    if sizes is None and shared and shared.layer and shared.counts and not (shared.complete and images):
        raise covers_none(shared.layer, rasters, _ADVICE)
    if sizes and sizes.typical_m < min(raster.resolution_m for raster in rasters):
        raise LabelError(
            f"The labels in {sources.example} are less than a pixel in size or apart. Are they in degrees, or another "
            f"unit than {rasters[0].name}? {_ADVICE}"
        )
    if sizes and sizes.typical_m > _LARGEST_M and form is not Form.MASKS and is_countable:
        raise LabelError(
            f"The labels in {sources.example} are {sizes.typical_m / 1000:,.0f} km across. Are they in pixels, "
            f"and taken for degrees? {_ADVICE}"
        )
    for number, given in own.items():
        _count_strays(given, [rasters[number]], intake.remarks)
    if shared:
        _count_strays(shared, [raster for raster in rasters if _may_share(raster, rasters)], intake.remarks)
    has_things = any(given.counts for given in images.values())
    return Gathered(form if has_things else None, sizes, images, marks, intake.remarks.sentences)


def _may_share(raster: Raster, rasters: Sequence[Raster]) -> bool:
    """Shapes on the map say nothing of one among several images that has no place."""
    return len(rasters) == 1 or not raster.to_map.is_identity


def _read(sources: Sources, wanted: list[int], intake: Intake) -> tuple[dict[int, Given], Given | None]:
    """What each image has to itself, and what they share."""
    if sources.class_names and sources.own:
        intake = replace(intake, class_names=read_class_names(sources.class_names.unchanged()))
    listed: dict[int, list[Batch]] = defaultdict(list)
    shared, is_shared = Index(intake.scratch / "shared.gpkg", intake), False
    for file in sources.shared:
        for batch in batches_of(file, intake):
            if batch.image is not None:
                listed[batch.image].append(batch)
            elif any(_may_share(raster, intake.rasters) for raster in intake.rasters):
                shared.add(batch)
                is_shared = True
            else:
                raise LabelError(
                    f"{file.path} cannot serve several images, since {intake.rasters[0].name} has no georeferencing."
                )
    if listed and shared.forms:
        raise LabelError(
            f"{next(iter(listed.values()))[0].name} lists images, but {min(shared.names.values())} does not. Keep one."
        )
    if sources.shared and not listed and not is_shared:
        intake.refuse_absent_layers(sources.example)
        raise LabelError(
            f"{sources.example} has no labels for these images: it does not list {intake.rasters[0].name}."
        )
    if is_shared and len(sources.shared) > 1 and not intake.reading.layers:
        names = some(file.path.name for file in sources.shared)
        intake.remarks.add(f"Read {names} as one set of labels. --layer NAME picks some.")
    own, masks = {}, {}
    for number in wanted:
        raster = intake.rasters[number]
        index = Index(intake.scratch / f"{number}.gpkg", replace(intake, rasters=[raster], is_own=True))
        if (mine := sources.own.get(raster.stem)) and mine.path.suffix.lower() in MASK_ENDINGS:
            masks[number] = mine
        elif mine or number in listed:
            for batch in batches_of(mine, index.intake) if mine else listed.pop(number):
                index.add(batch)
            if not index.is_unread:
                own[number] = Given.of(index)
    return own | dict(_decided(masks, intake)), Given.of(shared) if is_shared and not own else None


def _decided(files: dict[int, File], intake: Intake) -> Iterator[tuple[int, Given]]:
    if not files:
        return
    census = {number: take_census(file, intake.rasters[number]) for number, file in files.items()}
    legend = legend_of(list(census.values()), intake.reading.classes, intake.remarks)
    for number, file in files.items():
        intake.remarks.count(Event.SOFT, census[number].is_soft, file.path.name)
        mask = decide_mask(file, intake.rasters[number], census[number], legend, intake.scratch / f"{number}.tif")
        counts, names = Counter([Form.MASKS]), {Form.MASKS: file.path.name}
        yield number, Given(mask=mask, form=Form.MASKS, counts=counts, names=names)


def _one_form(all_given: list[Given], remarks: Remarks) -> Form | None:
    """Sets of outlines often hold a few boxes, where somebody saved time, and sets of boxes a few outlines."""
    counts = sum((given.counts for given in all_given), Counter[Form]())
    names = {form: name for given in reversed(all_given) for form, name in given.names.items()}
    if 0 < counts[Form.BOXES] < counts[Form.POLYGONS]:
        remarks.count(Event.BOX, counts.pop(Form.BOXES), names[Form.BOXES])
    elif counts[Form.BOXES] and counts[Form.POLYGONS]:
        remarks.count(Event.OUTLINE, counts.pop(Form.POLYGONS), names[Form.POLYGONS])
    if len(counts) > 1:
        mixed = " and ".join(f"{form} in {names[form]}" for form in sorted(counts))
        raise LabelError(f"The labels must all have one form, but there are {mixed}.")
    return next(iter(counts), None)


def _count_strays(given: Given, rasters: list[Raster], remarks: Remarks) -> None:
    if given.layer and given.counts:
        found: list[tuple[NDArray[np.int64], ...]] = [given.layer.census(raster.grid()) for raster in rasters]
        reaching, leaving = (len(np.unique(np.concatenate(each))) for each in zip(*found, strict=True))
        remarks.count(Event.OUTSIDE, given.counts.total() - reaching, given.layer.name)
        remarks.count(Event.CLIPPED, leaving, given.layer.name)
