"""Putting an image's tiles together. One unit links the pieces of large objects, and each cell outlines its own."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import shapely

from overflight.imagery.ground import Shapes
from overflight.imagery.tiles import Window
from overflight.objects.export import Columns
from overflight.objects.layer import Objects, in_batches
from overflight.objects.outlines import clear_of
from overflight.objects.package import GeoPackage, region_areas_m2
from overflight.objects.parts import cells_of, in_cell
from overflight.objects.stitching import Links, Pieces, linked
from overflight.plans import inputs
from overflight.plans.heights import with_heights
from overflight.plans.layout import area_of, cells_in, generated, image_for_model, listed, options_of, tiling_of
from overflight.plans.plan import Json, Results, Stage, Unit, Work

_ROUNDING_PX = 1e-3


class _Image:
    """In a job of `candidates`, the pieces of each path make objects of their own."""

    def __init__(self, unit: Unit, number: int) -> None:
        self.number, self._earlier, self._by_path = number, unit.earlier, bool(unit.spec.get("candidates"))
        self.model, self.grid, self._tiling = tiling_of(image_for_model(unit, number), options_of(unit.spec))

    @cached_property
    def units(self) -> dict[int, int]:
        return listed(self._earlier).of_image(self.number)

    def links(self) -> Links:
        tiles = (Pieces(unit, self._tiling[tile].core, self._pieces(unit)) for unit, tile in self.units.items())
        return linked(tiles, self.grid.shape, self._by_path)

    def outlined(self, links: Links, cell: int) -> Objects:
        (pieces, groups), window = links.of_cell(cell, self._pieces), cells_of(self.grid.shape)[cell].core
        paths = pieces.origins["path"] if self._by_path and pieces.origins is not None else np.zeros(len(pieces))
        chosen = (paths == path for path in np.unique(paths))
        return Objects.pooled(
            [in_cell(pieces[own], groups[own], window, self.model, self.grid.shape) for own in chosen]
        )

    def _pieces(self, unit: int) -> Objects:
        return generated(self._earlier, unit, "pieces")


def _link(unit: Unit) -> Json:
    image = _Image(unit, int(listed(unit.earlier, "cells").images[unit.index]))
    np.save(unit.out / "links.npy", image.links().table)
    return {}


def _outline(unit: Unit) -> Json:
    cells = listed(unit.earlier, "cells")
    number, cell = cells[unit.index]
    links = Links(np.load(unit.earlier.folder(LINK.name, cells.place_of(number)) / "links.npy", mmap_mode="r"))
    image = _Image(unit, number)
    if len(joined := image.outlined(links, cell)):
        joined.save(unit.out / "joined.npz")
    return {"objects": len(joined), "regions_m2": list(region_areas_m2(image.grid, [joined]).items())}


class Stitching(_Image):
    """The work of all the tiles of one image, for the unit that puts it together."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit, int(listed(unit.earlier).images[unit.index]))
        self.area, self._cells = area_of(unit.earlier, self.number), listed(unit.earlier, "cells").of_image(self.number)

    def package_at(self, path: Path) -> GeoPackage:
        """With no objects yet."""
        return GeoPackage(path, self.model.about.target, self.grid, Columns.for_model(self.model), self._regions_m2)

    def batches(self, name: str, is_measured: bool) -> Iterator[Objects]:
        stage = "heights" if is_measured else "generate"
        return in_batches(generated(self._earlier, index, name, stage) for index in self.units)

    def joined(self) -> Iterator[Objects]:
        """The large objects that cross seams, and the parts of regions, a cell at a time."""
        if not self._cells:
            return iter(self._outlined_here)
        filled = (index for index, value in self._outlined_apart.items() if value["objects"])
        return (generated(self._earlier, index, "joined", OUTLINE.name) for index in filled)

    def joined_beside(self, package: GeoPackage, is_measured: bool) -> Iterator[Objects]:
        """Fitted among what the package holds, so each batch goes into it before the next is asked for."""
        if not self.model.target.is_countable:  # regions never touch
            yield from in_batches(self.joined())
            return
        written = partial(package.layer.read, self.grid)
        for cell in self.joined():
            for large in (cell[cell.regions_or_0 == 0], cell[cell.regions_or_0 > 0]):
                each = [_clear_of_written(large[[n]], written) for n in range(len(large))]
                if is_measured and not large.regions_or_0.any():
                    each = [with_heights(one, self.grid, written) for one in each]
                yield Objects.pooled(each)

    @cached_property
    def _outlined_here(self) -> list[Objects]:
        links = self.links()
        return [self.outlined(links, cell) for cell in cells_in(self.area, self.grid)] if links.table.size else []

    @cached_property
    def _outlined_apart(self) -> dict[int, Json]:
        return {index: self._earlier.value(OUTLINE.name, index) for index in self._cells}

    @cached_property
    def _regions_m2(self) -> dict[int, float]:
        totals = {} if self._cells else region_areas_m2(self.grid, self._outlined_here)
        for value in self._outlined_apart.values():
            for region, area_m2 in value["regions_m2"]:
                totals[region] = totals.get(region, 0) + area_m2
        return totals


def _clear_of_written(one: Objects, written: Callable[[Window], Shapes]) -> Objects:
    bounds = shapely.total_bounds(one.outlines)
    left, top, right, bottom = bounds.astype(int).tolist()
    others = written(Window(top, left, bottom + 1, right + 1))
    if one.regions_or_0.any():  # a part meets the region's other parts along its cell, and keeps no gap from them
        others = others[shapely.intersects(others, shapely.box(*bounds + _ROUNDING_PX * np.array([1, 1, -1, -1])))]
    return clear_of(others, one)


def _name_linked(spec: Json, results: Results, index: int) -> str:
    return inputs.given_image(spec, int(listed(results, "cells").images[index])).name


def _name_cell(spec: Json, results: Results, index: int) -> str:
    number, cell = listed(results, "cells")[index]
    raster = inputs.given_image(spec, number)
    return f"{raster.name}, {cells_of(tiling_of(raster, options_of(spec))[1].shape)[cell]}"


LINK = Stage(
    "link",
    "Linking large objects",
    Work.STITCH,
    _link,
    lambda _, done: len(listed(done, "cells").images),
    _name_linked,
    deadline_s=24 * 3600,
)
OUTLINE = Stage(
    "outline",
    "Outlining large objects",
    Work.GENERATE,
    _outline,
    lambda _, done: len(listed(done, "cells")),
    _name_cell,
)
JOINING = (LINK, OUTLINE)
