"""A town of houses, terraces, flats, halls and parks."""

from datetime import datetime

import numpy as np
import shapely

from overflight.scenes.optics.camera import photograph
from overflight.scenes.scene import Scene
from overflight.scenes.site import choose_site
from overflight.scenes.sun import MID_MORNING
from overflight.scenes.town.layout import build_town

_LEAST_AREA_M2 = 1.0


def render_town(seed: int, size_px: int = 1024, resolution_m: float = 0.3, when: datetime = MID_MORNING) -> Scene:
    """Render a town from straight above. `when` moves the sun and nothing else.

    The truth is each building's exact outline, also where a tree overhangs its edge. A building that the image's edge
    cuts in two counts twice, and a piece of under a square metre not at all.
    """
    site = choose_site("town", seed, size_px, resolution_m)
    sun = site.sun(when)
    rng = np.random.default_rng([seed, 0])
    town = build_town(rng, site.grid)
    photo = photograph(rng, town.world, sun)
    footprints = np.array([building.footprint for building in town.buildings], object)
    pieces, building = shapely.get_parts(shapely.intersection(footprints, site.grid.square()), return_index=True)
    kept = shapely.area(pieces) >= _LEAST_AREA_M2
    heights_m = np.array([town.buildings[number].height_m for number in building[kept]])
    return Scene(photo.pixels, site.transform, site.crs, site.to_map(pieces[kept]), heights_m, sun)
