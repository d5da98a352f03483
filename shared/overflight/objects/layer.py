"""Outlines with scores, and the files in which units hand them on."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes

HEIGHTS = ("height_m", "height_sd_m", "eaves_m")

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

    @property
    def heights_or_nan_m(self) -> NDArray[np.float64]:
        return np.full((len(self), len(HEIGHTS)), np.nan) if self.heights_m is None else self.heights_m

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, which: Any) -> Self:
        origins = None if self.origins is None else self.origins[which]
        by_person = None if self.by_person is None else self.by_person[which]
        return type(self)(self.outlines[which], self.scores[which], self.heights_or_nan_m[which], origins, by_person)

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        outlines = np.concatenate([shapely.empty(0), *(part.outlines for part in parts)])
        heights_m = np.concatenate([np.empty((0, len(HEIGHTS))), *(part.heights_or_nan_m for part in parts)])
        scores = np.concatenate([np.empty(0), *(part.scores for part in parts)])
        origins = [part.origins for part in parts if part.origins is not None]
        return cls(outlines, scores, heights_m, np.concatenate(origins) if origins else None)

    def save(self, path: Path) -> None:
        columns: dict[str, Any] = packed(self.outlines) | ({} if self.origins is None else {"origins": self.origins})
        np.savez(path, scores=self.scores, heights_m=self.heights_or_nan_m, **columns)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(unpacked(stored), stored["scores"], stored["heights_m"], stored.get("origins"))


def packed(shapes: Shapes) -> dict[str, Any]:
    """Shapes as plain arrays, which need no pickle."""
    wkb = shapely.to_wkb(shapes)
    return {"wkb": np.frombuffer(b"".join(wkb), np.uint8), "wkb_ends": np.cumsum([0, *map(len, wkb)])}


def unpacked(stored: Any) -> Shapes:
    wkb = stored["wkb"].tobytes()
    return np.asarray(shapely.from_wkb(np.array([wkb[a:b] for a, b in pairwise(stored["wkb_ends"])], object)))
