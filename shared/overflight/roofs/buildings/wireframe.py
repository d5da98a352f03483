"""Pictures of buildings as wire frames, coloured by height."""

import cv2
import numpy as np
import shapely
from affine import Affine

from overflight.evaluation.overlay import Picture, in_colour
from overflight.imagery.angles import Angles
from overflight.imagery.ground import Points, Shapes, apply, moved
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.roofs.buildings.prisms import sides_of
from overflight.roofs.buildings.rays import Bytes, Floats

# The scale is fixed, so that pictures can be compared. Its colours are rare in aerial scenes.
_SCALE = {3: (0, 225, 255), 6: (70, 110, 255), 12: (255, 40, 200), 24: (255, 150, 0), 48: (255, 255, 60)}
_NO_HEIGHT = (235, 235, 235)
LEGEND = {f"{height_m} m": colour for height_m, colour in _SCALE.items()} | {"no height": _NO_HEIGHT}
_CORNER_PX = 1.0  # a smaller bend in an outline gets no upright edge
_SHIFT = 4  # OpenCV draws at sixteenths of a pixel


def draw_wireframes(
    pixels: Bytes,
    outlines: Shapes,
    heights_m: Floats,
    eaves_m: Floats,
    angles: Angles,
    resolution_m: float,
    to_picture: Affine,
) -> Picture:
    """Each roof, with the upright edges and the base of the walls that face the camera.

    `angles` and `resolution_m` are those of the outlines' pixels, from which `to_picture` leads to `pixels`.
    """
    plain = in_colour(pixels)
    picture = plain.copy()
    parts, owners = shapely.get_parts(shapely.simplify(outlines, _CORNER_PX), return_index=True)
    starts, ends, part = sides_of(shapely.orient_polygons(parts))
    owners = owners[part]
    drops = -eaves_m[owners, None] * np.array(angles.lean_per_m or (0, 0)) / resolution_m
    sides = ends - starts
    seen = sides[:, 1] * drops[:, 0] - sides[:, 0] * drops[:, 1] > 0
    walls = np.stack([starts, starts + drops, ends + drops, ends], axis=1)
    _lines(picture, walls[seen], heights_m[owners[seen]], to_picture, 1)
    roofed = burn(moved(parts[shapely.area(parts) > 0], to_picture), whole(picture.shape[:2])) > 0
    picture[roofed] = plain[roofed]
    _lines(picture, np.stack([starts, ends], axis=1), heights_m[owners], to_picture, 2)
    return picture


def _colours(heights_m: Floats) -> list[list[float]]:
    levels = np.log(np.maximum(heights_m, 1))
    bands = [np.interp(levels, np.log(list(_SCALE)), band) for band in zip(*_SCALE.values(), strict=True)]
    return list(np.where(np.isnan(heights_m)[:, None], _NO_HEIGHT, np.stack(bands, axis=1)).tolist())


def _lines(picture: Picture, lines: Points, heights_m: Floats, to_picture: Affine, width_px: int) -> None:
    """`lines` are (n, k, 2). Those with no height are always thin."""
    xy = apply(Affine.translation(-0.5, -0.5) @ to_picture, lines.reshape(-1, 2)).reshape(lines.shape)
    widths_px = np.where(np.isnan(heights_m), 1, width_px).tolist()
    for line, colour, width in zip(
        np.rint(xy * 2**_SHIFT).astype(np.int32), _colours(heights_m), widths_px, strict=True
    ):
        cv2.polylines(picture, [line], False, colour, width, cv2.LINE_AA, _SHIFT)
