"""What was found in one image, as a folder that answers a map's questions quickly. `storing` writes it."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from overflight.errors import InputError
from overflight.files import Data
from overflight.imagery.ground import moved
from overflight.imagery.raster import Grid
from overflight.labels.vectors import Layer
from overflight.objects.export import Columns
from overflight.objects.layer import BATCH, BATCH_CORNERS, HEIGHTS, Objects, Origins, origin_type
from overflight.viewing import tables
from overflight.viewing.geojson import collection, simplified
from overflight.viewing.levels import TILE_PX, Levels
from overflight.viewing.shading import StoredShading
from overflight.viewing.shapes import TOLERANCE_PX, StoredShapes

HEADER_FILE, RECORDS_FILE, ORIGINS_FILE, AREA_FILE = "findings.json", "objects.bin", "origins.bin", "area.gpkg"
RECORD = np.dtype(
    [
        ("score", "<f8"),
        ("standing", "<f8"),
        ("steps", "u1"),
        ("area_m2", "<f8"),
        ("heights_m", "<f8", (len(HEIGHTS),)),
        ("region", "<i8"),  # of a part, or 0
    ]
)
HUNDREDTHS = np.arange(101) / 100
_FINE_STEPS = np.arange(10_001) / 10_000
_MOST_TILES = 400


def standings(objects: Objects, threshold: float) -> NDArray[np.float64]:
    """The scores that are filtered by: four decimals, on the same side of each of the slider's steps as the score.

    A large object bypasses the judge and is kept whatever its score, so it stands at the threshold at least.
    """
    rounded = _FINE_STEPS[np.searchsorted(_FINE_STEPS, objects.scores, "right") - 1]
    is_kept = objects.scores >= threshold
    if objects.origins is not None:
        is_kept |= ~objects.origins["is_judged"]
    return np.where(is_kept, np.maximum(rounded, threshold), rounded)


def slider_steps(threshold: float) -> NDArray[np.float64]:
    return np.union1d(HUNDREDTHS, [threshold])


class Summary(Data):
    threshold: float  # the model's
    least_score: float  # nothing lower was kept
    count: int  # at the threshold, like the area
    area_m2: float
    counts: list[int]  # entry i is of the objects that score at least i / 100
    areas_m2: list[float]
    outline_level: int  # the coarsest at which there are outlines


class DescribedStep(Data):
    operator: str
    settings: dict[str, float]
    summary: str


class Described(Data):
    id: int
    score: float
    area_m2: float
    diameter_m: float | None = None
    height_m: float | None = None
    height_sd_m: float | None = None
    eaves_m: float | None = None
    features: dict[str, float]  # of an object joined from several tiles, as the tile with most of it saw them
    contributions: dict[str, float]  # to the judge's log-odds, against the mean of the image's objects; largest first
    steps: list[DescribedStep]


class Weight(Data):
    """What the judge makes of one feature."""

    slope: float
    lowest: float
    highest: float
    typical: float


class Header(Data):
    version: int = 1
    grid: Grid  # of the stored outlines. Its raster has a name, but no path
    target: str
    columns: Columns
    overhang_m: float  # how far out of the area an object can reach
    features: tuple[str, ...]
    weights: dict[str, Weight]
    paths: list[list[DescribedStep]]
    summary: Summary


class Findings:
    """Objects are numbered from 0. The files are mapped when first needed and never change, so threads can share it."""

    def __init__(self, folder: Path) -> None:
        try:
            self.header = Header.model_validate_json((folder / HEADER_FILE).read_bytes())
        except (OSError, ValidationError) as cause:
            raise InputError(f"The results in {folder} are missing or damaged. Run the job again.") from cause
        self.folder, self.summary, self._levels = folder, self.header.summary, Levels(self.header.grid.raster)

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def records(self) -> NDArray[np.void]:
        """One `RECORD` an object."""
        return tables.mapped(self.folder / RECORDS_FILE, RECORD)

    @cached_property
    def origins(self) -> Origins:
        """`origins["features"]` has a row for each object, and the columns of `header.features`."""
        return tables.mapped(self.folder / ORIGINS_FILE, origin_type(len(self.header.features)))

    @cached_property
    def _shapes(self) -> StoredShapes:
        return StoredShapes(self.folder, self.header.grid)

    @cached_property
    def _shading(self) -> StoredShading:
        return StoredShading(self.folder)

    @property
    def area(self) -> Layer | None:
        """The ground that was searched, if that was not the whole image."""
        path = self.folder / AREA_FILE
        return Layer(path=path, name=AREA_FILE, in_pixels=True) if path.exists() else None

    def objects(self, ids: NDArray[np.int64]) -> Objects:
        """In the pixels of `header.grid`."""
        return self._objects(ids, self._shapes)

    def _objects(self, ids: NDArray[np.int64], shapes: StoredShapes) -> Objects:
        own = self.records[ids]
        return Objects(shapes.whole(ids), own["score"], own["heights_m"], self.origins[ids], regions=own["region"])

    def ids_in(self, bounds: Sequence[float], least_score: float) -> NDArray[np.int64]:
        """Of the objects in the tiles of outlines that a box of the image's pixels touches."""
        side, to_grid = TILE_PX << self.summary.outline_level, ~self._levels.grid.to_image
        (left, top), (right, bottom) = (np.array(to_grid @ corner, int) // side for corner in (bounds[:2], bounds[2:]))
        tiles = [(self.summary.outline_level, x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]
        if len(tiles) > _MOST_TILES:
            raise InputError("That area is too large to have been looked at. Draw a smaller one.")
        ids = np.unique(
            np.concatenate(
                [
                    np.zeros(0, np.int64),
                    *(self._shapes.in_tile(*tile)[0] for tile in tiles if self._levels.window(*tile)),
                ]
            )
        )
        return np.asarray(ids[self.records["standing"][ids] >= least_score])

    def batches(self, least_score: float) -> Iterator[Objects]:
        """All that stand at least this high, in at least one batch."""
        for first in range(0, max(len(self), 1), BATCH):
            ids = first + np.flatnonzero(self.records["standing"][first : first + BATCH] >= least_score)
            batch = np.cumsum(self._shapes.corners(ids)) // BATCH_CORNERS
            for some in np.split(ids, np.flatnonzero(np.diff(batch)) + 1):
                yield self._objects(some, self._shapes.anew())

    def outlines(self, level: int, x: int, y: int) -> bytes | None:
        """GeoJSON in the image's pixels. Level 0 is not simplified, since a map can zoom in past it."""
        if level > self.summary.outline_level or self._levels.window(level, x, y) is None:
            return None
        ids, shapes = self._shapes.in_tile(level, x, y)
        shapes = moved(simplified(shapes, TOLERANCE_PX * 2**level) if level else shapes, self._levels.grid.to_image)
        return collection(ids, self.records["standing"][ids], shapes, 1 if level else 2)

    def shading(self, level: int, x: int, y: int, least_score: float) -> bytes | None:
        """A PNG, for the levels that have no outlines. A score between two of the slider's steps is rounded up."""
        if level <= self.summary.outline_level or self._levels.window(level, x, y) is None:
            return None
        return self._shading.png(
            level, x, y, int(np.searchsorted(slider_steps(self.summary.threshold), least_score)) + 1
        )

    def describe(self, id: int) -> Described | None:
        if not 0 <= id < len(self):
            return None
        record, origin = self.records[id : id + 1], self.origins[id]
        without_outline = Objects(np.array([None]), record["score"], record["heights_m"])
        columns = self.header.columns.of(without_outline, record["area_m2"])
        features = dict(zip(self.header.features, origin["features"].tolist(), strict=True))
        pushes = {
            name: weight.slope * (min(max(features[name], weight.lowest), weight.highest) - weight.typical)
            for name, weight in self.header.weights.items()
            if origin["is_judged"]
        }
        return Described(
            id=id,
            features={name: float(f"{value:.4g}") for name, value in features.items()},
            contributions={name: round(pushes[name], 3) for name in sorted(pushes, key=lambda n: -abs(pushes[n]))},
            steps=self.header.paths[origin["path"]],
            **{name: float(value) for name, (value,) in columns.items() if not math.isnan(value)},
        )
