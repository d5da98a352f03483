"""What is known of an image before its pixels are read: its size, bands and place."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from overflight.errors import ImageError, InputError
from overflight.files import Data, File, files_in
from overflight.imagery.angles import UNKNOWN, Angles, angles_at, angles_from_tags
from overflight.imagery.datasets import RASTER_ENDINGS, Dataset, is_slow_by_window, opened
from overflight.imagery.ground import Shapes, centres, pixel_sides_m
from overflight.imagery.reading import AS_SAVED, Reading
from overflight.imagery.tiles import Shape, whole

MAX_SIDE_PX = 2_000_000
MAX_BANDS = 256
MAX_ENLARGEMENT = 4  # past this, what a model learned to see is not in the image
_NEAR_ENOUGH = 0.1  # training varies the scale by more than this, and resampling blurs

Stretch = tuple[float, float]  # the values that become 0 and 255


class Raster(Data):
    file: File
    shape: Shape
    bands: tuple[int, ...]  # GDAL's numbers, without alpha; red, green and blue first where they are tagged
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
    quantiles: tuple[tuple[float, ...], ...] | None = None  # of each band, before the stretch
    copy_path: Path | None = None  # the same pixels, in tiles

    @property
    def name(self) -> str:
        return self.file.path.name

    @property
    def stem(self) -> str:
        return self.file.path.stem

    @property
    def needs_preparing(self) -> bool:
        return self.needs_copy or self.needs_stretch or self.needs_quantiles or self.needs_shadows

    @property
    def signature(self) -> str:
        """The same for a copy of the file, and safe to pass on, since it does not give the name away."""
        return hashlib.sha256(repr((self.name, self.file.size, self.transform)).encode()).hexdigest()[:16]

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
            raise ImageError(f"{self.name} has {len(self.bands)} band(s) besides any alpha, but {reader} has {count}.")
        return self.model_copy(update={"bands": self.bands[:count]})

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

    def stretched_like(self, stretch: Stretch | None) -> "Raster":
        """Images of one sensor share a stretch, or a tile of dark forest would be as bright as a town.

        Values of quite another range are from another sensor, and keep their own.
        """
        if self.stretch and stretch and 1 / 8 <= self.stretch[1] / (stretch[1] or 1) <= 2:
            return self.model_copy(update={"stretch": stretch})
        return self

    def refuse_if_coarser_than(self, resolution_m: float, reader: str) -> None:
        if self.resolution_m > MAX_ENLARGEMENT * resolution_m:
            raise ImageError(
                f"{self.name} is too coarse: its pixels are {float(f'{self.resolution_m:.3g}'):g} m wide, "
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


def describe(path: Path, resolution_m: float | None = None) -> Raster:
    """Read an image's header. `resolution_m` counts only where the image has no georeferencing."""
    file = File.at(path, ImageError)
    with opened(path) as dataset:
        _refuse_unusable(dataset, path)
        bands, has_rgb = _colour_bands(dataset)
        crs = dataset.crs.to_wkt() if dataset.crs and not dataset.transform.is_identity else None
        return Raster(
            file=file,
            shape=dataset.shape,
            bands=bands,
            has_rgb=has_rgb,
            transform=tuple(dataset.transform)[:6],
            crs=crs,
            pixel_m=_pixel_m(dataset, crs, resolution_m, path),
            needs_stretch=dataset.dtypes[0] != "uint8",
            needs_copy=is_slow_by_window(dataset),
            angles=angles_from_tags(dataset.tags(), dataset.transform, crs, dataset.shape),
        )


def find_images(paths: Iterable[Path], resolution_m: float | None = None, reading: Reading = AS_SAVED) -> list[Raster]:
    """The images at these files and folders, each once. Outputs and labels go by stem, so stems must differ."""
    if resolution_m is not None and not 0 < resolution_m < np.inf:
        raise InputError(f"--resolution is the metres that a pixel spans, so it must be above 0, not {resolution_m}.")
    by_stem: dict[str, Path] = {}
    for given in paths:
        found = files_in(given, RASTER_ENDINGS) if given.is_dir() else [given]
        if given.is_dir():
            found = [path for path in found if not path.name.endswith((".mask.tif", ".overlay.png", ".wireframe.png"))]
        if not found:
            raise ImageError(f"{given} holds no images (files ending in {', '.join(RASTER_ENDINGS)}).")
        for path in found:
            first = by_stem.setdefault(path.stem, path)
            if first.resolve() != path.resolve():
                raise ImageError(f"{first} and {path} have the same stem, which names labels and outputs. Rename one.")
    if not by_stem:
        raise ImageError("No images were given.")
    return [describe(by_stem[stem], resolution_m) for stem in sorted(by_stem)]


def _refuse_unusable(dataset: Dataset, path: Path) -> None:
    if not 1 <= dataset.count <= MAX_BANDS:
        raise ImageError(f"{path} has {dataset.count} bands; an image may have 1 to {MAX_BANDS}.")
    if max(dataset.shape) > MAX_SIDE_PX:
        raise ImageError(f"{path} is {max(dataset.shape):,} pixels across; the limit is {MAX_SIDE_PX:,}.")
    if ColorInterp.palette in dataset.colorinterp:
        raise ImageError(f"{path} holds palette numbers, not colours. Convert it with `gdal_translate -expand rgb`.")
    if dataset.dtypes[0].startswith("complex"):
        raise ImageError(f"{path} holds complex numbers, not brightness.")


def _colour_bands(dataset: Dataset) -> tuple[tuple[int, ...], bool]:
    tags = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
    rgb = [ColorInterp.red, ColorInterp.green, ColorInterp.blue]
    has_rgb = all(colour in tags.values() for colour in rgb)
    bands = [band for band, tag in tags.items() if tag != ColorInterp.alpha] or list(tags)
    if has_rgb:
        bands.sort(key=lambda band: rgb.index(tags[band]) if tags[band] in rgb else len(rgb))
    return tuple(bands), has_rgb


def _pixel_m(dataset: Dataset, crs: str | None, resolution_m: float | None, path: Path) -> tuple[float, float]:
    if crs is None:
        if resolution_m is None:
            raise ImageError(f"{path} has no CRS, so its scale is unknown. Give the metres a pixel with --resolution.")
        return resolution_m, resolution_m
    middle = np.array([dataset.shape[::-1]]) / 2
    width_m, height_m = np.linalg.norm(pixel_sides_m(dataset.transform, crs, middle)[0], axis=1)
    if not 0 < width_m * height_m < np.inf:
        raise ImageError(f"{path} lies outside the range of its CRS. Is that really {dataset.crs.to_string()[:60]}?")
    return float(height_m), float(width_m)
