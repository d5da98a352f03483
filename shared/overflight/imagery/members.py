"""A mosaic that is made on request: the files that it is joined from, and windows across them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import SkipValidation

from overflight.files import Data, File
from overflight.imagery.bands import Storage
from overflight.imagery.tiles import Shape, Window
from overflight.imagery.windows import FileWindows, Raw, resampled


class Kind(Data):
    """What most members have in common."""

    bands: tuple[int, ...]
    storage: Storage
    needs_copy: bool


class Member(Data):
    file: File
    place: Window  # in the mosaic's pixels
    kind: int


class Mosaic(Data):
    kinds: tuple[Kind, ...]
    members: SkipValidation[list[dict[str, Any]]]  # each a `Member`. A tile parses only the few that it reads
    overviews: tuple[int, ...]  # that all members have

    def __hash__(self) -> int:
        return len(self.members)

    def member(self, number: int) -> tuple[Member, Kind]:
        member = Member.model_validate(self.members[number])
        return member, self.kinds[member.kind]

    def to_copy(self) -> Iterator[tuple[int, File]]:
        for number, member in enumerate(self.members):
            if self.kinds[member["kind"]].needs_copy:
                yield number, File.model_validate(member["file"])


def copy_of_member(folder: Path, number: int) -> Path:
    return folder / f"{number}.tif"


@dataclass(frozen=True)
class MosaicWindows:
    """Members are joined before they are resampled, so that a seam leaves no trace."""

    mosaic: Mosaic
    storage: Storage
    shape: Shape
    open: Callable[[File, Path | None, Storage], AbstractContextManager[FileWindows]]
    copies: Path | None

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        return np.array([member["place"] for member in self.mosaic.members])

    def read(self, bands: tuple[int, ...], shape: Shape, window: Window) -> Raw:
        """As for one file. The bands count those of a member's kind."""
        finer = min(self.shape[0] / shape[0], self.shape[1] / shape[1])
        step = max((factor for factor in self.mosaic.overviews if factor <= finer), default=1)
        own = -(-self.shape[0] // step), -(-self.shape[1] // step)
        places = np.rint(self._places * np.tile(np.divide(own, self.shape), 2)).astype(np.intp)
        joined = partial(self._joined, bands, places)
        return joined(window) if shape == own else resampled(joined, own, shape, window)

    def _joined(self, bands: tuple[int, ...], places: NDArray[np.intp], window: Window) -> Raw:
        values, valid = np.zeros((*window.shape, len(bands)), self.storage.dtype), np.zeros(window.shape, bool)
        is_near = (np.maximum(places[:, :2], window[:2]) < np.minimum(places[:, 2:], window[2:])).all(axis=1)
        for number in np.flatnonzero(is_near).tolist():
            (member, kind), place = self.mosaic.member(number), Window(*places[number].tolist())
            copy = copy_of_member(self.copies, number) if self.copies and kind.needs_copy else None
            with self.open(member.file, copy, kind.storage) as file:
                own, shows = file.read(tuple(kind.bands[band - 1] for band in bands), place.shape, window.within(place))
            part = place.within(window).slices
            if bands and valid[part].any():  # one member's collar does not hide another's ground
                for colour in self.storage.fills:
                    shows &= ~(valid[part] & (own == colour).all(axis=2))
            np.copyto(values[part], own, where=True if shows.all() else shows[..., None])
            valid[part] |= shows
        return Raw(values, valid)
