"""The files beside an input that GDAL reads along with it."""

import re
from collections import defaultdict
from collections.abc import Iterable

_AFTER_NAME = r"\.aux\.xml|\.aux|\.msk|\.ovr|\.msk\.ovr|-wal"  # the last holds edits to a GeoPackage that is open
_AFTER_STEM = r"\.(?:\w{2,4}w|wld|prj|aux|tab|imd|rpb|dbf|shx|cpg|qix)"  # the first are world files
_ONLY_OF_SHAPEFILES = (".dbf", ".shx", ".cpg", ".qix")  # labels are often named after their image
_SIDECAR = re.compile(f"(?P<name>.+?)(?:{_AFTER_NAME})|(?P<stem>.+){_AFTER_STEM}", re.DOTALL)


class Sidecars:
    """Of all the files in one folder, given their names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_owner = defaultdict(list)
        for name in names:
            if found := _SIDECAR.fullmatch(name.lower()):
                self._by_owner[found["name"] or found["stem"]].append(name)

    def of(self, name: str) -> list[str]:
        owners = {name.lower(), name.lower().rpartition(".")[0]}
        others = () if name.lower().endswith(".shp") else _ONLY_OF_SHAPEFILES
        found = {each for owner in owners for each in self._by_owner.get(owner, ())} - {name}
        return sorted(each for each in found if not each.lower().endswith(others))
