"""Which label files belong to which images."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydantic import Field

from overflight.errors import LabelError
from overflight.files import Data, File, files_in, is_folder
from overflight.imagery.datasets import opened
from overflight.imagery.raster import Raster
from overflight.labels.batches import folded
from overflight.labels.formats import GIS_ENDINGS, READERS
from overflight.labels.formats.yolo import NAME_FILES
from overflight.labels.masks import MASK_ENDINGS, lies_on
from overflight.labels.reading import AS_THEY_ARE, LabelReading
from overflight.labels.unpacking import named_within, unpack

LABEL_ENDINGS = (*READERS, *MASK_ENDINGS)
# Of a folder's files that are named after no image, only the first of these kinds is read.
_SHARED_KINDS = (*GIS_ENDINGS, ".kmz"), (".csv", ".tsv"), (".zip",)
_NO_LABELS = (".area.gpkg", ".probability.tif", ".overlay.png", ".wireframe.png", ".city.json", ".aux.xml", ".shp.xml")
_AFTER_STEM = re.compile(r"[ ._-](masks?|labels?|gt|coco|tiff?|png|jpe?g|jp2)$")


class Sources(Data):
    own: dict[str, File] = Field(default_factory=dict)  # by image stem
    shared: tuple[File, ...] = ()  # files that cover the images between them, or that list theirs
    archive: File | None = None  # in place of both: a zip of such files
    class_names: File | None = None  # YOLO's
    reading: LabelReading = AS_THEY_ARE

    @property
    def example(self) -> Path:
        return (self.archive or [*self.own.values(), *self.shared][0]).path


def find_labels(path: Path, rasters: list[Raster], reading: LabelReading = AS_THEY_ARE) -> Sources:
    if is_folder(path):
        images = {raster.file.path.resolve() for raster in rasters}
        images |= {image.with_name(f"{image.name}.xml") for image in images}  # ArcGIS's notes on them
        found = [file for file in files_in(path, LABEL_ENDINGS) if file.resolve() not in images]
        found = [file for file in found if not file.name.lower().endswith(_NO_LABELS)]
        own = _by_stem(found, rasters)
    else:
        found = [File.at(path, LabelError).path]
        if path.suffix.lower() not in LABEL_ENDINGS:
            raise LabelError(f"{path} is not a kind of label file: those end in {', '.join(LABEL_ENDINGS)}.")
        if path.suffix.lower() == ".zip":
            return Sources(archive=File.at(path, LabelError), reading=reading)
        own = {rasters[0].stem: path} if len(rasters) == 1 else _by_stem(found, rasters)
    kinds = ([file for file in found if file.suffix.lower() in kind] for kind in _SHARED_KINDS)
    if not own and (shared := next(filter(None, kinds), None)):
        return Sources(shared=tuple(File.at(file, LabelError) for file in shared), reading=reading)
    if not (own := own or _masks_by_place(found, rasters)):
        raise LabelError(f"{path} has no labels for these images: no file there has the stem of {rasters[0].name}.")
    files = {stem: File.at(file, LabelError) for stem, file in own.items()}
    yolo = next((file.path for file in files.values() if file.path.suffix.lower() == ".txt"), None)
    return Sources(own=files, class_names=yolo and find_class_names(yolo), reading=reading)


@contextmanager
def unzipped(sources: Sources, rasters: list[Raster], folder: Path) -> Iterator[Sources]:
    """With the files of an archive in its place."""
    if sources.archive is None:
        yield sources
        return
    with TemporaryDirectory(dir=folder) as scratch:
        inner = Path(scratch, "labels", "files", "here").absolute()  # deep enough for YOLO's names to be sought within
        with named_within(inner, sources.archive.path):
            unpacked = unpack(sources.archive.unchanged(), inner, LABEL_ENDINGS, [raster.file for raster in rasters])
            yield find_labels(unpacked, rasters, sources.reading)


def find_class_names(labels: Path) -> File | None:
    """For one of YOLO's files."""
    for folder in labels.parents[:3]:
        for name in NAME_FILES:
            with suppress(LabelError):
                return File.at(folder / name, LabelError)
    return None


def _by_stem(files: list[Path], rasters: list[Raster]) -> dict[str, Path]:
    """`a.gpkg` is of `a.tif`. Failing that, so are `A.gpkg`, `a.tif.gpkg` and `a_mask.png`."""
    stems = {raster.stem for raster in rasters} | {raster.file.path.stem for raster in rasters}
    named: dict[tuple[int, str], list[Path]] = defaultdict(list)
    for file in files:
        if file.stem in stems:
            named[0, file.stem].append(file)
        else:
            named[1, folded(file.stem)].append(file)
            named[2 + (file.suffix.lower() in MASK_ENDINGS), _AFTER_STEM.sub("", folded(file.stem))].append(file)
    renamed = [raster for raster in rasters if raster.alias and (0, raster.alias) not in named]
    layers = {file.stem for file in files if file.suffix.lower() in GIS_ENDINGS}
    if layers and any(raster.mosaic or raster.file.path.stem in layers for raster in renamed):
        return {}  # a mosaic's tiles, or two years of one place: the shapes go where they lie
    own: dict[str, Path] = {}
    owners: dict[Path, Raster] = {}
    for raster in rasters:
        keys = (
            (0, raster.stem),
            (1, folded(raster.file.path.name)),
            (0, raster.file.path.stem),
            (1, folded(raster.stem)),
            (2, folded(raster.stem)),
            (3, folded(raster.stem)),
        )
        rivals = next((named[key] for key in keys if key in named), [])
        # A JPEG beside other labels is the picture that they were drawn on.
        rivals = [file for file in rivals if file.suffix.lower() not in (".jpg", ".jpeg")] or rivals
        if len(rivals) > 1:
            raise LabelError(f"Both {rivals[0]} and {rivals[1]} could be the labels of {raster.name}. Keep one there.")
        for file in rivals:
            if (first := owners.setdefault(file, raster)) is not raster:
                raise LabelError(
                    f"{file} could be the labels of {first.file.path} or of {raster.file.path}. "
                    f"Call it {first.stem}{file.suffix} or {raster.stem}{file.suffix}."
                )
            own[raster.stem] = file
    return own


def _masks_by_place(files: list[Path], rasters: list[Raster]) -> dict[str, Path]:
    """Georeferenced masks that are named after no image."""
    middles = np.array([raster.to_map @ (raster.shape[1] / 2, raster.shape[0] / 2) for raster in rasters])
    reach = np.array([2 * max(map(abs, raster.transform[:2] + raster.transform[3:5])) for raster in rasters])
    own: dict[str, Path] = {}
    for file in (file for file in files if file.suffix.lower() in (".tif", ".tiff")):
        with opened(file, LabelError) as dataset:
            middle = dataset.transform @ (dataset.width / 2, dataset.height / 2)
            near = np.flatnonzero(np.abs(middles - middle).max(axis=1) <= reach)
            for raster in (rasters[number] for number in near if lies_on(dataset, rasters[number])):
                if (first := own.setdefault(raster.stem, file)) != file:
                    raise LabelError(f"Both {first} and {file} could be the labels of {raster.name}. Keep one.")
    return own
