from itertools import pairwise, product

import numpy as np
import pytest

from overflight.control.graph import Graph
from overflight.control.paths import cost
from overflight.control.request import MAX_SEQUENCES, graph_for
from overflight.errors import InputError
from overflight.operators import Colour, Mask
from overflight.operators.library import LIBRARY
from overflight.targets import TARGETS


def fits(recipe):
    kind = Colour
    for operator in (LIBRARY[step.operator] for step in recipe):
        if kind not in operator.takes:
            return False
        kind = operator.gives
    return True


def test_the_sequences_are_all_those_whose_types_fit():
    graph = Graph(("median_colour", "match_colours", "threshold", "opening", "components", "drop_small"), 4, 10)
    submit, *steps = graph.steps
    expected = {(*each, submit) for length in range(5) for each in product(steps, repeat=length)}
    recipes = [graph.recipe(number) for number in range(graph.count)]
    assert sorted(recipes) == sorted(filter(fits, expected))
    assert [number for number, recipe in enumerate(recipes) if "opening" not in str(recipe)] == list(
        graph.avoiding(["opening"])
    )


@pytest.mark.parametrize("most_cost", [0, 3, 40, 1e9])
def test_parts_cover_every_sequence_once(block, most_cost):
    parts = block.graph.parts(1, most_cost)
    assert [number for part in parts for number in part] == list(range(block.graph.count))
    assert all(parts)
    assert len(parts) == {0: block.graph.count, 1e9: 1}.get(most_cost, len(parts))


def test_a_shared_prefix_is_paid_once(block):
    recipes = [block.graph.recipe(number) for number in range(block.graph.count)]
    masks = sum(LIBRARY[recipe[-2].operator].gives is Mask for recipe in recipes)
    assert cost(recipes) == pytest.approx(block.graph.work(0)[block.graph.root] + masks * LIBRARY["components"].cost)
    assert all(cost(pair) < sum(cost([one]) for one in pair) for pair in pairwise(recipes[:5]))


def test_sets_and_names_mix_however_they_are_typed():
    graph = graph_for(TARGETS["roofs"], "standard,ndvi,ramp", 4, 4)
    assert {"network", "ndvi", "ramp"} <= set(graph.operators)
    assert graph_for(TARGETS["roofs"], [" Ramp, NDVI ", "standard", "submit"], 4, 4) == graph


def test_a_set_leaves_out_what_the_bands_cannot_serve():
    assert "ndvi" in graph_for(TARGETS["cover"], "standard", 4, 4).operators
    assert {"ndvi", "hue", "network"}.isdisjoint(graph_for(TARGETS["cover"], "classical", 4, 1).operators)


@pytest.mark.parametrize(
    ("operators", "depth", "message"),
    [
        ("treshold", 4, "Did you mean threshold"),
        ("ndvi", 4, "needs 4 bands, but the imagery has 3"),
        ("standard,hue", 4, "to a mask through hue"),
        ("network,threshold", 1, "No sequence of at most 1"),
        ("", 4, "No sequence"),
        ("standard", 0, "--depth must be from 1 to 8, not 0"),
        ("all", 8, rf"make [\d,]+ sequences, and the limit is {MAX_SEQUENCES:,}"),
    ],
)
def test_a_graph_that_cannot_be_expanded_is_refused(operators, depth, message):
    with pytest.raises(InputError, match=message):
        graph_for(TARGETS["roofs"], operators, depth, 3)


def test_a_shallower_graph_is_the_short_sequences_of_a_deeper_one(block):
    deep, shallow = block.graph, Graph(block.graph.operators, 3, block.graph.size_m)
    assert np.array_equal(deep.table[deep.table[:, 4] < 0, :4], shallow.table)
