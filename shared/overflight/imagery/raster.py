"""What is known of an image before its pixels are read: its size, bands and place."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.errors import ImageError, InputError
from overflight.files import Data, File
from overflight.imagery.angles import UNKNOWN, Angles, angles_at, angles_from_tags
from overflight.imagery.bands import Storage, bands_of
from overflight.imagery.datasets import Dataset, is_slow_by_window, opened
from overflight.imagery.ground import Shapes, centres, pixel_sides_m
from overflight.imagery.joining import joined
from overflight.imagery.limits import refuse_too_large, refuse_unusable
from overflight.imagery.listing import distinct_stems, image_paths
from overflight.imagery.members import Mosaic
from overflight.imagery.places import place_of, warped
from overflight.imagery.reading import AS_SAVED, ImageReading
from overflight.imagery.stretches import Stretch, stretch_between
from overflight.imagery.tiles import Shape, whole
from overflight.imagery.turns import UNTURNED, Turn, north_up

MAX_ENLARGEMENT = 4  # past this, what a model learned to see is not in the image
_NEAR_ENOUGH = 0.1  # training varies the scale by more than this, and resampling blurs


class Raster(Data):
    """Pixels are counted in the upright image: a photo as viewers turn it, and a south-up file with north up."""

    file: File  # of a mosaic, one of its members
    shape: Shape
    bands: tuple[int, ...]  # GDAL's numbers, without alpha; red, green and blue first where they are known
    has_rgb: bool
    transform: tuple[float, float, float, float, float, float]
    crs: str | None
    pixel_m: tuple[float, float]  # height and width on the ground, at the image's centre
    needs_stretch: bool
    needs_copy: bool
    needs_quantiles: bool = False  # set for the operators that correct a whole scene
    needs_shadows: bool = False  # set where the sun's azimuth is wanted and must be estimated
    angles: Angles = UNKNOWN
    stretch: Stretch | None = None
    ends: Stretch | None = None  # of its values, if only they could tell its stretch
    quantiles: tuple[tuple[float, ...], ...] | None = None  # of each band, before the stretch
    copy_path: Path | None = None  # the same pixels, in tiles. Of a mosaic, a folder
    storage: Storage = Storage()
    overviews: tuple[int, ...] = ()  # noted only for joining mosaics
    mosaic: Mosaic | None = None
    alias: str | None = None  # its stem, if that is not its file's

    @property
    def name(self) -> str:
        if self.alias is None:
            return self.file.path.name
        return self.alias if self.mosaic else str(Path(*self.file.path.parts[-2:]))

    @property
    def stem(self) -> str:
        """Names outputs and labels. No other image of a job has it."""
        return self.alias or self.file.path.stem

    @property
    def shown_path(self) -> Path:
        """For reports. A mosaic has no file, so it goes by its name in the folder of its members."""
        return self.file.path.with_name(self.name) if self.mosaic else self.file.path

    @property
    def has_own_pixels(self) -> bool:
        """False where the pixels are not those of one file, so that labels cannot count them."""
        return self.mosaic is None and self.storage.warped_to is None

    @property
    def _file_turn(self) -> Turn:
        """Labeling tools show a photo upright, and a georeferenced file as it is stored."""
        return self.storage.turn if self.crs else UNTURNED

    @property
    def file_shape(self) -> Shape:
        return self._file_turn.shape(self.shape)

    @property
    def from_file(self) -> Affine:
        """From the pixels that other tools count in the file."""
        inverse: Affine = ~self._file_turn.to_stored(self.file_shape)
        return inverse

    def mask_turn(self, mask: Dataset) -> Turn:
        """What lays a mask on this image."""
        return north_up(mask.transform) if mask.crs and self.crs and not mask.transform.is_identity else self._file_turn

    @property
    def needs_preparing(self) -> bool:
        return self.needs_copy or self.needs_stretch or self.needs_quantiles or self.needs_shadows

    @property
    def signature(self) -> str:
        """The same for a copy of the file, and safe to pass on, since it does not give the name away."""
        facts = self.file.path.name, self.file.size, self.transform
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @property
    def to_map(self) -> Affine:
        return Affine(*self.transform)

    @property
    def resolution_m(self) -> float:
        return float(np.sqrt(self.pixel_m[0] * self.pixel_m[1]))

    def grid(self, resolution_m: float | None = None) -> "Grid":
        """This image with square pixels of about `resolution_m`, or with its own pixels."""
        if resolution_m is None or all(abs(side / resolution_m - 1) <= _NEAR_ENOUGH for side in self.pixel_m):
            return Grid(raster=self, shape=self.shape)
        rows, cols = (max(1, round(n * side / resolution_m)) for n, side in zip(self.shape, self.pixel_m, strict=True))
        return Grid(raster=self, shape=(rows, cols))

    def with_bands(self, count: int, reader: str) -> "Raster":
        """This image with the bands that `reader` has: all of them, or its red, green and blue."""
        if len(self.bands) != count and not (count == 3 and self.has_rgb):
            example = ",".join(str(min(band, len(self.bands))) for band in range(1, count + 1))
            remedy = f"Pick them in its order with --bands, such as {example}"
            remedy += ", or 3,2,1 where blue comes first, as from most satellites" * (count == 3)
            if len(self.bands) < count:
                remedy = f"Train on imagery like this, or repeat a band with --bands {example}, at a loss"
            raise ImageError(
                f"{self.name} has {len(self.bands)} band(s) besides any alpha, but {reader} has {count}. {remedy}."
            )
        return self.model_copy(update={"bands": self.bands[:count]})

    def with_nodata(self, value: float) -> "Raster":
        def marked(storage: Storage) -> Storage:
            return storage.model_copy(update={"nodata": value})

        mosaic = self.mosaic
        if mosaic:
            kinds = tuple(kind.model_copy(update={"storage": marked(kind.storage)}) for kind in mosaic.kinds)
            mosaic = mosaic.model_copy(update={"kinds": kinds})
        return self.model_copy(update={"storage": marked(self.storage), "mosaic": mosaic})

    def measured(self, needs_quantiles: bool, needs_shadows: bool = False) -> "Raster":
        needs_shadows &= self.angles.sun_azimuth_deg is None
        return self.model_copy(update={"needs_quantiles": needs_quantiles, "needs_shadows": needs_shadows})

    def seen_from(self, given: Angles, when: datetime | None) -> "Raster":
        """Angles that are `given`, from true north, come before the tags, and those before the sun at `when`."""
        place = self.to_map, self.crs, self.shape
        angles = given.in_image(*place).completed_by(self.angles)
        if when and angles.shadow_per_m is None:
            by_time = angles_at(when, *place)
            if by_time == UNKNOWN:
                raise ImageError(f"{self.name} has no place on earth, so --time cannot place its sun. Give the angles.")
            angles = angles.completed_by(by_time)
        return self.model_copy(update={"angles": angles})

    def among(self, others: Iterable["Raster"]) -> "Raster":
        """With the usual ends of the images that may be tiles of its scene, as a model's levels are the usual ones."""
        if (own := self.ends) is None:
            return self
        alike = (each.ends for each in others if (each.crs, each.transform[:2]) == (self.crs, self.transform[:2]))
        ends = [each for each in alike if each and 1 / 8 <= each[1] / (own[1] or 1) <= 8]
        return self.model_copy(update={"ends": tuple(np.median(ends, axis=0).tolist())}) if ends else self

    def stretched_like(self, stretch: Stretch | None, levels: Stretch | None = None) -> "Raster":
        """Images of one sensor share a stretch, or a tile of dark forest would be as bright as a town.

        Values of quite another range are from another sensor, and keep their own. For a model that learned from 8
        bits, they are spread over the `levels` that it saw.
        """
        if self.stretch and stretch and 1 / 8 <= self.stretch[1] / (stretch[1] or 1) <= 2:
            return self.model_copy(update={"stretch": stretch})
        return self.model_copy(update={"stretch": stretch_between(self.ends, levels)}) if self.ends and levels else self

    def refuse_if_coarser_than(self, resolution_m: float, reader: str) -> None:
        # Pixels in degrees are oblong. Up to twice as long as wide, their mean side counts.
        coarseness_m = max(self.resolution_m, max(self.pixel_m) / 2**0.5)
        if coarseness_m > MAX_ENLARGEMENT * resolution_m:
            raise ImageError(
                f"{self.name} is too coarse: its pixels are {float(f'{max(self.pixel_m):.3g}'):g} m wide, "
                f"but {reader} works at {resolution_m:.3g} m."
            )


