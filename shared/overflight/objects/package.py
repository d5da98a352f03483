"""The GeoPackage of an image's objects. It is written first, in batches, and every other file is made from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import mended, moved
from overflight.imagery.raster import Grid
from overflight.labels.vectors import Layer, crs_optional, read_rows
from overflight.objects.export import Columns
from overflight.objects.layer import Objects
from overflight.writers import Rows, Table
from overflight.writers.layers import GEOPACKAGE_OPTIONS

# GDAL sorts a FlatGeobuf's index in memory, and then up to 100 MB of its rows.
_MOST_INDEXED_BYTES = 32 * 2**20


def region_areas_m2(grid: Grid, batches: Iterable[Objects]) -> dict[int, float]:
    """Of the regions that come in parts."""
    totals: dict[int, float] = {}
    for parts in (batch[batch.regions_or_0 > 0] for batch in batches):
        for region, area_m2 in zip(parts.regions_or_0.tolist(), grid.areas_m2(parts.outlines).tolist(), strict=True):
            totals[region] = totals.get(region, 0) + area_m2
    return totals


@dataclass
class GeoPackage:
    path: Path
    name: str  # of its one layer
    grid: Grid
    columns: Columns
    regions_m2: dict[int, float] = field(default_factory=dict)  # as `region_areas_m2` gives them
    area_m2: float = 0
    heights: int = 0
    _rows: int = 0
    _wholes: int = 0

    @property
    def layer(self) -> Layer:
        return Layer(path=self.path, name=self.name, crs=self.grid.raster.crs)

    @property
    def count(self) -> int:
        """Of the objects, however many parts they come in."""
        return self._wholes + len(self.regions_m2)

    def add(self, objects: Objects) -> None:
        """The first call makes the file, even with no objects."""
        if self.path.exists() and not len(objects):
            return
        areas_m2 = self.grid.areas_m2(objects.outlines)
        columns = self.columns.of(objects, areas_m2)
        if self.columns.with_region:
            columns |= self._regions(objects, areas_m2)
        # Rounding to map coordinates can make rings that touched cross.
        outlines = shapely.orient_polygons(mended(moved(objects.outlines, self.grid.to_map)))
        with crs_optional():
            pyogrio.raw.write(
                self.path,
                shapely.to_wkb(outlines),
                list(columns.values()),
                list(columns),
                layer=self.name,
                driver="GPKG",
                geometry_type="MultiPolygon",
                promote_to_multi=True,
                crs=self.grid.raster.crs,
                append=self.path.exists(),
                dataset_options=GEOPACKAGE_OPTIONS,
            )
        self._rows += len(objects)
        self._wholes += int((objects.regions_or_0 == 0).sum())
        self.heights += int(np.isfinite(objects.heights_or_nan_m[:, 0]).sum())
        self.area_m2 += float(areas_m2.sum())
        with self._ends_path.open("a") as ends:
            print(self._rows, file=ends)

    def _regions(self, objects: Objects, areas_m2: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """A region that is all in one row gets the next free number."""
        regions, totals_m2, is_part = objects.regions_or_0.copy(), areas_m2.copy(), objects.regions_or_0 > 0
        totals_m2[is_part] = [self.regions_m2[region] for region in regions[is_part].tolist()]
        regions[~is_part] = max(self.regions_m2, default=0) + self._wholes + 1 + np.arange((~is_part).sum())
        return {"region": regions, "region_m2": totals_m2.round(4)}

    @property
    def _ends_path(self) -> Path:
        return self.path.with_suffix(".batches")

    def table(self) -> Table:
        """What was added, perhaps by another unit, in the same batches: a count of rows would not bound their size."""
        ends = [0, *map(int, self._ends_path.read_text().split())]

        def batches() -> Iterator[Rows]:
            for before, last in pairwise(ends):
                about, _, wkb, columns = read_rows(self.path, where=f"fid > {before} AND fid <= {last}")
                yield Rows(shapely.from_wkb(wkb), dict(zip(about["fields"], columns, strict=True)))

        return Table(
            self.name, self.grid.raster, batches(), may_reorder=self.path.stat().st_size <= _MOST_INDEXED_BYTES
        )

    def delete(self) -> None:
        for path in (self.path, self._ends_path):
            path.unlink(missing_ok=True)
