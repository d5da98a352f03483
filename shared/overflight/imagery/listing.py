"""The images that files and folders hold, and names that tell them apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from overflight.errors import ImageError
from overflight.files import files_in, is_folder
from overflight.imagery.datasets import RASTER_ENDINGS

_OUTPUTS = (".mask.tif", ".probability.tif", ".overlay.png", ".wireframe.png")


def image_paths(places: Iterable[Path]) -> list[Path]:
    """Each file once, in the order of their stems."""
    paths: dict[Path, Path] = {}
    for given in places:
        found = [given]
        if is_folder(given):
            found = [path for path in files_in(given, RASTER_ENDINGS) if not path.name.endswith(_OUTPUTS)]
            masks = {f"{path.stem}_mask.png" for path in found}  # as labeling tools put them beside their photos
            found = [path for path in found if path.name not in masks and not path.is_dir()]
        if not found:
            raise ImageError(f"{given} holds no images (files ending in {', '.join(RASTER_ENDINGS)}).")
        for path in found:
            paths.setdefault(path.resolve(), path)
    if not paths:
        raise ImageError("No images were given.")
    return sorted(paths.values(), key=lambda path: (path.stem, path.absolute()))


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """A stem that others share gets what differs between them: their folders in front, or their endings behind.

    Letter case does not count, since many disks ignore it.
    """
    sharing = defaultdict(list)
    for number, path in enumerate(paths):
        sharing[path.stem.casefold()].append(number)
    stems = [path.stem for path in paths]
    taken = {stem for stem, numbers in sharing.items() if len(numbers) == 1}
    for numbers in (numbers for numbers in sharing.values() if len(numbers) > 1):
        folders = _differing([paths[number].absolute().parent.parts[1:] for number in numbers])
        for number, folder in zip(numbers, folders, strict=True):
            ending = [paths[number].suffix[1:].lower()] * (folders.count(folder) > 1)
            stem = wanted = "-".join(filter(None, [*folder, paths[number].stem, *ending]))
            count = 1
            while stem.casefold() in taken:
                stem = f"{wanted}-{(count := count + 1)}"
            stems[number] = stem
            taken.add(stem.casefold())
    return stems


def _differing(folders: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Without the parts that all begin or end with."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(folders) and len({folder[end] for folder in folders}) == 1:
            folders = [folder[rest] for folder in folders]
    return folders