class Grid(Data):
    """An image's extent, divided into `shape` pixels. Operators and outlines count in these pixels."""

    raster: Raster
    shape: Shape

    @property
    def to_image(self) -> Affine:
        return Affine.scale(self.raster.shape[1] / self.shape[1], self.raster.shape[0] / self.shape[0])

    @property
    def to_map(self) -> Affine:
        return self.raster.to_map @ self.to_image

    @property
    def frame(self) -> tuple[int, int, int, int]:
        return whole(self.shape).bounds

    @property
    def resolution_m(self) -> float:
        return self.raster.resolution_m * float(np.sqrt(self.to_image.determinant))

    def areas_m2(self, shapes: Shapes) -> NDArray[np.float64]:
        """Ground areas, with the map's scale taken at each shape."""
        if self.raster.crs is None or not len(shapes):
            return np.asarray(shapely.area(shapes) * self.resolution_m**2)
        sides_m = pixel_sides_m(self.to_map, self.raster.crs, centres(shapes))
        return np.asarray(shapely.area(shapes) * np.abs(np.linalg.det(sides_m)))


def common_stretch(rasters: Iterable[Raster]) -> Stretch | None:
    """One stretch that spans those of all the images."""
    ends = [end for raster in rasters if raster.stretch for end in raster.stretch]
    return (min(ends), max(ends)) if ends else None


