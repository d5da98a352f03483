"""Labels, areas and models that are given as s3:// URLs. Unlike imagery they are read whole, from a copy."""

import hashlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from platformdirs import user_cache_path

from overflight import s3
from overflight.errors import InputError
from overflight.outputs import whole_folder, writing_in
from overflight.sidecars import Sidecars


def at_hand(place: str | os.PathLike[str], but: Collection[Path] = ()) -> Path:
    """A file or a folder on this machine. The copy of what is in a bucket is kept until that changes.

    Of a folder there, the files directly in it are copied, `but` for these.
    """
    path = s3.path_of(place)
    if not s3.holds(path):
        return path
    if s3.head(path):
        beside = s3.objects(path.parent)
        names = [path.name, *Sidecars(each.name for each in beside).of(path.name)]
        wanted = {each: state for each, state in beside.items() if each.name in names}
    else:
        wanted = {each: state for each, state in s3.objects(path).items() if each not in but}
    if not wanted:
        raise InputError(f"{s3.worded(path)} does not exist.")
    home = user_cache_path("overflight", appauthor=False) / _digest(path)
    copy = home / _digest(sorted((each, state.tag) for each, state in wanted.items()))
    if not copy.is_dir():
        with writing_in(home), whole_folder(copy) as draft:
            home.chmod(0o700)
            for each in wanted:
                s3.download(each, draft / each.relative_to(path.parent))
        for older in set(home.glob("[!.]*")) - {copy}:
            shutil.rmtree(older, ignore_errors=True)
    return copy / path.name


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
