"""Which tile of which image each unit of a stage works on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class TileList:
    """Kept in a file that is mapped, not read, so that a unit's cost does not grow with the job."""

    path: Path

    def save(self, tiles_by_image: Mapping[int, Sequence[int]]) -> None:
        images = np.repeat(list(tiles_by_image), np.array([len(tiles) for tiles in tiles_by_image.values()], int))
        np.save(self.path, np.stack([images, np.concatenate([[], *tiles_by_image.values()])]).astype(np.int64))
        np.save(self.path.with_suffix(".images.npy"), np.array(list(tiles_by_image), np.int64))

    @property
    def images(self) -> np.ndarray:
        """The numbers of those that were listed, even with no tiles."""
        return np.asarray(np.load(self.path.with_suffix(".images.npy"), mmap_mode="r"))

    def place_of(self, image: int) -> int:
        """Among `images`."""
        return int(np.searchsorted(self.images, image))

    def has(self, image: int) -> bool:
        return image in self.images[self.place_of(image) :][:1]

    def __len__(self) -> int:
        return int(np.load(self.path, mmap_mode="r").shape[1])

    def __getitem__(self, unit: int) -> tuple[int, int]:
        """The image's number and the tile's."""
        image, tile = np.load(self.path, mmap_mode="r")[:, unit].tolist()
        return image, tile

    def of_image(self, image: int) -> dict[int, int]:
        """The tile of each unit that works on this image."""
        images, tiles = np.load(self.path, mmap_mode="r")
        first, end = np.searchsorted(images, [image, image + 1]).tolist()
        return dict(enumerate(tiles[first:end].tolist(), first))

    def units(self, image: int, wanted: Sequence[int]) -> list[int]:
        """The units that work on any of these tiles of an image."""
        images, tiles = np.load(self.path, mmap_mode="r")
        first, end = np.searchsorted(images, [image, image + 1]).tolist()
        places = zip((first + np.searchsorted(tiles[first:end], wanted)).tolist(), wanted, strict=True)
        return [unit for unit, tile in places if unit < end and tiles[unit] == tile]
