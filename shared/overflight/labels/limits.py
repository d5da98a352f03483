"""How much may be read. Each limit is checked before the memory or the time that it guards is spent."""

from pathlib import Path

from overflight.errors import LabelError

MOST_SHAPES = 20_000_000
MOST_VERTICES = 200_000_000
MOST_IMPORTED_VERTICES = 20_000_000  # a project keeps each shape in its database
MOST_BYTES_AT_ONCE = 2**30  # of a file that is read whole, or of a part that is
MOST_ENCODED_PX = 2**26  # in the box around one of COCO's run-length masks
MOST_WINDING = 200  # the length of a ring that crosses itself, over its width. Mending takes the square of it
MOST_UNPACKED_BYTES = 2 * 2**30
MOST_FILES = 100_000  # in a zip or an upload


def refuse_past(most: int, number: float, what: str, name: object) -> None:
    if number > most:
        raise LabelError(f"{name} has more than {most:,} {what}, which is the limit.")


def whole_file(path: Path) -> Path:
    refuse_past(MOST_BYTES_AT_ONCE, path.stat().st_size, "bytes", path)
    return path
