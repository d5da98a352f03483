"""A model, and its one file: safetensors arrays with a JSON description. Opening it runs no code."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError

from overflight import s3
from overflight.downloads import at_hand
from overflight.errors import ModelError, OutputError
from overflight.files import File
from overflight.learning.about import About
from overflight.objects.features import names_for
from overflight.operators.contract import Arrays, Operator, Recipe
from overflight.operators.library import LIBRARY, refuse_broken_packages
from overflight.outputs import not_ours, publish, refuse_to_replace, refuse_unwritable, whole_or_nothing, writing_in
from overflight.targets import TARGETS, Target

FORMAT_VERSION = 1
_KEY = "overflight"


@dataclass(frozen=True)
class Model:
    about: About
    fitted: dict[str, Arrays]  # by operator name, and those of the judge and the policy

    @property
    def target(self) -> Target:
        return TARGETS[self.about.target]

    @property
    def recipes(self) -> list[Recipe]:
        return [path.steps for path in self.about.paths]

    @property
    def operators(self) -> list[Operator]:
        return [LIBRARY[step.operator] for recipe in self.recipes for step in recipe]

    def with_threshold(self, threshold: float) -> "Model":
        """The same model, keeping the objects that score at least this."""
        judge = self.about.judge.model_copy(update={"threshold": threshold})
        return Model(self.about.model_copy(update={"judge": judge}), self.fitted)

    def save(self, path: Path) -> None:
        path.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        arrays = {f"{owner}/{name}": array for owner, own in self.fitted.items() for name, array in own.items()}
        about = self.about.model_dump(mode="json")
        header = {"version": FORMAT_VERSION, "about": about, "sha256": _digest(about, arrays)}
        return safetensors.numpy.save(arrays, {_KEY: json.dumps(header)})


def load_model(path: str | PathLike[str]) -> Model:
    return load_unchanged(File.at(at_hand(path), ModelError))


def _read(path: Path) -> tuple[About, Arrays]:
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            header = json.loads((stored.metadata() or {})[_KEY])
            if header["version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path} has model format {header['version']}, but this Overflight reads up to {FORMAT_VERSION}. "
                    "Upgrade Overflight."
                )
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118 (not a mapping)
        if header["sha256"] != _digest(header["about"], arrays):
            raise ModelError(f"{path} is damaged: its contents do not match their checksum. Copy or train it again.")
        return About.model_validate(header["about"]), arrays
    except OSError as cause:
        raise ModelError(f"{path} cannot be read: {cause}.") from cause
    except (safetensors.SafetensorError, ValidationError, KeyError, TypeError, ValueError) as cause:
        raise ModelError(f"{path} is damaged, or is not an Overflight model. `overflight train` makes one.") from cause


@lru_cache(maxsize=4)
def load_unchanged(file: File) -> Model:
    about, arrays = _read(path := file.unchanged())
    operators = {step.operator for kept in about.paths for step in kept.steps}
    if (
        absent := (operators - set(LIBRARY))
        | (set(about.judge.features) - set(names_for(has_grouping=True)))
        | ({about.target} - set(TARGETS))
    ):
        refuse_broken_packages()
        raise ModelError(f"{path} needs {', '.join(sorted(absent))}, which this installation of Overflight lacks.")
    for step in (step for kept in about.paths for step in kept.steps):
        if dict(step.settings).keys() != LIBRARY[step.operator].grid.keys():
            raise ModelError(f"{path} runs {step}, but the installed {step.operator} has other settings. Train again.")
    fitted: dict[str, dict[str, NDArray[Any]]] = {name: {} for name in sorted(operators) if LIBRARY[name].fit}
    for key, array in arrays.items():
        owner, _, name = key.partition("/")
        fitted.setdefault(owner, {})[name] = array
    return Model(about, dict(fitted))


def refuse_to_replace_with_model(path: Path) -> None:
    """A model is one file with no receipt beside it, so it shows by its contents that Overflight wrote it."""
    if s3.holds(path):
        refuse_to_replace(path.parent, [path.name])
        return
    refuse_unwritable(path.parent)
    if path.is_dir():
        raise OutputError(f"{path} is a folder, but --out names the model's file, such as {path / 'my.model'}.")
    if path.exists() or path.is_symlink():
        try:
            _read(File.at(path, ModelError).path)
        except ModelError as cause:
            raise not_ours(path) from cause


def publish_model(source: Path, path: Path) -> None:
    if s3.holds(path):
        publish(path.parent, {path.name: source})
        return
    refuse_to_replace_with_model(path)
    with writing_in(path.parent), whole_or_nothing(path) as draft:
        shutil.copyfile(source, draft)


def _digest(about: Any, arrays: Arrays) -> str:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([about, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
