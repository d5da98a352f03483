import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from overflight.errors import InputError
from overflight.evaluation.roc import roc_area
from overflight.learning.active import LEARNERS, NearTheBoundary, PapersRule, Passive
from overflight.learning.classifiers.judges import Handcrafted


def pool(count, roofs=0.05):
    """The handcrafted sum sees a little of what makes a roof, and column 9 has the rest."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, 20))
    merit = features[:, 0] + features[:, 9]
    return features, merit > np.quantile(merit, 1 - roofs)


def answer(learner, truth, count=np.inf):
    while len(learner.answers) < count and (asked := learner.ask()) is not None:
        assert asked == learner.ask()
        assert asked not in learner.answers
        learner.tell(asked, truth[asked])
    return learner


def test_the_default_learns_more_from_100_answers_than_chance_does_from_300():
    features, truth = pool(20_000, 0.02)
    active, passive = answer(NearTheBoundary(features), truth, 100), answer(Passive(features), truth, 300)
    assert roc_area(truth, active.probabilities()) > max(roc_area(truth, passive.probabilities()), 0.98)
    assert list(active.answers) == list(answer(NearTheBoundary(features), truth, 100).answers)


def test_the_default_starts_from_the_handcrafted_score():
    features, _ = pool(2000)
    learner, by_hand = NearTheBoundary(features), Handcrafted().predict_proba(features)[:, 1]
    answer(learner, np.zeros(2000, bool), 20)
    assert by_hand[list(learner.answers)].min() > np.quantile(by_hand, 0.93)
    assert np.array_equal(learner.probabilities(), by_hand)


def test_the_papers_rule_asks_what_a_plain_reading_of_it_asks():
    features, truth = pool(500, 0.15)
    expected = []
    for row in answer(Passive(features), truth).answers:
        is_early = truth[expected].sum() < 30
        if (
            is_early
            or GaussianNB().fit(features[expected, :9], truth[expected]).predict_proba(features[[row], :9])[0, 0] <= 0.9
        ):
            expected.append(row)
    assert list(answer(PapersRule(features), truth).answers) == expected
    assert len(expected) < 400


@pytest.mark.parametrize("way", LEARNERS.values())
@pytest.mark.parametrize(("count", "only"), [(0, True), (1, True), (25, True), (25, False)])
def test_one_class_or_no_candidates_is_asked_to_the_end(way, count, only):
    learner = answer(way(pool(50)[0][:count]), np.full(count, only))
    assert len(learner.answers) == len(learner.probabilities()) == count


@pytest.mark.parametrize("way", LEARNERS.values())
def test_answers_can_be_corrected_withdrawn_and_told_again(way):
    features, truth = pool(300, 0.3)
    learner, resumed = answer(way(features), truth, 40), way(features)
    first, second, *_ = learner.answers
    learner.tell(first, not truth[first])
    learner.tell(second, None)
    assert (learner.answers[first], len(learner.answers)) == (not truth[first], 39)
    for candidate, is_roof in learner.answers.items():
        resumed.tell(candidate, is_roof)
    assert resumed.probabilities() == pytest.approx(learner.probabilities())
    assert second not in answer(learner, truth).answers


def test_bad_input_is_refused():
    with pytest.raises(InputError, match=r"\(5, 3\)"):
        Passive(np.zeros((5, 3)))
    with pytest.raises(InputError, match="no candidate -1 among 5"):
        Passive(np.zeros((5, 9))).tell(-1, True)
