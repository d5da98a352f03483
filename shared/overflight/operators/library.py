"""Every operator, by name: Overflight's own, and those that other packages register."""

from importlib.metadata import entry_points

from overflight.errors import OperatorError
from overflight.operators import (
    beliefs,
    corrections,
    filters,
    greys,
    histograms,
    measures,
    morphology,
    network,
    parting,
    rooftops,
    submit,
    templates,
    textures,
    thresholds,
)
from overflight.operators.contract import Operator

_MODULES = (
    corrections,
    measures,
    histograms,
    network,
    greys,
    beliefs,
    templates,
    textures,
    thresholds,
    morphology,
    parting,
    filters,
    rooftops,
    submit,
)

BUILT_IN: dict[str, Operator] = {
    value.name: value for module in _MODULES for value in vars(module).values() if isinstance(value, Operator)
}

_RESERVED = ("judge", "policy", "belief", "standard", "classical", "all")  # parts of a model, and sets of operators


def _added() -> dict[str, Operator]:
    found: dict[str, Operator] = {}
    for entry in sorted(entry_points(group="overflight.operators"), key=lambda entry: (entry.name, entry.value)):
        whose = f"The operator {entry.name} of the package {entry.dist.name if entry.dist else entry.module}"
        try:
            loaded = entry.load()
        except Exception as cause:
            raise OperatorError(f"{whose} cannot be loaded: {cause}. Mend or uninstall that package.") from cause
        if not isinstance(loaded, Operator):
            raise OperatorError(f"{whose} is not a function with @operator(...).")
        if loaded.name in {*BUILT_IN, *found, *_RESERVED}:
            raise OperatorError(f"{whose} is called {loaded.name}, and so is another. Rename its function.")
        found[loaded.name] = loaded
    return found


try:
    ADDED = _added()
except OperatorError:  # a broken package must not stop the models that do without it
    ADDED = {}
LIBRARY = BUILT_IN | ADDED


def refuse_broken_packages() -> None:
    if not ADDED:
        _added()
