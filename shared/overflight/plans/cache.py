"""Arrays that outlive their job, under a digest of all that they were computed from."""

import hashlib
import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

import overflight
from overflight.operators.contract import Arrays
from overflight.operators.library import ADDED
from overflight.outputs import whole_or_nothing

_LIBRARIES = ("jax", "numba", "numpy", "onnxruntime", "opencv-python-headless", "optax", "scikit-learn", "shapely")


@cache
def code_digest() -> str:
    """Changes with Overflight's source, and with any file in the package of an added operator."""
    files = sorted(Path(overflight.__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for operator in ADDED.values():
        home = Path(inspect.getfile(operator.apply))
        while (home.parent.parent / "__init__.py").exists():
            home = home.parent.parent / "__init__.py"
        own = sorted(home.parent.rglob("*")) if (home.parent / "__init__.py").exists() else [home]
        files += [file for file in own if file.is_file() and file.parent.name != "__pycache__"]
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path

    def arrays(self, facts: object, inputs: Iterable[NDArray[Any]], compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gives, which must depend on nothing but the inputs and the `repr` of the facts."""
        digest = xxhash.xxh3_128(f"{code_digest()} {facts!r}".encode())
        for array in inputs:
            digest.update(f"{array.dtype} {array.shape}".encode())
            digest.update(array.tobytes())
        path = self.folder / digest.hexdigest()
        with suppress(FileNotFoundError, safetensors.SafetensorError):
            os.utime(path)  # what was used last is deleted last
            return safetensors.numpy.load_file(path)
        made = {name: np.asarray(array, order="C") for name, array in compute().items()}
        self.folder.mkdir(exist_ok=True)
        with whole_or_nothing(path) as draft:
            draft.write_bytes(safetensors.numpy.save(made))
        return made
