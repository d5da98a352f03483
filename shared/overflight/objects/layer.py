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


@dataclass(frozen=True)
class Objects:
    outlines: Shapes  # in a grid's pixels
    scores: NDArray[np.float64]
    heights_m: NDArray[np.float64] | None = None  # objects, HEIGHTS

    @property
    def heights_or_nan_m(self) -> NDArray[np.float64]:
        return np.full((len(self), len(HEIGHTS)), np.nan) if self.heights_m is None else self.heights_m

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.outlines[which], self.scores[which], self.heights_or_nan_m[which])

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        outlines = np.concatenate([shapely.empty(0), *(part.outlines for part in parts)])
        heights_m = np.concatenate([np.empty((0, len(HEIGHTS))), *(part.heights_or_nan_m for part in parts)])
        return cls(outlines, np.concatenate([np.empty(0), *(part.scores for part in parts)]), heights_m)

    def save(self, path: Path) -> None:
        np.savez(path, scores=self.scores, heights_m=self.heights_or_nan_m, **packed(self.outlines))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(unpacked(stored), stored["scores"], stored["heights_m"])


def packed(shapes: Shapes) -> dict[str, Any]:
    """Shapes as plain arrays, which need no pickle."""
    wkb = shapely.to_wkb(shapes)
    return {"wkb": np.frombuffer(b"".join(wkb), np.uint8), "wkb_ends": np.cumsum([0, *map(len, wkb)])}


def unpacked(stored: Any) -> Shapes:
    wkb = stored["wkb"].tobytes()
    return np.asarray(shapely.from_wkb(np.array([wkb[a:b] for a, b in pairwise(stored["wkb_ends"])], object)))
