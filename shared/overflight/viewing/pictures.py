"""An image's own folder, as the plan `ingest` left it: the image for jobs, and its tiles for the map."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np

from overflight.errors import ImageError
from overflight.files import Data, File
from overflight.imagery.raster import Raster
from overflight.imagery.tiles import Window, whole
from overflight.imagery.uploads import worded_for_a_page
from overflight.viewing.drawing import Encoded, colourings, decode, draw, encode, encode_tile, opened_image, resized
from overflight.viewing.levels import Levels
from overflight.viewing.pyramid import Pyramid

PREPARED = "prepared"  # the subfolder of all that Overflight made; no image has this name
MANIFEST = "image.json"
THUMBNAIL_PX = 480
CROP_PX, MAX_CROP_PX = 1024, 4096


class Manifest(Data):
    """Paths within the image's folder are relative to it, so that the folder can be moved."""

    raster: Raster | None = None
    first_stored_level: int = 0
    error: str | None = None


class Pictures:
    """Holds no file open, and may be shared between threads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        try:
            manifest = Manifest.model_validate_json((folder / PREPARED / MANIFEST).read_bytes())
        except (OSError, ValueError) as cause:
            raise ImageError("This image has not been prepared, or its files are lost. Add it again.") from cause
        if manifest.raster is None:
            raise ImageError(manifest.error)
        self._stored = manifest.raster
        self._pyramid = Pyramid(Levels(self.raster), manifest.first_stored_level)

    @property
    def raster(self) -> Raster:
        """The image as it lies now, ready for any job."""
        stored, is_outside = self._stored, self._stored.file.path.is_absolute()
        copy = stored.copy_path and self._folder / stored.copy_path
        with worded_for_a_page(self._folder):
            file = File.at(self._folder / stored.file.path)
            if copy:
                File.at(copy)
        # Nothing but a restored backup touches the folder's own files, so their times do not count.
        if file.size != stored.file.size or (is_outside and file != stored.file):
            raise ImageError(f"{stored.file.path} has changed since it was added. Add it again.")
        return stored.model_copy(update={"file": file, "copy_path": copy})

    @property
    def has_false_colour(self) -> bool:
        return len(colourings(self._stored)) > 1

    def tile(self, level: int, x: int, y: int, false_colour: bool = False) -> Encoded | None:
        """None if there is no such tile. False colour shows the fourth band as red, where there is one."""
        levels, colouring = Levels(self.raster), int(false_colour and self.has_false_colour)
        if (window := levels.window(level, x, y)) is None:
            return None
        if level >= self._pyramid.first:
            try:
                return self._pyramid.tile(self._folder / PREPARED, level, x, y, colouring)
            except (OSError, ValueError) as cause:
                raise ImageError(f"The map tiles of {self._stored.name} are lost. Add it again.") from cause
        with worded_for_a_page(self._folder), opened_image(levels.raster) as image:
            picture = draw(image, levels, window, level)
        return encode_tile(picture, colourings(levels.raster)[colouring])

    def crop(self, window: Window, false_colour: bool = False) -> Encoded:
        """A window of the image's own pixels, made square on the ground, and halved until it is `CROP_PX` at most."""
        levels = Levels(self.raster)
        if (
            window.clipped(whole(levels.raster.shape)) != window
            or not 0 < min(window.shape) <= max(window.shape) <= MAX_CROP_PX
        ):
            raise ImageError(f"A crop lies within its image, and is 1 to {MAX_CROP_PX} pixels across.")
        stretch = levels.grid.shape[0] / levels.raster.shape[0]
        shown = window._replace(top=int(window.top * stretch), bottom=math.ceil(window.bottom * stretch))
        level = ((max(shown.shape) - 1) // CROP_PX).bit_length()
        with worded_for_a_page(self._folder), opened_image(levels.raster) as image:
            picture = draw(image, levels, shown.clipped(whole(levels.grid.shape)), level)
        return encode(picture, colourings(levels.raster)[int(false_colour and self.has_false_colour)])

    def thumbnail(self) -> Encoded:
        """The whole image, `THUMBNAIL_PX` along its longer side, or less if it is smaller."""
        return self._thumbnail

    @cached_property
    def _thumbnail(self) -> Encoded:
        level = max(self._pyramid.levels.top - 2, 0)
        if level < self._pyramid.levels.top and max(self._pyramid.pixels(level + 1)) >= THUMBNAIL_PX:
            level += 1
        (rows, cols), (down, across) = self._pyramid.pixels(level), self._pyramid.tiles(level)
        tiles = [[self.tile(level, x, y) for x in range(across)] for y in range(down)]
        joined = np.vstack([np.hstack([decode(tile[0]) for tile in row if tile]) for row in tiles])[:rows, :cols]
        scale = min(THUMBNAIL_PX / max(rows, cols), 1)
        return encode(resized(joined, (max(round(rows * scale), 1), max(round(cols * scale), 1))), (0, 1, 2))
