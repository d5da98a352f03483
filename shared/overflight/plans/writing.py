"""A detection's files, made from its GeoPackage. A large image has a unit for each window and for each format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from overflight.imagery.tiles import Window
from overflight.objects.export import FORMATS, MASK, PROBABILITY, Columns
from overflight.objects.finding import overhang_m
from overflight.objects.package import GeoPackage
from overflight.objects.planes import mask_in, probability_in, windows_to_draw, write_planes
from overflight.plans import inputs
from overflight.plans.layout import Options, area_of, image_for_model, listed, options_of, tiling_of
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.writers.cog import Plane, load_plane, save_plane, windows_of

BELIEF_FILE = "belief.tif"  # of a tile's core, unless the tile is blank


def with_mask(formats: Iterable[str]) -> list[str]:
    """The formats that a user gets who asks for these."""
    return [*(name for name in formats if name != MASK), MASK]


def _made(options: Options) -> list[str]:
    """The formats besides the GeoPackage."""
    return [name for name in with_mask(options.formats) if name != "gpkg"] if options.formats else []


class _Files:
    def __init__(self, unit: Unit, number: int, stitched: Path | None = None) -> None:
        self._unit, self._number, self._options, self._stitched = unit, number, options_of(unit.spec), stitched
        self._model, self.grid, self._tiling = tiling_of(image_for_model(unit, number), self._options)
        self.area, self.windows = area_of(unit.earlier, number), windows_of(self.grid.raster)

    @property
    def _package(self) -> GeoPackage:
        folder = self._stitched or self._unit.earlier.folder(
            "stitch", listed(self._unit.earlier).place_of(self._number)
        )
        return GeoPackage(folder / "objects.gpkg", self._model.about.target, self.grid, Columns.for_model(self._model))

    def drawn(self, index: int) -> dict[str, Plane]:
        window = self.windows[index].core
        planes = {MASK: mask_in(window, self._package.layer, self.grid.raster, self.area)}
        if PROBABILITY in self._options.formats:
            planes[PROBABILITY] = probability_in(window, self._beliefs, self.grid, planes[MASK])
        return planes

    def drawn_in_turn(self) -> dict[int, dict[str, Plane]]:
        indexes = windows_to_draw(self.grid.raster, self.area, overhang_m(self._model))
        return {index: self.drawn(index) for index in indexes}

    def _beliefs(self, window: Window) -> Iterator[tuple[Window, Plane]]:
        earlier, tiles = self._unit.earlier, listed(self._unit.earlier)
        for unit in tiles.units(self._number, self._tiling.between(np.reshape(window.bounds, (2, 2)) - [[0], [1]])):
            if (path := earlier.folder("generate", unit) / BELIEF_FILE).exists():
                yield self._tiling[tiles[unit][1]].core, load_plane(path)

    def write(self, name: str, planes: Iterator[tuple[int, Plane]]) -> None:
        """`planes` are read only for a format that is made of them."""
        raster, format = self.grid.raster, FORMATS[name]
        path = format.main_file(raster, self._unit.out)
        if format.convert:
            format.convert(self._package.table(), self.grid, path)
        else:
            write_planes(name, ((self.windows[index].core, plane) for index, plane in planes), raster, path)


def write_if_small(unit: Unit, number: int) -> None:
    """For the stitching unit, once it has written the GeoPackage."""
    if (names := _made(options_of(unit.spec))) and not listed(unit.earlier, "windows").has(number):
        files = _Files(unit, number, unit.out)
        drawn = files.drawn_in_turn()
        for name in names:
            files.write(name, ((index, planes[name]) for index, planes in drawn.items()))


def _draw(unit: Unit) -> Json:
    number, index = listed(unit.earlier, "windows")[unit.index]
    for name, plane in _Files(unit, number).drawn(index).items():
        save_plane(plane, unit.out / f"{name}.tif")
    return {}


def _file_of_unit(spec: Json, results: Results, index: int) -> tuple[int, str]:
    names = _made(options_of(spec))
    return int(listed(results, "windows").images[index // len(names)]), names[index % len(names)]


def _write(unit: Unit) -> Json:
    number, name = _file_of_unit(unit.spec, unit.earlier, unit.index)
    windows = listed(unit.earlier, "windows").of_image(number)

    def planes() -> Iterator[tuple[int, Plane]]:
        for done, (each, index) in enumerate(windows.items()):
            unit.report(done / len(windows) / 2)
            yield index, load_plane(unit.earlier.folder(DRAW.name, each) / f"{name}.tif")

    _Files(unit, number).write(name, planes())
    return {}


def folder_with(name: str, spec: Json, results: Results, number: int) -> Path:
    """Where an image's files of this format were written."""
    names, windows = _made(options_of(spec)), listed(results, "windows")
    if name in names and windows.has(number):
        return results.folder(WRITE.name, windows.place_of(number) * len(names) + names.index(name))
    return results.folder("stitch", listed(results).place_of(number))


def _name_window(spec: Json, results: Results, index: int) -> str:
    number, window = listed(results, "windows")[index]
    raster = inputs.given_image(spec, number)
    return f"{raster.name}, {windows_of(raster)[window]}"


def _name_file(spec: Json, results: Results, index: int) -> str:
    number, name = _file_of_unit(spec, results, index)
    return f"{inputs.given_image(spec, number).name}, {name}"


def _count_files(spec: Json, results: Results) -> int:
    return len(listed(results, "windows").images) * len(_made(options_of(spec)))


DRAW = Stage(
    "draw", "Drawing the mask", Work.GENERATE, _draw, lambda _, done: len(listed(done, "windows")), _name_window
)
WRITE = Stage("write", "Writing files", Work.STITCH, _write, _count_files, _name_file, deadline_s=24 * 3600)
