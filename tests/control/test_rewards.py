import numpy as np
import pytest
import shapely

from overflight.control.rewards import Referee
from overflight.control.scoring import PixelScorer
from overflight.evaluation.comparison import compare
from overflight.evaluation.tally import Tally
from overflight.imagery.tiles import Window
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.truth import Truth
from overflight.objects.candidates import Candidates
from overflight.operators import Labeling, Probability

WINDOW, CORE = Window(0, 0, 60, 100), Window(0, 0, 60, 70)
# A hit, a miss, one on unknown ground and one in the halo.
TRUE = shapely.box(*np.transpose([(0, 0, 10, 10), (20, 0, 30, 10), (0, 50, 10, 60), (80, 0, 90, 10)]))
# The hit, a false alarm, one on unknown ground and one in the halo.
FOUND = shapely.box(*np.transpose([(1, 0, 11, 10), (40, 20, 50, 30), (40, 50, 50, 60), (80, 20, 90, 30)]))


def truth_as(form):
    known = np.ones(WINDOW.shape, bool)
    known[45:] = False
    return Truth(form, shapely.centroid(TRUE) if form is Form.POINTS else TRUE, burn(TRUE, WINDOW), known, 8)


@pytest.mark.parametrize("form", list(Form))
def test_only_known_ground_in_the_core_counts_for_rewards_and_for_scores(form):
    truth, ids = truth_as(form), burn(FOUND, WINDOW)
    tally, found = Referee(truth, CORE, False).by_objects(Candidates.of(ids, 4))
    assert tally == compare(FOUND, truth, CORE).objects == (1, 1, 1)
    assert found.tolist() == [True, False]


def test_pixels_are_counted_the_same_way():
    truth = truth_as(Form.MASKS)
    found = Labeling(burn(FOUND, WINDOW), 4, Probability(np.zeros(WINDOW.shape, np.uint8)))
    tally = Tally(*PixelScorer([Referee(truth, CORE, True)]).row(found))
    assert tally == compare(FOUND, truth, CORE).pixels == (90, 110, 110)
    assert (tally.iou, tally.f1, tally.precision, tally.recall) == (90 / 310, 0.45, 0.45, 0.45)


@pytest.mark.parametrize("scores_pixels", [False, True])
def test_verdicts_teach_the_judge_which_candidates_are_right(scores_pixels):
    referee = Referee(truth_as(Form.POLYGONS), CORE, scores_pixels)
    assert referee.verdicts(Candidates.of(burn(FOUND, WINDOW), 4)).tolist() == [True, False, False, False]