def describe(path: Path, resolution_m: float | None = None, reading: ImageReading = AS_SAVED) -> Raster:
    """Read an image's header. `resolution_m` counts only where the image has no CRS."""
    file = File.at(path, ImageError)
    with opened(path) as dataset:
        refuse_unusable(dataset, path)
        place = place_of(dataset, path, reading.crs)
        refuse_too_large(place.shape, path)
        pixel_m, warped_to = place.pixel_m(resolution_m, path), place.crs if place.is_warped else None
        with warped(dataset, warped_to) as view:
            bands, has_rgb, storage = bands_of(view, path, reading)
            bits = dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", "")
            overviews = view.overviews(1) if reading.mosaic else ()
        return Raster(
            file=file,
            shape=place.shape,
            bands=bands,
            has_rgb=has_rgb,
            transform=tuple(place.transform)[:6],
            crs=place.crs,
            pixel_m=pixel_m,
            needs_stretch=storage.dtype != "uint8",
            stretch=(0, 2 ** int(bits) - 1) if bits in list("1234567") and not storage.has_palette else None,
            needs_copy=is_slow_by_window(dataset, reading.mosaic),
            angles=angles_from_tags(dataset.tags(), place.transform, place.crs, place.shape),
            storage=storage.model_copy(update={"turn": place.turn, "warped_to": warped_to}),
            overviews=overviews,
        )


def find_images(
    paths: Iterable[Path], resolution_m: float | None = None, reading: ImageReading = AS_SAVED
) -> list[Raster]:
    """The images at these files and folders, each once, and each with a stem of its own."""
    if resolution_m is not None and not 0 < resolution_m < np.inf:
        raise InputError(f"--resolution is the metres that a pixel spans, so it must be above 0, not {resolution_m}.")
    rasters = [describe(path, resolution_m, reading) for path in image_paths(paths)]
    if reading.mosaic:
        rasters = joined(rasters)
        for raster in rasters:
            refuse_too_large(raster.shape, raster.name)
    stems = distinct_stems([raster.file.path.with_stem(raster.stem) for raster in rasters])
    return [
        raster if stem == raster.stem else raster.model_copy(update={"alias": stem})
        for raster, stem in zip(rasters, stems, strict=True)
    ]
