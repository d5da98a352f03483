"""From what a user asks for to a graph, or to the reason why there is none."""

import difflib
from collections.abc import Iterable, Sequence

from overflight.control.graph import Graph
from overflight.errors import InputError
from overflight.operators.library import ADDED, BUILT_IN, LIBRARY, refuse_broken_packages
from overflight.operators.network import network
from overflight.operators.rooftops import group_roofs
from overflight.operators.submit import submit
from overflight.operators.tokens import Grey
from overflight.targets import Target

MAX_DEPTH = 8
MAX_SEQUENCES = 5_000_000  # one process holds a reward for each of them on each expanded block


def suited(names: Iterable[str], target: Target) -> list[str]:
    """Regions that are not counted gain nothing from being parted, and only roofs from being grouped."""
    idle = {submit.name, group_roofs.name} - set(target.operators)
    idle |= {name for name in BUILT_IN if name.startswith("part_at_") and not target.is_countable}
    return [name for name in names if name not in idle]


def _sets(target: Target) -> dict[str, list[str]]:
    every = suited(LIBRARY, target)
    # An added operator that gives or takes grey needs a way on, or a way there.
    bridges = ["ramp"] * any(Grey in (*each.takes, each.gives) for each in ADDED.values())
    bridges += ["brightness"] * any(Grey in each.takes for each in ADDED.values())
    return {
        "standard": [*target.operators, *ADDED, *bridges],
        "classical": [name for name in every if name != network.name],
        "all": every,
    }


def graph_for(target: Target, wanted: str | Sequence[str], depth: int, bands: int) -> Graph:
    """`wanted` names operators and sets of them. A set leaves out those that the imagery has too few bands for."""
    refuse_broken_packages()
    if not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"--depth must be from 1 to {MAX_DEPTH}, not {depth}.")
    typed = " ".join([wanted] if isinstance(wanted, str) else wanted).replace(",", " ").lower().split()
    spelling = {name.lower(): name for name in (*_sets(target), *LIBRARY)}
    names: set[str] = set()
    by_name: set[str] = set()
    for word in typed:
        name = spelling.get(word.replace("-", "_"))
        if name is None:
            near = difflib.get_close_matches(word, spelling, 1)
            hint = f"Did you mean {near[0]}?" if near else "`overflight operators` lists them."
            raise InputError(f"There is no operator or set of operators called {word!r}. {hint}")
        if name in LIBRARY and LIBRARY[name].bands > bands:
            raise InputError(f"{name} needs {LIBRARY[name].bands} bands, but the imagery has {bands}.")
        by_name |= {name} & set(LIBRARY)
        names |= {each for each in _sets(target).get(name, [name]) if LIBRARY[each].bands <= bands}
    graph = Graph(tuple(name for name in LIBRARY if name in names - {submit.name}), depth)
    used = tuple(operator.name for operator in graph.used)
    idle = sorted(by_name - {*used, submit.name})
    if idle or not used:
        through = f" through {', '.join(idle)}" if idle else ""
        raise InputError(
            f"No sequence of at most {depth} of these operators leads from the image to a mask{through}. Raise "
            "--depth, or add what is missing: a grey needs `ramp,threshold`. `overflight operators` gives the types."
        )
    if graph.count > MAX_SEQUENCES:
        raise InputError(
            f"{len(used)} operators to depth {depth} make {graph.count:,} sequences, and the limit is "
            f"{MAX_SEQUENCES:,}. Lower --depth, or name fewer --operators."
        )
    return Graph(used, depth)
