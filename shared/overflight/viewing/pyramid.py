"""The coarse levels of the map, drawn once and kept as the bytes that a browser gets."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from overflight.imagery.datasets import Dataset, is_striped, keeping_rows
from overflight.imagery.raster import Raster
from overflight.viewing.drawing import (
    Encoded,
    Picture,
    colourings,
    draw,
    encode_tile,
    halved,
    opened_image,
    typed,
)
from overflight.viewing.levels import TILE_PX, Levels

_PART_LEVEL = 5  # one unit draws all that lies under a tile of this level: 8,192 pixels square
_TILES, _INDEX, _ENTRIES, _SUMMIT = "tiles.bin", "index.bin", "entries.npy", "summit.npy"
_NUMBER = np.dtype("<i8")

Keep = Callable[[int, int, int, Picture], None]  # level, x, y


def first_stored_level(raster: Raster) -> int:
    """Finer levels than this decode so little of the image for a tile that they need not be stored."""
    with opened_image(raster) as image:
        if _decodes_much(image.dataset) or raster.storage.warped_to:
            return 0
    return min(1 if raster.stretch or len(raster.bands) > 4 else 2, Levels(raster).top)


def _decodes_much(dataset: Dataset) -> bool:
    return is_striped(dataset) or dataset.driver == "JP2OpenJPEG" or max(dataset.block_shapes[0]) > 1024


@dataclass(frozen=True)
class Pyramid:
    """The tiles from level `first` up lie end to end in one file. An index gives each one's start and length."""

    levels: Levels
    first: int

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return self.levels.grid.shape

    def pixels(self, level: int) -> tuple[int, int]:
        rows, cols = (-(-side >> level) for side in self._shape)
        return rows, cols

    def tiles(self, level: int) -> tuple[int, int]:
        down, across = (-(-side // TILE_PX) for side in self.pixels(level))
        return down, across

    def _slot(self, level: int, x: int, y: int) -> int:
        below = sum(down * across for down, across in map(self.tiles, range(self.first, level)))
        return below + y * self.tiles(level)[1] + x

    @property
    def _parts_under(self) -> int:
        """The level whose tiles divide the work."""
        return min(_PART_LEVEL, self.levels.top)

    @property
    def parts(self) -> int:
        down, across = self.tiles(self._parts_under)
        return down * across

    def draw_part(self, part: int, folder: Path, report: Callable[[float], None]) -> None:
        y, x = divmod(part, self.tiles(self._parts_under)[1])
        whole, done_px = self.levels.window(self._parts_under, x, y), 0
        assert whole is not None
        with (
            opened_image(self.levels.raster) as image,
            keeping_rows(image.dataset, image.dataset.height) if is_striped(image.dataset) else nullcontext(),
            self._packing(folder) as keep,
        ):

            def from_image(x: int, y: int) -> Picture:
                nonlocal done_px
                window = self.levels.window(self.first, x, y)
                assert window is not None
                picture = draw(image, self.levels, window, self.first)
                keep(self.first, x, y, picture)
                done_px += window.shape[0] * window.shape[1]
                report(done_px / (whole.shape[0] * whole.shape[1]))
                return picture

            np.save(folder / _SUMMIT, self._built(self._parts_under, x, y, self.first, from_image, keep))

    def join(self, parts: list[Path], folder: Path, report: Callable[[float], None]) -> None:
        """Draw the levels above the parts, and put all tiles in one file."""
        across = self.tiles(self._parts_under)[1]

        def from_part(x: int, y: int) -> Picture:
            return np.asarray(np.load(parts[y * across + x] / _SUMMIT))

        with self._packing(folder) as keep:
            self._built(self.levels.top, 0, 0, self._parts_under, from_part, keep)
        index = np.zeros((self._slot(self.levels.top + 1, 0, 0), len(colourings(self.levels.raster)), 2), np.int64)
        _enter(index, np.load(folder / _ENTRIES), 0)
        with (folder / _TILES).open("ab") as tiles:
            for number, part in enumerate(parts):
                _enter(index, np.load(part / _ENTRIES), tiles.tell())
                with (part / _TILES).open("rb") as own:
                    shutil.copyfileobj(own, tiles)
                report(number / len(parts))
        index.astype(_NUMBER).tofile(folder / _INDEX)
        (folder / _ENTRIES).unlink()

    def _built(
        self, level: int, x: int, y: int, floor: int, at_floor: Callable[[int, int], Picture], keep: Keep
    ) -> Picture:
        """A tile as far as the image goes, from the four under it. Depth first, so few are in memory at once."""
        if level == floor:
            return at_floor(x, y)
        down, across = self.tiles(level - 1)
        rows, cols = range(2 * y, min(2 * y + 2, down)), range(2 * x, min(2 * x + 2, across))
        under = [np.hstack([self._built(level - 1, col, row, floor, at_floor, keep) for col in cols]) for row in rows]
        picture = halved(np.vstack(under))
        keep(level, x, y, picture)
        return picture

    @contextmanager
    def _packing(self, folder: Path) -> Iterator[Keep]:
        entries: list[tuple[int, int, int, int]] = []
        with (folder / _TILES).open("wb") as tiles:

            def keep(level: int, x: int, y: int, picture: Picture) -> None:
                for number, colouring in enumerate(colourings(self.levels.raster)):
                    data, _ = encode_tile(picture, colouring)
                    entries.append((self._slot(level, x, y), number, tiles.tell(), len(data)))
                    tiles.write(data)

            yield keep
        np.save(folder / _ENTRIES, np.array(entries, np.int64).reshape(-1, 4))

    def tile(self, folder: Path, level: int, x: int, y: int, colouring: int) -> Encoded:
        place = self._slot(level, x, y) * len(colourings(self.levels.raster)) + colouring
        start, length = np.fromfile(folder / _INDEX, _NUMBER, 2, offset=2 * place * _NUMBER.itemsize).tolist()
        with (folder / _TILES).open("rb") as tiles:
            tiles.seek(start)
            return typed(tiles.read(length))


def _enter(index: np.ndarray, entries: np.ndarray, offset: int) -> None:
    index[entries[:, 0], entries[:, 1]] = entries[:, 2:] + (offset, 0)
