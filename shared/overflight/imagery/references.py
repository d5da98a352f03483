"""The ways in which an image that looks self-contained can lead GDAL or PROJ to another file."""

import html
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

_LISTED = 1024  # GDAL ignores letter case in folders of up to 1,000 files; in larger ones it tries two spellings
_ERDAS_MAGIC = b"EHFA_HEADER_TAG"
_GEO_TEXT_TAG = 34737
_TIFF_WIDTHS = {1: 1, 2: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4}  # bytes, by type; the others have 8
_LONGEST_CRS, _LONGEST_TEXT = 20_000, 16 * 2**20

_INCLUSION = re.compile(r"init\s*=(?!(?:epsg|esri|ignf):\w)", re.IGNORECASE)
_WRAPPING_ENTITY = re.compile(r"&#x?[0-9a-f]{8}", re.IGNORECASE)  # GDAL and Python would decode it differently

# A bare name is one of PROJ's own grids or lists. A slash leads anywhere.
_PATH_IN_CRS = re.compile(
    r"""(?: (?:init|grids|file|model) \s*=\s* (?:"+[^"]*|[^\s"<]*)
          | (?:PROJ4_GRIDS" | PARAMETERFILE \s*[\[(]\s* "[^"]*") \s*,\s* "[^"]*
        ) [/\\]""",
    re.IGNORECASE | re.VERBOSE,
)


def companions(path: Path) -> dict[Path, str]:
    """The overviews and masks that GDAL would open along with an image, each with the driver that it should need."""
    wanted = [(path.name, ".ovr"), (path.name, ".msk"), (path.name, ".aux"), (path.stem, ".aux")]
    names = {start + spelling for start, ending in wanted for spelling in (ending, ending.upper())}
    lowered = {name.lower() for name in names}
    with suppress(OSError), os.scandir(path.parent) as entries:
        names.update(entry.name for entry in islice(entries, _LISTED) if entry.name.lower() in lowered)
    found = {}
    for companion in (path.with_name(name) for name in sorted(names - {path.name})):
        with suppress(OSError), companion.open("rb") as file:
            if companion.suffix.lower() != ".aux":
                found[companion] = "GTiff"
            elif file.read(len(_ERDAS_MAGIC)).upper() == _ERDAS_MAGIC:  # GDAL leaves any other .aux alone
                found[companion] = "HFA"
    return found


def crs_names_a_file(text: str) -> bool:
    return len(text) > _LONGEST_CRS or bool(_PATH_IN_CRS.search(text))


def crs_leads_elsewhere(text: str) -> bool:
    """For a CRS that nothing has parsed yet."""
    return crs_names_a_file(text) or bool(_INCLUSION.search(text))


def crs_includes_a_file(path: Path) -> bool:
    """Whether an image or its .aux.xml has an `+init=FILE`. PROJ opens that as it parses, so GDAL cannot be asked."""
    with suppress(OSError):
        notes = path.with_name(f"{path.name}.aux.xml").read_text("latin-1")
        if _WRAPPING_ENTITY.search(notes) or _INCLUSION.search(html.unescape(notes)):
            return True
    with suppress(OSError, OverflowError, ValueError, struct.error), path.open("rb") as file:  # GDAL says what is wrong
        magic = file.read(8)
        for size in _in_jp2(file) if magic[4:] == b"jP  " or magic[:2] == b"\xff\x4f" else _in_tiff(file, magic):
            # libtiff accepts text in wider integers, too.
            if size > _LONGEST_TEXT or _INCLUSION.search(file.read(size).replace(b"\0", b"").decode("latin-1")):
                return True
    return False


def _in_tiff(file: BinaryIO, magic: bytes) -> Iterator[int]:
    """Go to the text of the GeoTIFF keys, and give its size."""
    if magic[:2] not in (b"II", b"MM"):
        return
    order, is_big = "<" if magic[:2] == b"II" else ">", 43 in magic[2:4]

    def take(layout: str) -> tuple[int, ...]:
        return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

    file.seek(8 if is_big else 4)
    file.seek(take("Q" if is_big else "I")[0])
    entries = [take("HHQQ" if is_big else "HHII") for _ in range(min(take("Q" if is_big else "H")[0], 2**16))]
    for tag, kind, count, offset in entries:
        if tag == _GEO_TEXT_TAG and (size := count * _TIFF_WIDTHS.get(kind, 8)) > 8:
            file.seek(offset)
            yield size


def _in_jp2(file: BinaryIO) -> Iterator[int]:
    """Go to each box that may hold a GeoTIFF's keys, and give its size."""
    start, end = 0, file.seek(0, os.SEEK_END)
    while start < end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = struct.unpack(">Q", file.read(8))[0] if size == 1 else size or end - start
        if kind.lower() == b"uuid":
            yield size
        start += size or end
