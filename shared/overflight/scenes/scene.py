"""A rendered image with its truth, and its files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS

from overflight.errors import OutputError
from overflight.imagery.sun import Sun
from overflight.scenes.viewpoint import NADIR, Viewpoint

_LABEL_DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}


@dataclass(frozen=True, eq=False)
class Scene:
    """An orthophoto and everything that is known about it.

    Attributes:
        pixels: (rows, cols, 3) red, green and blue.
        truth: (n,) valid polygons in map coordinates, clipped to the image. They may touch but do not overlap.
        heights_m: (n,) the top of each tree, or each roof's ridge or parapet, above the flat ground.
        viewpoint: Off nadir, `transform` holds for the ground, and the truth leans with what stands on it.
        species: (n,) the name of each tree's species, "snag" for a dead one. A town has none.
    """

    pixels: NDArray[np.uint8]
    transform: Affine
    crs: CRS
    truth: NDArray[np.object_]
    heights_m: NDArray[np.float64]
    sun: Sun
    viewpoint: Viewpoint = NADIR
    species: NDArray[np.object_] | None = None

    def save(self, image: Path, labels: Path) -> None:
        """Write a lossless GeoTIFF, and the truth as GeoJSON or GeoPackage according to the name's ending."""
        driver = _LABEL_DRIVERS.get(labels.suffix.lower())
        if driver is None:
            raise OutputError(f"{labels} has no ending that labels are saved under. Use {' or '.join(_LABEL_DRIVERS)}.")
        for path in (image, labels):
            path.parent.mkdir(parents=True, exist_ok=True)
        rows, cols, bands = self.pixels.shape
        with rasterio.open(
            image,
            "w",
            driver="GTiff",
            height=rows,
            width=cols,
            count=bands,
            dtype="uint8",
            crs=self.crs,
            transform=self.transform,
            photometric="RGB",
            tiled=True,
            compress="deflate",
            predictor=2,
        ) as raster:
            raster.write(self.pixels.transpose(2, 0, 1))
            raster.update_tags(
                SUN_AZIMUTH=f"{self.sun.azimuth_deg:.2f}",
                SUN_ELEVATION=f"{self.sun.elevation_deg:.2f}",
                VIEW_AZIMUTH=f"{self.viewpoint.azimuth_deg:.2f}",
                VIEW_OFF_NADIR=f"{self.viewpoint.off_nadir_deg:.2f}",
            )
        columns = {"height_m": self.heights_m} | ({} if self.species is None else {"species": self.species})
        pyogrio.raw.write(
            labels,
            shapely.to_wkb(self.truth),
            list(columns.values()),
            list(columns),
            driver=driver,
            geometry_type="Polygon",
            crs=self.crs.to_string(),
        )
