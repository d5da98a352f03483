import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from overflight.evaluation.agreement import Confusion


@pytest.mark.parametrize(("cells", "kappa"), [((134, 61, 63, 921), 0.62), ((167, 28, 49, 935), 0.77)])
def test_the_papers_tables_4_and_5(cells, kappa):
    first, second = np.repeat([True, True, False, False], cells), np.repeat([True, False, True, False], cells)
    confusion = Confusion.of(first, second)
    assert confusion == cells
    assert round(confusion.kappa, 2) == kappa
    assert confusion.kappa == pytest.approx(cohen_kappa_score(first, second))


def test_the_interval_is_that_of_a_bootstrap():
    cells = np.array([134, 61, 63, 921])
    drawn = np.random.default_rng(0).multinomial(cells.sum(), cells / cells.sum(), 2000)
    assert Confusion(*cells).margin == pytest.approx(1.96 * np.std([Confusion(*own).kappa for own in drawn]), rel=0.05)


@pytest.mark.parametrize("cells", [(5, 0, 0, 0), (0, 0, 0, 5), (0, 0, 0, 0)])
def test_there_is_no_kappa_where_all_answers_are_alike(cells):
    assert Confusion(*cells).kappa is None
