import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

from overflight.errors import InputError
from overflight.evaluation.roc import roc_area
from overflight.learning import judge
from overflight.learning.classifiers import CLASSIFIERS, classifier_named
from overflight.learning.classifiers.bayes import DiscretisedBayes, KernelBayes, NaiveBayes
from overflight.learning.classifiers.judges import DefaultJudge, Handcrafted
from overflight.learning.classifiers.selection import ForwardSelection
from overflight.learning.judge import FEWEST
from overflight.roofs.evidence import HANDCRAFTED, HANDCRAFTED_THRESHOLD


def sample(count=400, seed=0):
    """Only columns 0 and 3 tell roofs from the rest. The best ROC area is 0.96."""
    rng = np.random.default_rng(seed)
    is_roof = rng.random(count) < 0.3
    return rng.normal(size=(count, 9)) + is_roof[:, None] * [2, 0, 0, 1.5, 0, 0, 0, 0, 0], is_roof


# The handcrafted sum fits no other features than its own, and boosting differs from the tree only in its learner.
@pytest.mark.parametrize("name", sorted(CLASSIFIERS.keys() - {"handcrafted", "boosted"}))
def test_scikit_learns_checks(name):
    check_estimator(classifier_named(name), on_skip=None)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_finds_the_roofs_and_predicts_by_its_threshold(name):
    (features, is_roof), classifier = sample(seed=1), clone(classifier_named(name).set_params(threshold=0.21))
    chances = classifier.fit(*sample()).predict_proba(features)[:, 1]
    assert roc_area(is_roof, classifier.decision_function(features)) > 0.9
    assert np.array_equal(classifier.predict(features), chances > 0.21)


@pytest.mark.parametrize("name", sorted(CLASSIFIERS.keys() - {"handcrafted"}))
@pytest.mark.parametrize("only", [False, True])
def test_with_one_class_so_far_all_is_that_class(name, only):
    features = sample(5)[0]
    assert (classifier_named(name).fit(features, np.full(5, only)).predict(features + 1) == only).all()


def test_naive_bayes_is_the_gaussian_one_whatever_the_order_of_the_labels():
    (features, is_roof), bit_by_bit = sample(60), NaiveBayes()
    features[:, 8] = 0.1
    for row in np.argsort(is_roof):
        bit_by_bit.partial_fit(features[[row]], is_roof[[row]])
    expected = GaussianNB().fit(features[:, :8], is_roof).predict_proba(features[:, :8])
    assert bit_by_bit.predict_proba(features) == pytest.approx(expected, abs=1e-6)
    assert NaiveBayes().fit(features, is_roof).predict_proba(features) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("cost", [-0.9, -0.3, 0, 0.3, 0.49, 0.9])
def test_the_cost_picks_the_class_of_greater_utility(cost):
    bayes, features = NaiveBayes().fit(*sample()).at_cost(cost), sample(seed=1)[0]
    non_roof, roof = bayes.predict_proba(features).T
    assert np.array_equal(bayes.predict(features), roof + cost * non_roof > non_roof - cost * non_roof)


def test_a_count_of_zero_becomes_the_class_share_over_n():
    bayes = DiscretisedBayes().fit([[0]] * 6 + [[1]] * 4, [False] * 8 + [True] * 2)
    at_0, at_1 = 0.2 * (0.2 / 10) / (0.8 * 6 / 8), 0.2 * 1 / (0.8 * 2 / 8)
    assert bayes.decision_function([[0], [1]]) == pytest.approx(np.log([at_0, at_1]))


def test_kernels_tell_apart_what_has_the_same_mean_and_variance():
    rng, is_roof = np.random.default_rng(0), np.arange(2000) % 2 == 0
    values = np.where(is_roof, rng.choice([-1, 1], 2000) + rng.normal(0, 0.05, 2000), rng.normal(size=2000))[:, None]
    kernel, normal = (
        roc_area(is_roof, each().fit(values, is_roof).decision_function(values)) for each in (KernelBayes, NaiveBayes)
    )
    assert kernel > 0.9 > 0.7 > normal


def test_forward_selection_takes_the_telling_features_first_and_no_copy():
    features, is_roof = sample(2000)
    assert ForwardSelection().fit(features, is_roof).selected_[:2] == [0, 3]
    assert ForwardSelection().fit(features[:, [0, 0]], is_roof).selected_ == [0]


def test_the_handcrafted_sum_needs_no_labels():
    features = sample()[0]
    assert np.array_equal(Handcrafted().predict(features), features @ HANDCRAFTED > HANDCRAFTED_THRESHOLD)


@pytest.mark.parametrize("roofs", [FEWEST, 100])
def test_the_default_is_the_products_judge(roofs):
    features, is_roof = sample()[0], np.arange(400) < roofs
    expected = judge.score(judge.fit(features, is_roof), features)
    assert DefaultJudge().fit(features, is_roof).predict_proba(features)[:, 1] == pytest.approx(expected)


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="no classifier 'svm'"):
        classifier_named("svm")
    with pytest.raises(InputError, match="between -1 and 1, not 1"):
        NaiveBayes().at_cost(1)
