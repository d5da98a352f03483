"""A round's candidates, as columns in files that are mapped into memory, so that a million cost little to open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import ValidationError

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.ground import Shapes
from overflight.imagery.tiles import Tile
from overflight.learning.about import Subject
from overflight.objects.candidates import Indexes
from overflight.objects.features import NAMES
from overflight.objects.layer import packed, unpacked
from overflight.roofs.part_labels import PartLabel

MEASURED = slice(-len(NAMES), None)  # the features on the network's maps, which are zero until there is a network
_ABOUT = "pool.json"
_CHUNK = 16_384  # rows


class Place(Data):
    """A block of ground that was searched for candidates."""

    image: int
    signature: str  # of the image, whose number may change from round to round
    pixel_m: float  # of the image
    tile: Tile  # on the working grid


class Origin(Data):
    subject: Subject
    size_m: float  # that the cold start assumed
    places: tuple[Place, ...]  # in the order of their images
    seed: int
    parts: tuple[PartLabel, ...] = ()  # that the grouping's filters heeded

    def can_follow(self, other: "Origin") -> bool:
        """Whether the other's candidates and network were made for the same things, on the same pixels."""
        return self.size_m == other.size_m and self.subject == other.subject.model_copy(
            update={"sizes": self.subject.sizes}
        )

    def number_of(self, place: Place) -> int | None:
        wanted = place.signature, place.tile
        return next((n for n, own in enumerate(self.places) if (own.signature, own.tile) == wanted), None)


@dataclass(frozen=True)
class Part:
    """The candidates of one place."""

    outlines: Shapes  # in the image's pixels
    features: NDArray[np.float32]  # the cold start's, which are zero for the network's candidates; then `MEASURED`
    is_cold: NDArray[np.bool_]

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def save(self, path: Path) -> None:
        np.savez(path, features=self.features, is_cold=self.is_cold, **packed(self.outlines))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(unpacked(stored), stored["features"], stored["is_cold"])


class Pool:
    """Row i of every column is candidate i. Keep one open: it remembers which candidates each mark touches."""

    def __init__(self, folder: Path) -> None:
        def column(name: str) -> NDArray[Any]:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

        try:
            self.origin = Origin.model_validate_json((folder / _ABOUT).read_bytes())
            self.images, self.bounds, self.features = column("images"), column("bounds"), column("features")
            self.is_cold, self._wkb, self._wkb_ends = column("is_cold"), column("wkb"), column("wkb_ends")
            self._starts = column("starts")
        except (OSError, ValueError, ValidationError) as cause:
            raise InputError(f"{folder} holds no pool of candidates, or a damaged one.") from cause
        self.folder, self.description = folder, folder / _ABOUT
        self.touched: dict[tuple[int, bytes], NDArray[np.float64]] = {}

    def __len__(self) -> int:
        return len(self.images)

    def outlines(self, rows: Indexes | Sequence[int]) -> Shapes:
        """In the pixels of each one's image."""
        starts, ends = self._wkb_ends[:-1][rows].tolist(), self._wkb_ends[1:][rows].tolist()
        wkb = [self._wkb[start:end].tobytes() for start, end in zip(starts, ends, strict=True)]
        return np.asarray(shapely.from_wkb(np.array(wkb, object)))

    def rows_of(self, place: int) -> Indexes:
        return np.arange(self._starts[place], self._starts[place + 1])

    def part(self, place: int) -> Part:
        rows = self.rows_of(place)
        return Part(self.outlines(rows), self.features[rows], self.is_cold[rows])

    def chunks(self) -> Iterator[slice]:
        return (slice(start, start + _CHUNK) for start in range(0, len(self), _CHUNK))

    @cached_property
    def _place_bounds(self) -> NDArray[np.float64]:
        bounds = np.full((len(self._starts) - 1, 4), np.nan)
        for place in np.flatnonzero(np.diff(self._starts)):
            own = self.bounds[self._starts[place] : self._starts[place + 1]]
            bounds[place] = *own[:, :2].min(axis=0), *own[:, 2:].max(axis=0)
        return bounds

    @cached_property
    def _place_images(self) -> Indexes:
        return np.array([place.image for place in self.origin.places], np.int64)

    def near(self, image: int, bounds: Sequence[float]) -> Indexes:
        """The rows whose boxes meet this one."""

        def meets(boxes: NDArray[Any]) -> Indexes:
            left, top, right, bottom = boxes.T
            return np.flatnonzero((left < bounds[2]) & (top < bounds[3]) & (right > bounds[0]) & (bottom > bounds[1]))

        first, last = np.searchsorted(self._place_images, [image, image + 1])
        spans = (self._starts[place : place + 2] for place in first + meets(self._place_bounds[first:last]))
        return np.concatenate([np.zeros(0, np.int64), *(start + meets(self.bounds[start:end]) for start, end in spans)])


def write_pool(folder: Path, origin: Origin, part_of: Callable[[int], Path]) -> Pool:
    """Join the file of each place's `Part`, with only one in memory at a time."""

    def stored(place: int, name: str) -> NDArray[Any]:
        with np.load(part_of(place)) as arrays:
            return np.asarray(arrays[name])

    places = range(len(origin.places))
    sizes = np.array([(len(ends) - 1, ends[-1]) for ends in (stored(place, "wkb_ends") for place in places)])
    starts, offsets = np.vstack([[0, 0], sizes.cumsum(axis=0)]).T.tolist()
    count, width = starts[-1], stored(0, "features").shape[1]
    layout = {
        "images": ("i4", (count,)),
        "bounds": ("f4", (count, 4)),
        "features": ("f4", (count, width)),
        "is_cold": ("?", (count,)),
        "wkb": ("u1", (offsets[-1],)),
        "wkb_ends": ("i8", (count + 1,)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    columns = {name: np.lib.format.open_memmap(folder / f"{name}.npy", "w+", *form) for name, form in layout.items()}
    for place in places:
        rows, part = slice(starts[place], starts[place + 1]), Part.load(part_of(place))
        columns["images"][rows], columns["bounds"][rows] = origin.places[place].image, shapely.bounds(part.outlines)
        columns["features"][rows], columns["is_cold"][rows] = part.features, part.is_cold
        columns["wkb"][offsets[place] : offsets[place + 1]] = stored(place, "wkb")
        columns["wkb_ends"][1:][rows] = stored(place, "wkb_ends")[1:] + offsets[place]
    for column in columns.values():
        column.flush()
    np.save(folder / "starts.npy", starts)
    (folder / _ABOUT).write_text(origin.model_dump_json(), "utf-8")
    return Pool(folder)
