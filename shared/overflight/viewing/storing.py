"""Writing the folder that `Findings` opens, one batch of objects at a time."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.files import File
from overflight.imagery.ground import apply, centres
from overflight.imagery.raster import Grid
from overflight.learning.model import Model
from overflight.objects.decision import feature_names
from overflight.objects.export import Columns
from overflight.objects.finding import overhang_m
from overflight.objects.layer import Objects
from overflight.operators.library import LIBRARY
from overflight.viewing import tables
from overflight.viewing.findings import (
    HEADER_FILE,
    HUNDREDTHS,
    ORIGINS_FILE,
    RECORD,
    RECORDS_FILE,
    DescribedStep,
    Header,
    Summary,
    Weight,
    slider_steps,
    standings,
)
from overflight.viewing.levels import TILE_PX, Levels
from overflight.viewing.shading import write_shading
from overflight.viewing.shapes import StoredShapes, append_shapes, neighbourly_order

_FEW = 2000  # so many objects are outlined at every level
_SCREEN_TILES = (7, 4)  # across and down
_MOST_ON_SCREEN = 5000
_MOST_IN_TILE = 600


def store_findings(folder: Path, model: Model, grid: Grid, batches: Iterable[Objects], least_score: float) -> Summary:
    """Into an empty folder. Objects are in the grid's pixels, and their origins have the model's `feature_names`."""
    folder.mkdir(parents=True, exist_ok=True)
    tally = _Tally(model, grid)
    for batch in batches:
        objects = batch[shapely.area(batch.outlines) > 0]
        if len(objects):
            objects, records = objects[neighbourly_order(objects.outlines)], np.empty(len(objects), RECORD)
            assert objects.origins is not None
            records["score"], records["standing"] = objects.scores, standings(objects, tally.threshold)
            records["steps"] = np.searchsorted(tally.steps, records["standing"], "right")
            records["area_m2"], records["heights_m"] = grid.areas_m2(objects.outlines), objects.heights_or_nan_m
            records["region"] = objects.regions_or_0
            append_shapes(folder, grid, objects.outlines, tally.stored)
            tables.append(folder / RECORDS_FILE, records)
            tables.append(folder / ORIGINS_FILE, objects.origins)
            tally.add(objects, records)
    summary, steps = tally.summary(least_score), tables.mapped(folder / RECORDS_FILE, RECORD)["steps"]
    write_shading(folder, StoredShapes(folder, grid), steps, summary.outline_level + 1, Levels(grid.raster).top)
    header = Header(
        grid=_without_paths(grid),
        target=model.about.target,
        columns=Columns.for_model(model),
        overhang_m=overhang_m(model),
        features=feature_names(model),
        weights=tally.weights(),
        paths=[
            [
                DescribedStep(operator=name, settings=dict(given), summary=LIBRARY[name].summary)
                for name, given in recipe
            ]
            for recipe in model.recipes
        ],
        summary=summary,
    )
    (folder / HEADER_FILE).write_text(header.model_dump_json(), "utf-8")
    return summary


def _without_paths(grid: Grid) -> Grid:
    file = File(path=Path(grid.raster.name), size=grid.raster.file.size, changed_ns=0)
    return Grid(
        raster=grid.raster.model_copy(update={"file": file, "copy_path": None, "mosaic": None}), shape=grid.shape
    )


class _Tally:
    """Sums over all objects: by step of the slider, by tile of level 0, and of what the judge saw."""

    def __init__(self, model: Model, grid: Grid) -> None:
        self.threshold, self._judge = model.about.judge.threshold, model.fitted["judge"]
        self.steps, self._levels = slider_steps(self.threshold), Levels(grid.raster)
        self.counts, self._areas_m2 = np.zeros(len(self.steps), np.int64), np.zeros(len(self.steps))
        self._to_level = ~self._levels.grid.to_image @ grid.to_image
        self._in_tiles = np.zeros([-(-side // TILE_PX) for side in self._levels.grid.shape], np.float32)
        self._names = model.about.judge.features
        self._columns = list(map(feature_names(model).index, self._names))
        self.stored, self._regions = 0, np.zeros(1, np.int64)
        self._judged, self._sums = 0, np.zeros(len(self._names))

    def add(self, objects: Objects, records: NDArray[np.void]) -> None:
        assert objects.origins is not None
        regions, firsts = np.unique(records["region"], return_index=True)
        counted = np.append(np.flatnonzero(records["region"] == 0), firsts[~np.isin(regions, self._regions)])
        self.stored, self._regions = self.stored + len(objects), np.union1d(self._regions, regions)
        self.counts += np.bincount(records["steps"][counted] - 1, minlength=len(self.steps))
        self._areas_m2 += np.bincount(records["steps"] - 1, records["area_m2"], len(self.steps))
        tiles = apply(self._to_level, centres(objects.outlines))[:, ::-1] // TILE_PX
        np.add.at(self._in_tiles, tuple(tiles.astype(int).clip(0, np.array(self._in_tiles.shape) - 1).T), 1)
        seen = objects.origins["features"][objects.origins["is_judged"]][:, self._columns].astype(np.float64)
        self._judged += len(seen)
        self._sums += seen.clip(self._judge["lowest"], self._judge["highest"]).sum(axis=0)

    def weights(self) -> dict[str, Weight]:
        typical = self._sums / max(self._judged, 1)
        rows = zip(self._names, *(self._judge[name] for name in ("slopes", "lowest", "highest")), typical, strict=True)
        return {
            name: Weight(slope=slope, lowest=lowest, highest=highest, typical=mean)
            for name, slope, lowest, highest, mean in rows
            if slope
        }

    def summary(self, least_score: float) -> Summary:
        counts, areas_m2 = (np.cumsum(column[::-1])[::-1] for column in (self.counts, self._areas_m2))
        own, hundredths = np.searchsorted(self.steps, self.threshold), np.searchsorted(self.steps, HUNDREDTHS)
        return Summary(
            threshold=self.threshold,
            least_score=least_score,
            count=int(counts[own]),
            area_m2=round(areas_m2[own], 2),
            counts=counts[hundredths].tolist(),
            areas_m2=areas_m2[hundredths].round(2).tolist(),
            outline_level=self._levels.top if self.stored <= _FEW else self._outline_level(),
        )

    def _outline_level(self) -> int:
        """Set by the most crowded place. Level 0 has outlines however many they are."""
        counts = self._in_tiles
        for level in range(self._levels.top):
            for axis in (0, 1):
                counts = np.add.reduceat(counts, np.arange(0, counts.shape[axis], 2), axis)
            on_screen = cv2.boxFilter(counts, -1, _SCREEN_TILES, normalize=False, borderType=cv2.BORDER_CONSTANT)
            if counts.max() > _MOST_IN_TILE or on_screen.max() > _MOST_ON_SCREEN:
                return level
        return self._levels.top
