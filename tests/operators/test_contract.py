import numpy as np
import pytest

from overflight.errors import OperatorError
from overflight.operators import Colour, Context, Grey, Labeling, Mask, Probability, operator
from overflight.operators.contract import Step

PLANE = np.zeros((4, 6), np.uint8)
MAPS = Probability(PLANE)


def test_annotations_and_settings_make_an_operator():
    @operator(cost=1, halo_px=2, radius_m=(0.1, 0.2), sign=(1, -1))
    def mine(token: Mask | Labeling, context: Context, radius_m: float, sign: float) -> "Labeling": ...

    assert (mine.name, mine.takes, mine.gives, mine.reads_evidence) == ("mine", (Mask, Labeling), Labeling, True)
    assert len(mine.steps(10)) == 4
    assert mine.reach_px(mine.steps(10)[-1], 0.5) == 2 + 2 * 4


def bare(grey, context) -> Grey: ...
def open_ended(grey: Grey, context): ...
def untokened(grey: np.ndarray, context) -> Grey: ...
def levelled(grey: Grey, context, level) -> Grey: ...


@pytest.mark.parametrize("function", [bare, open_ended, untokened])
def test_tokens_must_be_annotated(function):
    with pytest.raises(OperatorError, match=f"Annotate .* of {function.__name__}"):
        operator(cost=1)(function)


@pytest.mark.parametrize("grid", [{}, {"level": ()}, {"level": (1,), "other": (1,)}])
def test_the_grid_must_match_the_arguments(grid):
    with pytest.raises(OperatorError, match="Give levelled a tuple of values"):
        operator(cost=1, **grid)(levelled)


@pytest.mark.parametrize(
    ("gives", "made", "message"),
    [
        (Grey, PLANE, "mine gave a ndarray, but is annotated with Grey"),
        (Grey, MAPS, "gave a Probability"),
        (Grey, Grey(PLANE / 2), r"float64 of shape \(4, 6\), not uint8"),
        (Grey, Grey(PLANE.T), r"shape \(6, 4\), not uint8 of shape \(4, 6\)"),
        (Colour, Colour(PLANE[..., None]), r"not uint8 of shape \(4, 6, 3\)"),
        (Probability, Probability(PLANE, PLANE[1:]), r"shape \(3, 6\)"),
        (Mask, Mask(PLANE, MAPS), r"not uint64 of shape \(4, 1\)"),
        (Labeling, Labeling(PLANE, 0, MAPS), "not int32"),
    ],
)
def test_a_wrong_result_is_refused(gives, made, message):
    @operator(cost=1)
    def mine(image: Colour, context: Context) -> gives:
        return made

    with pytest.raises(OperatorError, match=message):
        mine.run(Colour(np.dstack([PLANE] * 3)), Context(1, PLANE == 0, {}), Step("mine"))


@pytest.mark.parametrize(
    ("number", "evidence", "message"),
    [(7, (4, 4), "not from 0 to its count, 2"), (-1, (4, 4), "not from 0"), (1, (2, 2), r"shape \(2, 2\), not")],
)
def test_a_labeling_that_compiled_loops_would_overrun_is_refused(number, evidence, message):
    @operator(cost=1)
    def careless(grey: Grey, context: Context) -> Labeling:
        return Labeling(np.full((4, 4), number, np.int32), 2, Probability(np.zeros(evidence, np.uint8)))

    with pytest.raises(OperatorError, match=message):
        careless.run(Grey(np.zeros((4, 4), np.uint8)), Context(1, np.ones((4, 4), bool), {}), careless.steps(1)[0])


def test_a_setting_with_no_tuple_of_values_is_refused():
    with pytest.raises(OperatorError, match="Give bright a tuple of values"):

        @operator(cost=1, gain=2)
        def bright(grey: Grey, context: Context, gain: float) -> Grey:
            return grey


def test_a_fault_in_an_added_operator_is_raised_under_its_name_and_line():
    @operator(cost=1)
    def careless(grey: Grey, context: Context) -> Grey:
        return Grey(grey.pixels[9])

    with pytest.raises(OperatorError, match=r"careless failed at .*test_contract\.py:\d+: IndexError"):
        careless.run(Grey(np.zeros((4, 4), np.uint8)), Context(1, np.ones((4, 4), bool), {}), careless.steps(1)[0])
