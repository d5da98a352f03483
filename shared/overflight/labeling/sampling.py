"""Which ground a round works on, and at what resolution, with no labels to go by."""

from collections.abc import Sequence
from statistics import median

import numpy as np
import shapely

from overflight.imagery.ground import apply
from overflight.imagery.raster import Grid, Raster, common_stretch
from overflight.imagery.tiles import Tiling
from overflight.labeling.pool import Place
from overflight.labeling.verdicts import MarksByImage
from overflight.labels.forms import Form
from overflight.labels.marks import Meaning
from overflight.labels.sizes import Ruler, Sizes
from overflight.learning.about import Subject
from overflight.learning.blocks import working_resolution_m
from overflight.targets import Target

SAMPLED_PX = 16_000_000  # besides the marked ground that lies outside the sample
_BLOCK_PX, _HALO_PX = 512, 64
_WHOLE_PX = 128
_MOST_A_MARK = 16  # tiles; a larger mark, such as a whole image that is complete, is sampled


def subject_for(rasters: Sequence[Raster], target: Target, size_m: float, marks: MarksByImage) -> Subject:
    """The resolution does not follow the marks, so that a round can go on from the last one's network."""
    ground_m2 = sum(float(np.prod(raster.shape)) * raster.resolution_m**2 for raster in rasters)
    native_m = median(raster.resolution_m for raster in rasters)
    ruler = Ruler()
    for image, own in marks.items() if target.is_countable else ():
        bounds = shapely.bounds(own.shapes[(own.meanings == Meaning.YES) & (shapely.area(own.shapes) > 0)])
        ruler.extents_m.append((bounds[:, 2:] - bounds[:, :2]) * rasters[image].resolution_m)
    return Subject(
        target=target.name,
        form=Form.POLYGONS,
        bands=len(rasters[0].bands),
        stretch=common_stretch(rasters),
        resolution_m=working_resolution_m(native_m, size_m, ground_m2, not target.is_countable),
        sizes=ruler.sizes() or Sizes(typical_m=size_m, large_m=3 * size_m),
        whole_px=_WHOLE_PX,
        cell_px=256,
    )


def choose_places(grids: Sequence[Grid], marks: MarksByImage, seed: int) -> tuple[Place, ...]:
    """A sample that stays the same from round to round, and every tile that a mark touches."""
    tilings = [Tiling(grid.shape, _BLOCK_PX, _HALO_PX) for grid in grids]
    starts = np.cumsum([0, *map(len, tilings)])
    ground_px = sum(grid.shape[0] * grid.shape[1] for grid in grids)
    count = max(int(starts[-1] * min(SAMPLED_PX / ground_px, 1)), 1)
    sample = np.random.default_rng(seed).choice(starts[-1], count, replace=False)
    images = np.searchsorted(starts, sample, "right") - 1
    chosen = set(zip(images.tolist(), (sample - starts[images]).tolist(), strict=True))
    for image, own in marks.items():
        for corners in shapely.bounds(own.shapes).reshape(-1, 2, 2):
            touched = tilings[image].between(apply(~grids[image].to_image, corners))
            chosen |= {(image, index) for index in touched[:: 1 + len(touched) // _MOST_A_MARK]}
    signatures = [grid.raster.signature for grid in grids]
    return tuple(
        Place(
            image=image,
            signature=signatures[image],
            pixel_m=grids[image].raster.resolution_m,
            tile=tilings[image][index],
        )
        for image, index in sorted(chosen)
    )
