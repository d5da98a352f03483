"""Outlines with scores, and the files in which units hand them on."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes


@dataclass(frozen=True)
class Objects:
    outlines: Shapes  # in a grid's pixels
    scores: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.outlines[which], self.scores[which])

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        outlines = np.concatenate([shapely.empty(0), *(part.outlines for part in parts)])
        return cls(outlines, np.concatenate([np.empty(0), *(part.scores for part in parts)]))

    def save(self, path: Path) -> None:
        np.savez(path, scores=self.scores, **packed(self.outlines))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(unpacked(stored), stored["scores"])


def packed(shapes: Shapes) -> dict[str, Any]:
    """Shapes as plain arrays, which need no pickle."""
    wkb = shapely.to_wkb(shapes)
    return {"wkb": np.frombuffer(b"".join(wkb), np.uint8), "wkb_ends": np.cumsum([0, *map(len, wkb)])}


def unpacked(stored: Any) -> Shapes:
    wkb = stored["wkb"].tobytes()
    return np.asarray(shapely.from_wkb(np.array([wkb[a:b] for a, b in pairwise(stored["wkb_ends"])], object)))
