from collections import Counter
from dataclasses import replace

import cv2
import numpy as np

from overflight.control import graph
from overflight.control.choice import MAX_PATHS, keep_paths
from overflight.operators.library import LIBRARY
from overflight.operators.operator import Context, Step
from overflight.operators.tokens import Probability

OPERATORS = ("network", "threshold", "opening", "components", "part_at_cores", "drop_small")


def test_paths_are_all_the_typed_sequences_up_to_the_depth():
    thresholds, partings, filters = 5, 1 + 4, 2
    assert graph.paths(OPERATORS, 10, 2) == []
    assert len(graph.paths(OPERATORS, 10, 3)) == thresholds * partings
    assert len(set(graph.paths(OPERATORS, 10, 4))) == thresholds * partings * (1 + 1 + filters)


def test_paths_run_together_give_what_each_gives_alone_and_share_their_prefixes(monkeypatch):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((64, 64)), (0, 0), 2)
    plane = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    maps, context = Probability(plane, ~plane, plane), Context(0.5, np.ones((64, 64), bool), {})
    recipes = [recipe[1:] for recipe in graph.paths(OPERATORS, 10, 4)]
    alone = [next(graph.run([recipe], maps, context))[1].ids for recipe in recipes]
    calls = Counter()
    for name, operator in LIBRARY.items():

        def counted(*arguments, operator=operator, **settings):
            calls[operator.name] += 1
            return operator.apply(*arguments, **settings)

        monkeypatch.setitem(LIBRARY, name, replace(operator, apply=counted))
    together = dict(graph.run(recipes, maps, context))
    assert all((together[number].ids == ids).all() for number, ids in enumerate(alone))
    assert calls == {"threshold": 5, "opening": 5, "components": 10, "part_at_cores": 40, "drop_small": 50}


def test_a_shared_prefix_is_paid_once():
    first, second = graph.paths(OPERATORS, 10, 3)[:2]
    assert graph.cost([first, second]) == graph.cost([first]) + LIBRARY[second[-1].operator].cost


def test_the_best_path_is_kept_and_then_those_that_find_what_it_misses():
    recipes = graph.paths(OPERATORS, 10, 3)[1:5]
    found = np.zeros((4, 1000), bool)
    found[0, :500] = found[1, :700] = found[2, 600:900] = found[3, 100:701] = found[3, 950] = True
    assert keep_paths(recipes, np.array([0.5, 0.8, 0.3, 0.7]), found) == [1, 2]


def test_of_equal_rewards_the_cheaper_path_wins():
    cheap = (Step("network"), Step("threshold"), Step("components"))
    assert keep_paths([(*cheap, Step("drop_small")), cheap], np.array([0.7, 0.7]), np.zeros((2, 0), bool)) == [1]


def test_only_a_few_paths_are_kept():
    recipes = graph.paths(OPERATORS, 10, 3)
    assert len(keep_paths(recipes, np.zeros(len(recipes)), np.eye(len(recipes), dtype=bool))) == MAX_PATHS
