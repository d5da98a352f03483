from types import SimpleNamespace

import numpy as np
import pytest

from overflight.control import belief, policies
from overflight.control.observations import TEXTURE, Observer
from overflight.control.paths import Tokens, prefixes
from overflight.control.rewards import Referee
from overflight.control.scoring import PixelScorer
from overflight.control.values import rewards
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import Window
from overflight.learning import judge, ridge, snow
from overflight.learning.about import Approximator, Policy
from overflight.operators import Context
from overflight.operators.contract import Step

A, B, SUBMIT = Step("a"), Step("b"), Step("submit")
RECIPES = [(A, SUBMIT), (B, SUBMIT)]


class Sees:
    """An observer of made-up tokens. `shown` gives one number for each state that tells anything."""

    def __init__(self, shown):
        self.shown, self.asked = shown, []

    def state(self, after):
        self.asked.append(after)
        return np.full(TEXTURE.stop, self.shown.get(after, 0), np.float32)

    def agreement(self, states):
        return np.ones((len(states), 2), np.float32)


def taught(policy, approximator, tiles):
    """Each tile is what is shown, and the two paths' rewards."""
    seen = np.stack([policies.observed(policy, Sees(shown), RECIPES) for shown, _ in tiles])
    q = np.array([[earned[edge[0] == B] for edge in prefixes(RECIPES)] for _, earned in tiles])
    learned = policies.teach(policy, approximator, RECIPES, seen, q, np.ones(len(tiles)), 0)
    about = SimpleNamespace(policy=policy, approximator=approximator)
    return SimpleNamespace(recipes=RECIPES, about=about, fitted={"policy": learned})


@pytest.mark.parametrize("approximator", list(Approximator))
def test_least_commitment_runs_all_and_submits_the_hypothesis_that_looks_best(approximator):
    looks = np.random.default_rng(0).random(80)
    model = taught(Policy.LEAST_COMMITMENT, approximator, [({(A,): 0.5, (B,): x}, (0.5, x)) for x in looks])
    picks = [policies.choose(model, Sees({(A,): 0.5, (B,): x})) for x in (0.1, 0.9)]
    assert picks == [(0, RECIPES), (1, RECIPES)]


@pytest.mark.parametrize("approximator", list(Approximator))
def test_best_first_runs_one_path_if_it_goes_well_and_backtracks_if_it_does_not(approximator):
    looks = np.random.default_rng(0).random(80)
    model = taught(Policy.BEST_FIRST, approximator, [({(B,): x}, (0.4, x)) for x in looks])
    well = Sees({(B,): 0.9})
    assert policies.choose(model, well) == (1, [(B,), (B, SUBMIT)])
    assert (A,) not in well.asked
    assert policies.choose(model, Sees({(B,): 0.02})) == (0, [(B,), (A,), (A, SUBMIT)])


@pytest.mark.parametrize(("learner", "error"), [(ridge, 0.02), (snow, 0.15)])
def test_approximators_follow_a_feature_and_an_action_among_idle_features(learner, error):
    rng = np.random.default_rng(0)
    features, actions = rng.random((900, 6)), rng.integers(3, size=900)
    q = features[:, 0] + actions / 4
    learned = learner.fit(features[:700], actions[:700], q[:700], np.ones(700), 0)
    assert abs(learner.estimate(learned, features[700:], actions[700:]) - q[700:]).mean() < error < q.std() / 2


def test_a_cell_is_seen_alike_in_any_window(block):
    patch, cell = block.lesson.patch, Window(32, 70, 80, 130)
    crop = Patch(patch.pixels[:, 48:], patch.valid[:, 48:])
    whole = Observer(Tokens(patch, block.context), cell)
    cropped = Observer(Tokens(crop, Context.of(crop, 0.5, block.context.fitted)), cell.within(Window(0, 48, 112, 170)))
    states = prefixes([block.graph.recipe(40)])
    assert all(np.array_equal(whole.state(state), cropped.state(state)) for state in [(), *states[:3]])
    assert np.array_equal(whole.agreement(states[:3]), cropped.agreement(states[:3]))


def test_a_hypothesis_is_seen_by_its_share_and_the_colours_within(block):
    tokens, cell = Tokens(block.lesson.patch, block.context), Window(0, 0, 100, 96)
    recipe = Step("match_colours", (("bins", 8),)), Step("threshold", (("level", 0.5),))
    inside, seen = tokens.after(recipe).pixels[cell.slices] > 0, Observer(tokens, cell).state(recipe)
    assert seen[-3] == pytest.approx(inside.mean())
    assert seen[30] == pytest.approx(block.lesson.patch.pixels[cell.slices][inside, 0].mean() / 255)
    assert seen[TEXTURE].sum() == pytest.approx(2)


def test_the_iou_that_hypotheses_can_expect_is_near_what_they_earn(block):
    lesson = block.lesson
    tokens, referee = Tokens(lesson.patch, block.context), Referee(lesson.truth, lesson.core, True)
    recipes, observer = [block.graph.recipe(n) for n in range(0, block.graph.count, 60)], Observer(tokens, lesson.core)
    learned = judge.fit(**belief.examples(observer, recipes, referee, 3000))
    earned = rewards(np.array([PixelScorer([referee]).row(tokens.hypothesis(recipe)) for recipe in recipes]), True)
    assert np.ptp(earned) > 0.2
    assert belief.expected_iou(learned, observer, recipes) == pytest.approx(earned, abs=0.06)
