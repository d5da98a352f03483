"""Pictures of hits, misses and false alarms."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from overflight.evaluation.comparison import Comparison
from overflight.imagery.ground import Shapes, moved
from overflight.imagery.raster import Grid, Raster

Picture = NDArray[np.uint8]  # rows, columns, RGB

# Told apart with red-green colour blindness too, and rare in aerial scenes.
COLOURS = {"hit": (0, 225, 255), "miss": (255, 215, 0), "false alarm": (255, 40, 130)}
_LONGEST_PX, _SHORTEST_PX = 4096, 800
_SHIFT = 4  # OpenCV draws at sixteenths of a pixel


def picture_grid(raster: Raster) -> Grid:
    """The image's own pixels, unless there are too few to show an outline or too many to open."""
    longer = max(raster.shape)
    scale = min(max(longer, _SHORTEST_PX), _LONGEST_PX) / longer
    rows, cols = (max(1, round(length * scale)) for length in raster.shape)
    return Grid(raster=raster, shape=(rows, cols))


def in_colour(pixels: NDArray[np.uint8]) -> Picture:
    """A copy of the first three bands, or of the first one three times."""
    bands = np.atleast_3d(pixels)
    return np.ascontiguousarray(bands[..., [0, 1, 2] if bands.shape[2] >= 3 else [0, 0, 0]])


def draw(pixels: NDArray[np.uint8], comparison: Comparison, to_picture: Affine, by_pixels: bool) -> Picture:
    """`to_picture` leads from the comparison's window to `pixels`."""
    picture = in_colour(pixels)
    truth, found = comparison.truth, comparison.found_pixels
    verdicts = np.zeros(found.shape, np.uint8)
    if by_pixels:
        yes = truth.ids > 0
        verdicts[found & yes], verdicts[yes & ~found], verdicts[found & ~yes] = 1, 2, 3
    verdicts[~truth.known] = 4
    between_centres = Affine.translation(-0.5, -0.5) @ to_picture @ Affine.translation(0.5, 0.5)
    matrix = np.reshape(tuple(between_centres)[:6], (2, 3))
    shown = cv2.warpAffine(verdicts, matrix, picture.shape[1::-1], flags=cv2.INTER_NEAREST)
    tints = [*zip(COLOURS.values(), (0.3, 0.6, 0.6), strict=True), ((0, 0, 0), 0.6)]
    for verdict, (colour, strength) in enumerate(tints, 1):
        picture[shown == verdict] = (1 - strength) * picture[shown == verdict] + strength * np.array(colour)
    if not by_pixels:
        groups = comparison.hits, comparison.misses, comparison.false_alarms
        for shapes, colour, width_px in zip(groups, COLOURS.values(), (1, 2, 2), strict=True):
            _outline(picture, moved(shapes, Affine.translation(-0.5, -0.5) @ to_picture), colour, width_px)
    return picture


def _outline(picture: Picture, shapes: Shapes, colour: tuple[int, int, int], width_px: int) -> None:
    shapes = np.where(shapely.get_dimensions(shapes) == 0, shapely.buffer(shapes, 4), shapes)
    rings = shapely.get_rings(shapely.get_parts(shapes))
    lines = [np.rint(shapely.get_coordinates(ring) * 2**_SHIFT).astype(np.int32) for ring in rings]
    cv2.polylines(picture, lines, True, colour, width_px, cv2.LINE_AA, _SHIFT)


def save_with_legend(picture: Picture, entries: Mapping[str, tuple[int, int, int]], path: Path) -> None:
    lefts = np.cumsum([12, *(48 + 11 * len(name) for name in entries)]).tolist()
    legend = np.full((36, max(picture.shape[1], lefts[-1]), 3), 24, np.uint8)
    for left, (name, colour) in zip(lefts, entries.items(), strict=False):
        cv2.rectangle(legend, (left, 10), (left + 16, 26), colour, cv2.FILLED)
        cv2.putText(legend, name, (left + 24, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (235, 235, 235), 1, cv2.LINE_AA)
    widened = np.pad(picture, ((0, 0), (0, legend.shape[1] - picture.shape[1]), (0, 0)))
    path.write_bytes(cv2.imencode(".png", cv2.cvtColor(np.vstack([widened, legend]), cv2.COLOR_RGB2BGR))[1].tobytes())
