"""What every writer is given: shapes with columns, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.ground import Shapes
from overflight.imagery.raster import Raster


class Rows(NamedTuple):
    shapes: Shapes  # in the image's map coordinates
    columns: dict[str, NDArray[Any]]  # of numbers, where NaN is written as null, or of text

    def wound(self, as_multi: bool) -> "Rows":
        """With shells anticlockwise and holes clockwise."""
        shapes = shapely.orient_polygons(self.shapes)
        if as_multi and (single := shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON).any():
            shapes[single] = shapely.multipolygons(shapes[single, None])
        return self._replace(shapes=shapes)

    def as_arrow(self) -> Any:
        """A record batch whose last column, `geometry`, is WKB."""
        import pyarrow as pa

        columns = {
            name: pa.array(np.asarray(values), pa.string() if values.dtype.kind in "OU" else None, from_pandas=True)
            for name, values in self.columns.items()
        }
        return pa.record_batch(columns | {"geometry": pa.array(shapely.to_wkb(self.shapes), pa.binary())})


@dataclass(frozen=True)
class Table:
    name: str  # of the layer, or of COCO's category
    raster: Raster
    batches: Iterable[Rows]  # read once. There is at least one, which may be empty
    geometry_type: str = "MultiPolygon"  # as GDAL names it
    may_reorder: bool = False  # for an index that sorts the rows by place

    def __iter__(self) -> Iterator[Rows]:
        return (rows.wound(self.geometry_type == "MultiPolygon") for rows in self.batches)
