"""Which label files belong to which images."""

from collections import defaultdict
from pathlib import Path

from overflight.errors import LabelError
from overflight.files import Data, File, files_in
from overflight.imagery.raster import Raster
from overflight.labels.indexing import VECTOR_ENDINGS
from overflight.labels.masks import MASK_ENDINGS
from overflight.labels.reading import AS_THEY_ARE, Reading

LABEL_ENDINGS = (*VECTOR_ENDINGS, *MASK_ENDINGS, ".xml", ".csv")


class Sources(Data):
    own: dict[str, File]  # by image stem
    shared: tuple[File, ...] = ()  # vector files that cover the images between them

    @property
    def example(self) -> Path:
        return [*self.own.values(), *self.shared][0].path


def find_labels(path: Path, rasters: list[Raster], reading: Reading = AS_THEY_ARE) -> Sources:
    if path.is_dir():
        images = {raster.file.path.resolve() for raster in rasters}
        found = [file for file in files_in(path, LABEL_ENDINGS) if file.resolve() not in images]
    else:
        found = [File.at(path, LabelError).path]
        if path.suffix.lower() not in LABEL_ENDINGS:
            raise LabelError(f"{path} is not a kind of label file: those end in {', '.join(LABEL_ENDINGS)}.")
        if len(rasters) == 1:
            return Sources(own={rasters[0].stem: File.at(path, LabelError)})
    if own := _by_stem(found, rasters):
        return Sources(own=own)
    shared = tuple(File.at(file, LabelError) for file in found if file.suffix.lower() in VECTOR_ENDINGS)
    if not shared:
        raise LabelError(f"{path} has no labels for these images: no file there has the stem of {rasters[0].name}.")
    refuse_sharing_without_a_place(path, rasters)
    return Sources(own={}, shared=shared)


def refuse_sharing_without_a_place(path: Path, rasters: list[Raster]) -> None:
    unplaced = [raster for raster in rasters if raster.to_map.is_identity]
    if unplaced and len(rasters) > 1:
        raise LabelError(f"{path} cannot serve several images, since {unplaced[0].name} has no georeferencing.")


def _by_stem(files: list[Path], rasters: list[Raster]) -> dict[str, File]:
    named = defaultdict(list)
    for file in files:
        named[file.stem].append(file)
    sources = {}
    for raster in rasters:
        if len(own := named[raster.stem]) > 1:
            raise LabelError(f"Both {own[0]} and {own[1]} could be the labels of {raster.name}. Keep one there.")
        if own:
            sources[raster.stem] = File.at(own[0], LabelError)
    return sources
