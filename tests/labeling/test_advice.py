import numpy as np
import pytest
import shapely
from shapely import box

from overflight.errors import InputError
from overflight.evaluation.roc import roc_area
from overflight.labeling import audit
from overflight.labeling.advice import follow
from overflight.labeling.labeler import Labeler, Question
from overflight.labeling.models import is_round_due
from overflight.labels.forms import Form
from overflight.targets import TARGETS


def answers(squares, clues, rows):
    return [(squares[row], "yes" if clues[row] > 0 else "no") for row in rows]


def test_the_judge_learns_from_tens_of_answers_and_asks_where_it_is_unsure(pool_of, marks_of, lattice):
    squares, clues = lattice
    pool, marks = pool_of(squares, clues), marks_of(*answers(*lattice, range(60)))
    active, random = (follow(pool, marks, {}, strategy=strategy, count=50) for strategy in ("active", "random"))
    assert roc_area(clues > 0, active.scores) == 1
    assert np.abs(clues[active.rows]).mean() < 0.8 * np.abs(clues[random.rows]).mean()
    assert min(*active.rows, *random.rows) >= 60
    with pytest.raises(InputError, match="active or random"):
        follow(pool, marks, {}, strategy="greedy")


def test_no_two_questions_are_near_copies(pool_of, lattice):
    squares = lattice[0][:40]
    pool = pool_of([*squares, *shapely.transform(squares, lambda xy: xy + 1)])
    assert sorted(follow(pool, {}, {}).rows % 40) == list(range(40))


def test_an_empty_pool_has_no_questions(pool_of):
    advice = follow(pool_of([]), {}, {})
    assert len(advice.rows) == len(advice.audit_rows) == 0


def test_the_audit_teaches_nothing_and_no_answer_changes_its_list(pool_of, marks_of, lattice):
    pool, marks = pool_of(*lattice), marks_of(*answers(*lattice, range(60)))
    first, taught = follow(pool, {}, {}), follow(pool, marks, {}, seed=5, count=900)
    audited = follow(pool, marks, marks_of(*answers(*lattice, first.audit_rows[:20])))
    assert np.array_equal(first.audit_rows, taught.audit_rows)
    assert np.array_equal(audited.audit_rows, first.audit_rows[20:])
    assert np.array_equal(audited.scores, taught.scores)
    assert not set(taught.rows) & set(first.audit_rows)
    assert sum(map(audit.is_turn, range(500))) == 50


def test_audit_weights_undo_the_unequal_chances(pool_of, lattice, monkeypatch):
    monkeypatch.setattr(audit, "_RESERVED", 2)
    squares, clues = lattice
    advice = follow(pool_of(squares, prior=4 * (clues - 1)), {}, {})
    is_right = clues[advice.audit_rows] > 1
    assert is_right.mean() > 1.5 * (clues > 1).mean()
    assert np.average(is_right, weights=advice.audit_weights) == pytest.approx((clues > 1).mean(), abs=0.03)


def test_audit_answers_outlive_their_pool(pool_of, lattice):
    squares = lattice[0][:5]
    pool = pool_of(shapely.transform(squares[:3], lambda xy: xy + 1))
    given = zip(squares, ("yes", "rough", "no", "yes", "unsure"), (3, 1, 1, 1, 1), strict=True)
    standing = audit.standing(pool, np.array([0.9, 0.6, 0.1]), [audit.Audited(0, *each) for each in given])
    assert (standing.right, standing.wrong) == (2, 2)
    assert (standing.roc_area, standing.precision, standing.recall) == pytest.approx((0.75, 0.75, 0.75))
    assert audit.standing(pool, np.zeros(3), []).roc_area is None


@pytest.mark.parametrize(
    ("target", "form", "outline", "wanted"),
    [
        ("roofs", Form.POLYGONS, box(0, 0, 20, 11), "yes"),
        ("roofs", Form.POLYGONS, box(0, 0, 20, 9), "rough"),
        ("roofs", Form.POLYGONS, box(0, 0, 99, 99), "rough"),  # mostly ground, but a whole roof is in it
        ("roofs", Form.POLYGONS, box(17, 0, 37, 20), "unsure"),
        ("roofs", Form.POLYGONS, box(19, 0, 39, 20), "no"),
        ("crowns", Form.BOXES, shapely.Polygon([(0, 0), (20, 0), (0, 18)]), "yes"),
        ("cover", Form.MASKS, box(5, 5, 8, 8), "yes"),
        ("cover", Form.MASKS, box(10, 0, 30, 20), "rough"),
    ],
)
def test_the_simulated_labeler(target, form, outline, wanted):
    assert Labeler({0: np.array([box(0, 0, 20, 20)])}, form, TARGETS[target]).look_at(Question(0, outline)) == wanted


def test_rounds_grow_apart():
    rounds = [0]
    for count in range(1001):
        rounds += [count] * is_round_due(count, rounds[-1])
    assert rounds == [0, 50, 125, 238, 407, 661]
    assert is_round_due(100, 407)
