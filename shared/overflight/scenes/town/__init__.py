"""A town of houses, terraces, flats, halls and parks."""

from datetime import datetime

import numpy as np
import shapely

from overflight.errors import InputError
from overflight.imagery.sun import MID_MORNING
from overflight.scenes.optics.camera import photograph
from overflight.scenes.scene import Scene
from overflight.scenes.site import choose_site
from overflight.scenes.town.layout import build_town
from overflight.scenes.town.outlines import visible_roofs
from overflight.scenes.viewpoint import NADIR, Viewpoint

_LEAST_AREA_M2 = 1.0
# From farther off, much would lean in from beyond the town's margin.
_STEEPEST_DEG = 45


def render_town(
    seed: int,
    size_px: int = 1024,
    resolution_m: float = 0.3,
    when: datetime = MID_MORNING,
    viewpoint: Viewpoint = NADIR,
) -> Scene:
    """Render a town. `when` moves the sun and `viewpoint` the camera, and neither changes anything else.

    The truth is each roof's exact outline in this view: with its gables, without its walls or what another building
    hides, but also where a tree is in the way. A roof that is cut in two counts twice, and a piece of under a square
    metre not at all.
    """
    if not 0 <= viewpoint.off_nadir_deg <= _STEEPEST_DEG:
        raise InputError(
            f"A town cannot be rendered {viewpoint.off_nadir_deg}° off nadir. Ask for 0° to {_STEEPEST_DEG}°."
        )
    site = choose_site("town", seed, size_px, resolution_m)
    sun = site.sun(when)
    rng = np.random.default_rng([seed, 0])
    town = build_town(rng, site.grid)
    photo = photograph(rng, town.world, sun, viewpoint)
    roofs = visible_roofs(town.buildings, viewpoint.lean)
    pieces, building = shapely.get_parts(shapely.intersection(roofs, site.grid.square()), return_index=True)
    kept = shapely.area(pieces) >= _LEAST_AREA_M2
    heights_m = np.array([town.buildings[number].height_m for number in building[kept]])
    return Scene(photo.pixels, site.transform, site.crs, site.to_map(pieces[kept]), heights_m, sun, viewpoint)
