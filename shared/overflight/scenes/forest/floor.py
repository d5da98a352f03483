"""What lies under and between the trees."""

import cv2
import numpy as np

from overflight.scenes.forest.landscape import Landscape
from overflight.scenes.world import World
from overflight.scenes.world.chance import noise, ramp, varied
from overflight.scenes.world.frame import Frame, Rect
from overflight.scenes.world.grid import Grid
from overflight.scenes.world.ground import Ground
from overflight.scenes.world.mesh import Finish
from overflight.scenes.world.trees import scatter_mounds


def lay_floor(rng: np.random.Generator, grid: Grid, landscape: Landscape) -> World:
    world = World(_paint(rng, grid, landscape))
    for per_m2, threshold, radius_m, colour in (
        (0.5, 0.7, 0.45, (112, 134, 72)),  # bracken
        (0.08, 0.3, 0.8, (88, 110, 66)),  # shrubs
        (0.12, -0.3, 0.22, (128, 132, 84)),  # tussocks
        (0.3, 1.1, 0.45, (170, 164, 152)),  # stones
    ):
        xy = landscape.scatter(rng, per_m2, clearance_m=2.2)
        patches = landscape.sample(noise(rng, landscape.grid, 16, 3), xy) + rng.normal(0, 0.4, len(xy))
        scatter_mounds(rng, world.foliage, xy[patches > threshold], radius_m, colour)
    for x, y in landscape.scatter(rng, per_m2=0.002, clearance_m=6):
        log = Rect.around(0j, rng.uniform(4, 11), rng.uniform(0.2, 0.4))
        frame = Frame(complex(x, y), np.exp(1j * rng.uniform(0, np.pi)))
        world.mesh.box(frame, log, 0.4, Finish(varied(rng, (168, 156, 138), 0.1), grime=0.1))
    return world


def _paint(rng: np.random.Generator, grid: Grid, landscape: Landscape) -> Ground:
    zoom = landscape.grid.resolution_m / grid.resolution_m
    shift_px = (grid.size_px - 1 - zoom * (landscape.grid.size_px - 1)) / 2
    to_image = np.array([[zoom, 0, shift_px], [0, zoom, shift_px]])
    openness = np.asarray(cv2.warpAffine(landscape.openness, to_image, (grid.size_px,) * 2), np.float32)
    ragged = noise(rng, grid, 4, 0.3, 0.8)

    ground = Ground(grid, (104, 98, 74), 0.5)
    ground.wash(ramp(openness + 0.15 * ragged, -0.7, -0.1), varied(rng, (130, 136, 88), 0.04), 0.9)
    ground.wash(ramp(noise(rng, grid, 18, 0.6, 0.75), 0, 1.5) * 0.8, (96, 120, 66), 0.5)
    ground.wash(ramp(noise(rng, grid, 14, 0.3, 0.8), 1.1, 1.8) * 0.8, (164, 146, 120), 0.6)

    stream_m = ground.distance_m(landscape.stream) + 0.22 * ragged
    ground.wash(ramp(stream_m, 5, 2) * 0.8, (92, 122, 64), 0.4)
    ground.wash(ramp(stream_m + 0.3 * ragged, 1.8, 1.3) * 0.8, (156, 150, 132), 0.8)
    ground.wash(ramp(stream_m, 1.25, 0.7), (72, 84, 76))

    track_m = ground.distance_m(landscape.track)
    ground.wash(ramp(track_m + 0.3 * ragged, 3, 1.4) * 0.85, (142, 142, 96), 0.8)
    ground.wash(ramp(abs(track_m - 0.85) + 0.13 * ragged, 0.7, 0.25), (192, 178, 152), 0.2)
    return ground
