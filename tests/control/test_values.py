from itertools import product

import numpy as np
import pytest

from overflight.control import choice
from overflight.control.graph import Graph
from overflight.control.paths import cost
from overflight.control.values import QValues, optimum, rewards

GRAPH = Graph(("median_colour", "match_colours", "threshold", "opening", "components"), 4, 10)
RECIPES = [GRAPH.recipe(number) for number in range(GRAPH.count)]


def test_rewards_are_iou_and_f1_and_nothing_found_in_nothing_is_right():
    tallies = np.array([[6, 2, 4], [0, 0, 0], [0, 0, 3]])
    assert rewards(tallies, True).tolist() == [0.5, 1, 0]
    assert rewards(tallies, False).tolist() == [12 / 18, 1, 0]


@pytest.mark.parametrize("price", [0, 20])
@pytest.mark.parametrize("share", [1, 0.2])
def test_q_values_equal_a_brute_force_search(price, share):
    rng = np.random.default_rng(1)
    sequences = np.flatnonzero(rng.random(GRAPH.count) < share)
    earned = rng.random((2, len(sequences)))
    q = QValues(GRAPH, sequences, earned, price)

    def best_through(edge):
        nets = [
            earned[:, place] - price / 1000 * (cost([RECIPES[n]]) - cost([edge[:-1]]))
            for place, n in enumerate(sequences)
            if RECIPES[n][: len(edge)] == edge
        ]
        return np.max(nets, axis=0)

    for sequence in sequences:
        for level in range(len(RECIPES[sequence])):
            state, actions = RECIPES[sequence][:level], q.at(sequence, level)
            assert set(actions) == {RECIPES[n][level] for n in sequences if RECIPES[n][:level] == state}
            assert all(value == pytest.approx(best_through((*state, step))) for step, value in actions.items())
    nets = earned[0] - [price / 1000 * cost([RECIPES[n]]) for n in sequences]
    assert QValues(GRAPH, sequences, earned[0], price).best() == sequences[nets.argmax()]


def test_of_equal_rewards_the_cheapest_sequence_wins():
    best = QValues(GRAPH, np.arange(GRAPH.count), np.full(GRAPH.count, 0.7), 0).best()
    assert [step.operator for step in RECIPES[best]] == ["match_colours", "threshold", "submit"]


@pytest.mark.parametrize("by_pixels", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_optimum_is_the_best_of_all_ways_to_give_each_tile_a_sequence(by_pixels, seed):
    tallies = np.random.default_rng(seed).integers(0, [[[4]], [[40]], [[400]]], (3, 6, 3))

    def reached(chosen):
        return rewards(tallies[np.arange(3), chosen].sum(axis=0), by_pixels)

    assert reached(optimum(tallies, by_pixels)) == max(reached(list(each)) for each in product(range(6), repeat=3))


def test_the_pool_takes_the_paths_that_find_what_the_first_misses():
    found = np.zeros((4, 1000), bool)
    found[0, :700] = found[1, :500] = found[2, 600:900] = found[3, 100:701] = found[3, 950] = True
    assert choice.pool(RECIPES[:4], found, 1000, 0.5) == [0, 2]
    assert choice.pool(RECIPES[:4], found, 1000, 900) == [0]
    assert len(choice.pool(RECIPES[:20], np.eye(20, dtype=bool), 20, 0)) == choice.MAX_POOL


def test_the_portfolio_serves_each_kind_of_tile_before_it_takes_runners_up():
    hits = np.array([[70, 90, 10, 89, 0], [70, 10, 95, 10, 0]])
    tallies = np.stack([hits, 100 - hits, 0 * hits], axis=-1)
    assert choice.portfolio(tallies, True, np.ones(2), np.zeros(5), 0) == [0, 2, 1, 3]
