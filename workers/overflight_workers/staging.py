"""Copying a job's inputs to the store, so that workers need none of the user's folders, and noticing that one changed.

A copy is named after the state of its originals, so jobs on the same imagery share it and a changed file gets another.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path, PurePath
from typing import Self
from xml.etree import ElementTree

from overflight import s3
from overflight.errors import InputError
from overflight.files import File
from overflight.plans.plan import Json
from overflight.sidecars import Sidecars
from overflight_workers.shelves import Shelf

COPIES, PROJECTS = PurePath("inputs"), PurePath("projects")
KEPT_S = 24 * 3600  # after the last job that used a copy began
_WORTH_TELLING_BYTES = 200 * 2**20

State = list[int]  # size, time of writing, and then what tells a swapped file from the old one with both the same


@dataclass(frozen=True)
class Inputs:
    """What a job was given."""

    home: str  # the store's folder, or its working copy, on the machine that gave the job
    states: dict[str, State] = field(default_factory=dict)  # of the files outside the store, sidecars too
    copies: dict[str, str] = field(default_factory=dict)  # the folder in the store that has a file's copy

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**json.loads(content))

    def replaced(self) -> Path | None:
        """A file that may not be the one that the job began with, as the machine that gave it sees them."""
        now = _Finder(Path(self.home)).states(map(Path, self.states))
        return next((Path(path) for path in (*self.states, *now) if now.get(path) != self.states.get(path)), None)

    def refuse_if_rewritten(self) -> None:
        """For the files that are read where they lie. Any machine can tell, and a new owner or link is no cause."""
        for path in self.states.keys() - self.copies.keys():
            with suppress(OSError):
                if _state(Path(path))[:2] != self.states[path][:2]:
                    raise InputError(f"{path} changed while the job ran. Run the command again.")


def _state(path: Path) -> State:
    state = path.stat()
    return [state.st_size, state.st_mtime_ns, state.st_ctime_ns]


def files_named_in(value: object) -> Iterator[Path]:
    """But for those that have changed already. They get no copy, so the unit that opens one refuses it."""
    if isinstance(value, dict):
        if value.keys() == File.model_fields.keys():
            with suppress(OSError):
                if _state(path := Path(value["path"]))[:2] == [value["size"], value["changed_ns"]]:
                    yield path
        elif copy := value.get("copy_path"):  # of a raster that the dashboard has prepared
            yield Path(copy)
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from files_named_in(each)


def _sources(vrt: Path) -> tuple[ElementTree.Element, dict[ElementTree.Element, Path]]:
    """A VRT, and its elements that name a file on this machine."""
    tree = ElementTree.parse(vrt).getroot()
    named = {}
    for element in tree.iter():
        if element.tag.lower() in ("sourcefilename", "sourcedataset") and element.text:
            is_relative = any(name.lower() == "relativetovrt" and value == "1" for name, value in element.items())
            path = Path(os.path.normpath((vrt.resolve().parent if is_relative else Path.cwd()) / element.text))
            if path.is_file():
                named[element] = path
    return tree, named


class _Finder:
    """Finds the files that go with an input, listing each folder once."""

    def __init__(self, home: Path) -> None:
        self._projects = home / PROJECTS
        self._sidecars = cache(lambda folder: Sidecars(each.name for each in folder.glob("*")))

    def is_outside(self, path: Path) -> bool:
        return not s3.holds(path) and not path.is_relative_to(self._projects)

    def with_sidecars(self, path: Path) -> list[Path]:
        return [path, *filter(Path.is_file, map(path.with_name, self._sidecars(path.parent).of(path.name)))]

    def members(self, path: Path) -> list[Path]:
        with suppress(OSError, ElementTree.ParseError):  # the unit that opens it says what is wrong
            return list(_sources(path)[1].values()) if path.suffix.lower() == ".vrt" else []
        return []

    def states(self, paths: Iterator[Path]) -> dict[str, State]:
        found: dict[str, State] = {}
        waiting = list(filter(self.is_outside, paths))
        while waiting:
            if str(path := waiting.pop()) not in found:
                with suppress(OSError):
                    found |= {str(each): _state(each) for each in self.with_sidecars(path)}
                    waiting += self.members(path)
        return found


def note_inputs(spec: Json, home: Path) -> Inputs:
    """For workers on this machine, which read every file where it lies."""
    return Inputs(str(home), _Finder(home).states(files_named_in(spec)))


def copy_inputs(
    spec: Json, home: Path, shelf: Shelf, shared: Collection[Path], notice: Callable[[str], None]
) -> Inputs:
    """For workers anywhere. They see the `shared` folders at the same paths, so files there need no copy."""
    inputs, finder = note_inputs(spec, home), _Finder(home)

    def copy(path: Path, within: tuple[Path, ...]) -> Path:
        """Gives the place where workers open the file."""
        if str(path) not in inputs.states or path in within or any(map(path.is_relative_to, shared)):
            return path
        if str(path) not in inputs.copies:
            files = finder.with_sidecars(path)
            members = {member: copy(member, (*within, path)) for member in finder.members(path)}
            facts = [(file, inputs.states.get(str(file))) for file in files], members
            key = COPIES / hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
            if shelf.read(_marker(key)) is None or {file.name for file in files} - shelf.files(key).keys():
                if (size := inputs.states[str(path)][0]) > _WORTH_TELLING_BYTES:
                    notice(f"Copying {path.name} ({size / 1e9:.1f} GB) to the store, for the workers.")
                _put(shelf, key, files, members)
                if changed := next((each for each in files if _state(each) != inputs.states.get(str(each))), None):
                    raise InputError(f"{changed} changed while it was copied to the store. Run the command again.")
            shelf.write(_marker(key), b"")
            inputs.copies.update(dict.fromkeys(map(str, files), str(key)))
        return shelf.root / inputs.copies[str(path)] / path.name

    paths = dict.fromkeys(files_named_in(spec))
    for path in paths:
        copy(path, ())
    if s3.holds(shelf.root):
        for folder in {path.parent for path in paths if path.is_relative_to(home / PROJECTS)}:
            shelf.keep(folder.relative_to(home), folder)
    return inputs


def _put(shelf: Shelf, key: PurePath, files: list[Path], members: dict[Path, Path]) -> None:
    for file in files:
        shelf.put(key / file.name, file)
    if members:
        tree, named = _sources(files[0])
        for element, member in named.items():
            element.text, element.attrib = str(members[member]), {}
        shelf.write(key / files[0].name, ElementTree.tostring(tree, "utf-8"))


def _marker(key: PurePath) -> PurePath:
    """Written when a copy is whole, and again each time that a job takes it up."""
    return key.with_suffix(".used")


def unused_copies(shelf: Shelf, needed: Callable[[], Collection[str]], kept_s: float) -> list[PurePath]:
    """The markers and the folders, in the order in which to remove them."""
    marked = shelf.files(COPIES)
    old = []
    for key in (COPIES / name for name in shelf.folders(COPIES)):
        if (used := marked.get(_marker(key).name)) is None:  # being made, or left by a command that was killed
            is_old = max(shelf.files(key).values(), default=time.time()) < time.time() - KEPT_S
        else:
            is_old = used < time.time() - kept_s
        old += [key] if is_old else []
    in_use = needed() if old else ()
    return [each for key in old if str(key) not in in_use for each in (_marker(key), key)]
