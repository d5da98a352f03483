"""A mixed forest with glades, a track and a stream."""

from datetime import datetime

import numpy as np

from overflight.imagery.sun import MID_MORNING
from overflight.scenes.forest.crowns import visible_crowns, without_trunks
from overflight.scenes.forest.flight import west_of_centre
from overflight.scenes.forest.floor import lay_floor
from overflight.scenes.forest.landscape import draw_landscape
from overflight.scenes.forest.stands import plant_stands
from overflight.scenes.forest.surroundings import grow_shading, plant_surroundings
from overflight.scenes.forest.thinning import check_cover, grassed, thin
from overflight.scenes.optics.camera import photograph
from overflight.scenes.scene import Scene
from overflight.scenes.site import choose_site


def render_forest(
    seed: int,
    size_px: int = 1024,
    resolution_m: float = 0.15,
    when: datetime = MID_MORNING,
    offset_m: float = 0,
    cover: float | None = None,
) -> Scene:
    """Render a forest. `when` moves the sun and `offset_m` the camera, and neither changes a tree or the floor.

    The truth is what can be seen of each tree's crown in this view, dead trees too. Shrubs, trunks and nearly hidden
    trees are left out, and of a crown that another cuts in two only the larger piece counts.

    Args:
        offset_m: The camera flies at 200 m, moves this far west, up to 200 m, and pans back to the centre. The
            projection is parallel, so the whole image is seen at the centre's angle. It is rectified to the ground,
            where `transform` holds; anything above appears `offset_m / 200` of its height farther east.
        cover: Thins the stand until crowns cover about this share of the image from straight above.
    """
    site = choose_site("forest", seed, size_px, resolution_m)
    sun, viewpoint = site.sun(when), west_of_centre(offset_m)
    rng, thinning_rng, surroundings_rng = (np.random.default_rng([seed, stream]) for stream in (1, 2, 3))
    landscape = draw_landscape(rng, site.grid)
    trees = plant_stands(rng, landscape)
    if cover is not None:
        check_cover(cover, trees, site.grid)
        trees = thin(thinning_rng, trees, landscape, site.grid, cover)
        landscape = grassed(landscape, trees)
    world = lay_floor(rng, site.grid, landscape)
    undersides_m = np.array([tree.grow(rng, world.foliage, number) for number, tree in enumerate(trees)])
    grow_shading(seed, plant_surroundings(surroundings_rng, site.grid, landscape, cover), world.foliage, landscape, sun)

    photo = photograph(rng, world, sun, viewpoint)
    # From straight above, a trunk lies within its crown's outline.
    owners = without_trunks(photo.owners, photo.heights_m, undersides_m) if offset_m else photo.owners
    crowns = visible_crowns(owners, photo.fine_grid, trees, viewpoint.lean)
    truth = site.to_map(np.array(list(crowns.values()), object))
    heights_m = np.array([trees[number].height_m for number in crowns])
    species = np.array([trees[number].species.name for number in crowns], object)
    return Scene(photo.pixels, site.transform, site.crs, truth, heights_m, sun, viewpoint, species)
