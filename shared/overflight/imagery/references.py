"""The ways in which an image that looks self-contained can lead GDAL or PROJ to another file."""

import html
import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

_LISTED = 1024  # GDAL ignores letter case in folders of up to 1,000 files; in larger ones it tries two spellings
_ERDAS_MAGIC = b"EHFA_HEADER_TAG"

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
    return bool(_PATH_IN_CRS.search(text))


def notes_name_a_file(path: Path) -> bool:
    """Whether the image's .aux.xml does. PROJ opens an `+init=` file as it parses, so this cannot wait for GDAL."""
    try:
        notes = path.with_name(f"{path.name}.aux.xml").read_text("latin-1")
    except OSError:
        return False
    return crs_names_a_file(html.unescape(notes))
