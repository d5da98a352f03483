"""Outlines with scores, and the files in which units hand them on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes

HEIGHTS = ("height_m", "height_sd_m", "eaves_m")
BATCH = 20_000  # objects held for one write
BATCH_CORNERS = 200_000  # or fewer, once they have this many corners

Origins = NDArray[np.void]  # of `origin_type`


def origin_type(features: int) -> np.dtype[np.void]:
    """How an object came about: the model's path that made it, whether the judge scored it, and its features."""
    return np.dtype([("path", "<i2"), ("is_judged", "?"), ("features", "<f2", (features,))])


def origins_of(paths: NDArray[np.int64], is_judged: NDArray[np.bool_], features: NDArray[np.float64]) -> Origins:
    origins, most = np.empty(len(paths), origin_type(features.shape[1])), float(np.finfo(np.float16).max)
    origins["path"], origins["is_judged"], origins["features"] = paths, is_judged, features.clip(-most, most)
    return origins


@dataclass(frozen=True)
class Objects:
    outlines: Shapes  # in a grid's pixels
    scores: NDArray[np.float64]
    heights_m: NDArray[np.float64] | None = None  # objects, HEIGHTS
    origins: Origins | None = None  # kept only for objects that people will browse
    by_person: NDArray[np.bool_] | None = None  # set only on the way into an export
    regions: NDArray[np.int64] | None = None  # the parts of one region share its number. 0 for whole objects

    @property
    def heights_or_nan_m(self) -> NDArray[np.float64]:
        return np.full((len(self), len(HEIGHTS)), np.nan) if self.heights_m is None else self.heights_m

    @property
    def regions_or_0(self) -> NDArray[np.int64]:
        return np.zeros(len(self), np.int64) if self.regions is None else self.regions

    @property
    def without_origins(self) -> Self:
        return replace(self, origins=None)

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, which: Any) -> Self:
        origins = None if self.origins is None else self.origins[which]
        by_person = None if self.by_person is None else self.by_person[which]
        heights_m, regions = self.heights_or_nan_m[which], self.regions_or_0[which]
        return type(self)(self.outlines[which], self.scores[which], heights_m, origins, by_person, regions)

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        outlines = np.concatenate([shapely.empty(0), *(part.outlines for part in parts)])
        heights_m = np.concatenate([np.empty((0, len(HEIGHTS))), *(part.heights_or_nan_m for part in parts)])
        scores = np.concatenate([np.empty(0), *(part.scores for part in parts)])
        origins = [part.origins for part in parts if part.origins is not None]
        regions = np.concatenate([np.empty(0, np.int64), *(part.regions_or_0 for part in parts)])
        return cls(outlines, scores, heights_m, np.concatenate(origins) if origins else None, regions=regions)

    def save(self, path: Path) -> None:
        columns: dict[str, Any] = packed(self.outlines) | ({} if self.origins is None else {"origins": self.origins})
        np.savez(path, scores=self.scores, heights_m=self.heights_or_nan_m, regions=self.regions_or_0, **columns)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            columns = stored["scores"], stored["heights_m"], stored.get("origins")
            return cls(unpacked(stored), *columns, regions=stored["regions"])


def in_batches(parts: Iterable[Objects]) -> Iterator[Objects]:
    """At least one."""
    waiting: list[Objects] = []
    count = corners = 0
    for each in parts:
        waiting.append(each)
        count, corners = count + len(each), corners + shapely.get_num_coordinates(each.outlines).sum()
        if count >= BATCH or corners >= BATCH_CORNERS:
            yield Objects.pooled(waiting)
            waiting, count, corners = [], 0, 0
    yield Objects.pooled(waiting)


def packed(shapes: Shapes) -> dict[str, Any]:
    """Shapes as plain arrays, which need no pickle."""
    wkb = shapely.to_wkb(shapes)
    return {"wkb": np.frombuffer(b"".join(wkb), np.uint8), "wkb_ends": np.cumsum([0, *map(len, wkb)])}


def unpacked(stored: Any) -> Shapes:
    wkb = stored["wkb"].tobytes()
    return np.asarray(shapely.from_wkb(np.array([wkb[a:b] for a, b in pairwise(stored["wkb_ends"])], object)))
