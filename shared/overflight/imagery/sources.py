"""The folders and buckets from which a server's settings allow images to be added."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from overflight import s3
from overflight.errors import ImageError, InputError
from overflight.files import Data
from overflight.imagery import buckets
from overflight.imagery.datasets import RASTER_ENDINGS, SELF_CONTAINED_ENDINGS, opened, refuse_leading_sidecars
from overflight.imagery.vrt import could_pass_for_xml, members


class Entry(Data):
    name: str
    location: str
    is_folder: bool
    size: int | None  # bytes; None for a folder


Entries = list[Entry]
Locations = list[str]


class Sources:
    """Every location comes from a user, so it is held against the roots before anything is said of it."""

    def __init__(self, roots: Sequence[str]) -> None:
        for root in roots:
            if not root or ("://" in root and not s3.is_plain(root)):
                raise InputError(f"{root!r} is neither a folder nor of the form s3://bucket/prefix.")
        self._prefixes = [root.removesuffix("/") for root in roots if root.startswith(s3.SCHEME)]
        self._folders = [Path(root).expanduser().resolve() for root in roots if not root.startswith(s3.SCHEME)]

    def list(self, location: str | None = None) -> Entries:
        """The folders and then the images at a location; with none, the roots. An image lists as itself."""
        if location is None:
            roots = sorted({*map(str, self._folders), *self._prefixes})
            return [Entry(name=root, location=root, is_folder=True, size=None) for root in roots]
        in_bucket = location.startswith(s3.SCHEME)
        sizes = self._in_bucket(location) if in_bucket else self._on_disk(location)
        endings = SELF_CONTAINED_ENDINGS if in_bucket else RASTER_ENDINGS
        entries = (
            Entry(name=name, location=place, is_folder=size is None, size=size)
            for place, size in sizes.items()
            if (name := place.rpartition("/")[2]) and not name.startswith(".") and name.isprintable()
            if size is None or name.lower().endswith(endings)
        )
        return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.casefold(), entry.name))

    def images(self, locations: Sequence[str]) -> Locations:
        """These files, and the images directly in these folders, each once."""
        found: dict[str, None] = {}
        for location in locations:
            own = [entry.location for entry in self.list(location) if not entry.is_folder]
            if not own:
                raise ImageError(f"{location} is not an image, and holds none.")
            found |= dict.fromkeys(own)
        links_out = cache(self._links_out)
        for location in found:
            if not location.startswith(s3.SCHEME):
                self._refuse_if_leading_out(Path(location), links_out)
        return [*found]

    def _in_bucket(self, url: str) -> dict[str, int | None]:
        if not s3.is_plain(url) or not any(f"{url}/".startswith(f"{prefix}/") for prefix in self._prefixes):
            raise _not_allowed(url)
        return {place: size for place, size in buckets.listing(url).items() if s3.is_plain(place)}

    def _on_disk(self, location: str) -> dict[str, int | None]:
        path = Path(location)
        # Held against the roots as it is written, too: a way out and back in would tell what lies outside.
        if ".." in path.parts or not any(map(path.is_relative_to, self._folders)) or not self._holds(path):
            raise _not_allowed(location)
        try:
            paths = [each for each in path.iterdir() if self._holds(each)] if path.is_dir() else [path]
            path.stat()
            return {
                str(each): None if os.path.isdir(each) else each.stat().st_size  # noqa: PTH112
                for each in paths
                if os.path.isdir(each) or os.path.isfile(each)  # noqa: PTH112, PTH113  (pathlib's raise if denied)
            }
        except OSError as cause:
            raise InputError(f"{location} cannot be read: {cause.strerror}.") from cause

    def _holds(self, path: Path) -> bool:
        try:
            return any(map(path.resolve().is_relative_to, self._folders))
        except (OSError, RuntimeError, ValueError):  # a loop of links, or a zero byte
            return False

    def _links_out(self, folder: Path) -> Locations:
        return [path.name.lower() for path in folder.iterdir() if path.is_symlink() and not self._holds(path)]

    def _refuse_if_leading_out(self, image: Path, links_out: Callable[[Path], Locations]) -> None:
        outside = ImageError(f"{image.name} refers to a file that is missing, or outside the allowed folders.")
        waiting, seen = [image], set()
        while waiting:
            path = waiting.pop()
            if not (self._holds(path) and self._holds(path.parent) and path.is_file()):
                raise outside
            if (place := path.parent.resolve() / path.name) in seen:
                continue
            seen.add(place)
            if any(name.startswith(f"{path.stem.lower()}.") for name in links_out(place.parent)):  # as a sidecar
                raise outside
            if path.suffix.lower() == ".vrt":
                waiting += members(path)
                refuse_leading_sidecars(path)
            elif path != image:
                if path.suffix.lower() not in SELF_CONTAINED_ENDINGS or could_pass_for_xml(path):
                    raise ImageError(f"{image.name} refers to {path.name}, which is not a plain image.")
                with opened(path):
                    pass


def _not_allowed(location: str) -> InputError:
    return InputError(f"{location!r} is not in a folder or bucket that this server may read.")
