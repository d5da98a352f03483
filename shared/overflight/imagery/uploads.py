"""What may come from people who are not trusted with the server's files: images that hold all their own pixels."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from overflight import s3
from overflight.errors import ImageError, InputError
from overflight.imagery.datasets import SELF_CONTAINED_ENDINGS
from overflight.imagery.raster import Raster, describe
from overflight.imagery.reading import AS_SAVED, ImageReading

UPLOAD_ENDINGS = SELF_CONTAINED_ENDINGS
MAX_SIDECAR_BYTES = 16 * 2**20  # GDAL reads one whole, each time that it opens the image


def sidecar_names(image_name: str) -> list[str]:
    """An image's world files, .prj and .aux.xml, spelt as GDAL is sure to find them."""
    image = PurePosixPath(image_name)
    ending = image.suffix.lower()
    if ending not in UPLOAD_ENDINGS:
        return []
    return [
        f"{image_name}.aux.xml",
        *(image.stem + world for world in (f"{ending[:2]}{ending[-1]}w", f"{ending}w", ".wld", ".prj")),
    ]


def sidecar_name(name: str, image_name: str) -> str | None:
    """The name under which to keep a file beside an image. None if it is not that image's sidecar."""
    return next((own for own in sidecar_names(image_name) if own.lower() == name.lower()), None)


def check_upload(path: Path, resolution_m: float | None = None, reading: ImageReading = AS_SAVED) -> Raster:
    """Read the header of an image that lies in a folder of its own, with its sidecars."""
    if path.suffix.lower() not in UPLOAD_ENDINGS:
        raise ImageError(f"{path.name} is not a self-contained image (a file ending in {', '.join(UPLOAD_ENDINGS)}).")
    for sidecar in map(path.with_name, sidecar_names(path.name)):
        if sidecar.is_file() and sidecar.stat().st_size > MAX_SIDECAR_BYTES:
            raise ImageError(f"{sidecar.name} is too large for a sidecar: the limit is {MAX_SIDECAR_BYTES >> 20} MB.")
    return check_image(path, resolution_m, reading)


def check_image(path: Path, resolution_m: float | None, reading: ImageReading = AS_SAVED) -> Raster:
    """`describe`, for someone who filled in a form."""
    if resolution_m is not None and not 0 < resolution_m < math.inf:
        raise ImageError(f"The metres that a pixel of {path.name} spans must be above 0, not {resolution_m}.")
    with worded_for_a_page(path.parent):
        return describe(path, resolution_m, reading)


@contextmanager
def worded_for_a_page(folder: Path) -> Iterator[None]:
    """Messages do not name the server's folder."""
    try:
        yield
    except InputError as error:
        message = str(error).replace(f"{folder.absolute()}/", "")
        kind = s3.UnreadError if isinstance(error, s3.UnreadError) else ImageError
        raise kind(message.replace("Run the command again.", "Add it again.")) from error
