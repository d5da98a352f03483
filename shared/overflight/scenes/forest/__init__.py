"""A mixed forest with glades, a track and a stream."""

from datetime import datetime

import numpy as np

from overflight.scenes.forest.crowns import visible_crowns
from overflight.scenes.forest.floor import lay_floor
from overflight.scenes.forest.landscape import draw_landscape
from overflight.scenes.forest.stands import plant_stands
from overflight.scenes.optics.camera import photograph
from overflight.scenes.scene import Scene
from overflight.scenes.site import choose_site
from overflight.scenes.sun import MID_MORNING


def render_forest(seed: int, size_px: int = 1024, resolution_m: float = 0.15, when: datetime = MID_MORNING) -> Scene:
    """Render a forest from straight above. `when` moves the sun and nothing else.

    The truth is what can be seen of each tree's crown, dead trees too. Shrubs and nearly hidden trees are left out.
    """
    site = choose_site("forest", seed, size_px, resolution_m)
    sun = site.sun(when)
    rng = np.random.default_rng([seed, 1])
    landscape = draw_landscape(rng, site.grid)
    trees = plant_stands(rng, landscape)
    world = lay_floor(rng, site.grid, landscape)
    for number, tree in enumerate(trees):
        tree.grow(rng, world.foliage, number)
    photo = photograph(rng, world, sun)
    crowns = visible_crowns(photo.owners, photo.fine_grid, trees)
    truth = site.to_map(np.array(list(crowns.values()), object))
    heights_m = np.array([trees[number].height_m for number in crowns])
    return Scene(photo.pixels, site.transform, site.crs, truth, heights_m, sun)
