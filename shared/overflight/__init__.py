"""Map roofs, tree crowns and ground cover in aerial images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from overflight.errors import InputError, OverflightError

if TYPE_CHECKING:
    from overflight.api import detect, evaluate, train
    from overflight.arrays import detect_array
    from overflight.imagery.reading import ImageReading
    from overflight.labels.reading import LabelReading
    from overflight.learning.model import load_model
    from overflight.reports.explanation import explain
    from overflight.studies.catalogue import study

__all__ = [
    "ImageReading",
    "InputError",
    "LabelReading",
    "OverflightError",
    "detect",
    "detect_array",
    "evaluate",
    "explain",
    "load_model",
    "study",
    "train",
]

# Imported on first use: the command line starts quickly, and workers set their thread counts before NumPy loads.
_HOMES = {
    "train": "api",
    "detect": "api",
    "evaluate": "api",
    "detect_array": "arrays",
    "ImageReading": "imagery.reading",
    "LabelReading": "labels.reading",
    "load_model": "learning.model",
    "explain": "reports.explanation",
    "study": "studies.catalogue",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'overflight' has no attribute {name!r}")
    return getattr(import_module(f"overflight.{_HOMES[name]}"), name)
