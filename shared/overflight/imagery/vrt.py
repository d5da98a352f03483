"""The files that a VRT refers to, found without letting GDAL open it.

A VRT has dozens of ways to name a file, so only what gdalbuildvrt and gdal_translate write is understood.
"""

import os
import re
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from overflight.errors import ImageError
from overflight.imagery.references import crs_names_a_file

# GDAL ignores letter case, and takes an attribute for an element of the same name.
_ELEMENTS = re.compile(
    "vrtdataset|srs|geotransform|metadata|mdi|vrtrasterband|maskband|overview|overviewlist|description|colorinterp"
    "|(hide)?nodatavalue|offset|scale|unittype|(simple|complex|averaged)source|source(filename|band|properties)"
    "|(src|dst)(rect|min|max)|nodata|usemaskband|scale(offset|ratio)|exponent|lut|colortablecomponent"
    "|histograms|hist(item|min|max|counts)|bucketcount|includeoutofrange|approximate"
)
_ATTRIBUTES = re.compile(
    "(raster|block)?[xy]size|[xy]off|dataaxistosrsaxismapping|coordinateepoch|domain|key|datatype|band|resampling"
    "|relativetovrt|shared|name"
)
_OTHER_SOURCE_DOMAINS = ("overviews", "vrt_sources", "new_vrt_sources")


def members(path: Path) -> set[Path]:
    """The files that a VRT names directly."""
    found: set[Path] = set()
    text: list[str] = []
    folder, base, in_name = path.resolve().parent, None, False

    def refuse(what: str) -> NoReturn:
        raise ImageError(f"{path.name} holds {what}. Only plain mosaics, as gdalbuildvrt makes them, can be added.")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal base, in_name
        lowered = {name.lower(): value for name, value in attributes.items()}
        if not _ELEMENTS.fullmatch(tag.lower()) or in_name or len(lowered) < len(attributes):
            refuse(f"the element {tag[:40]}")
        for name, value in lowered.items():
            if (
                not _ATTRIBUTES.fullmatch(name)
                or (name == "domain" and value.lower() in _OTHER_SOURCE_DOMAINS)
                or (name == "relativetovrt" and value not in ("0", "1"))
            ):
                refuse(f"{name[:40]}={value[:40]!r}")
        base, in_name = folder if lowered.get("relativetovrt") == "1" else None, tag.lower() == "sourcefilename"
        text.clear()

    def end(tag: str) -> None:
        nonlocal in_name
        value, in_name = "".join(text), False
        if tag.lower() == "srs" and (crs_names_a_file(value) or not re.match(r"\s*(\w+\[|EPSG:\d+\s*$|\+|$)", value)):
            refuse("a CRS that names a file or an address")
        if tag.lower() == "sourcefilename":
            member = base / value if base else Path(value)
            if not member.is_absolute() or re.search(r"[:\\<>]|^/vsi|^\s|\s$", value) or not value.isprintable():
                refuse("a source that is not the path of a file")
            found.add(member)
            if Path(os.path.normpath(member)).resolve() != member.resolve():  # versions of GDAL differ on this
                refuse("a path that goes back up through a link")

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text.append
    # GDAL's own parser may see markup in these where expat sees none.
    for kind in ("StartDoctypeDecl", "ProcessingInstruction", "Comment", "StartCdataSection"):
        setattr(parser, f"{kind}Handler", lambda *_: refuse("a comment or a declaration"))
    try:
        with path.open("rb") as file:
            parser.ParseFile(file)
    except (OSError, expat.ExpatError) as cause:
        raise ImageError(f"{path.name} is not a VRT, or is damaged.") from cause
    return found


def could_pass_for_xml(path: Path) -> bool:
    """GDAL opens a mosaic's members with any driver, and those for XML look for a tag before the first zero byte."""
    with path.open("rb") as file:
        return bool(re.search(rb"<[A-Za-z_]{3}", file.read(1024).partition(b"\0")[0]))
