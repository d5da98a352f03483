import numpy as np
import pytest
from shapely import Point, box

from material import write_image
from overflight.errors import InputError
from overflight.imagery.pixels import Patch
from overflight.imagery.raster import describe
from overflight.labeling.pool import Pool
from overflight.labeling.teaching import Beliefs, lesson_from
from overflight.labeling.verdicts import verdicts

SQUARE = box(20, 20, 40, 40)
COPY, HALF, PIECE, FAR = box(21, 20, 41, 40), box(20, 20, 40, 30.5), box(22, 22, 28, 28), box(70, 70, 90, 90)


def told(said):
    """Right, wrong or unknown, in capitals if settled."""
    letters = np.select([said.is_right, said.is_wrong], ["r", "w"], "u")
    return "".join(np.where(said.is_settled, np.char.upper(letters), letters))


@pytest.mark.parametrize(
    ("meaning", "wanted"),
    [("yes", "RUWu"), ("no", "WWWu"), ("erased", "WWWu"), ("rough", "Wuuu"), ("unsure", "Uuuu")],
)
def test_a_mark_speaks_of_candidates_that_were_never_asked(pool_of, marks_of, meaning, wanted):
    said = verdicts(pool_of([COPY, HALF, PIECE, FAR]), marks_of((SQUARE, meaning)))
    assert told(said) == wanted
    assert said.is_empty.any() == (meaning in ("no", "erased"))


def test_complete_ground_settles_everything_on_it(pool_of, marks_of):
    pool = pool_of([COPY, HALF, PIECE, FAR, box(95, 0, 120, 20)])
    assert told(verdicts(pool, marks_of((SQUARE, "yes"), (box(0, 0, 100, 100), "complete")))) == "RRWWu"


def test_any_piece_of_accepted_cover_is_right(pool_of, marks_of):
    assert told(verdicts(pool_of([COPY, PIECE, FAR], target="cover"), marks_of((SQUARE, "yes")))) == "RRu"


def test_the_later_of_two_answers_wins_and_a_point_is_a_disc(pool_of, marks_of):
    pool = pool_of([SQUARE, FAR], target="crowns")
    assert told(verdicts(pool, marks_of((SQUARE, "yes"), (SQUARE, "erased"), (Point(80, 80), "yes")))) == "WR"


def test_a_folder_with_no_pool_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no pool"):
        Pool(tmp_path)


@pytest.mark.parametrize("is_complete", [False, True])
def test_rough_and_unsure_ground_is_never_taught_as_background(pool_of, marks_of, tmp_path, is_complete):
    rough, unsure, no = box(41, 20, 60, 40), box(0, 50, 20, 70), box(30, 50, 50, 70)
    pairs = [(no, "yes"), (SQUARE, "yes"), (rough, "rough"), (unsure, "unsure"), (no, "no")]
    marks = marks_of(*pairs, *[(box(0, 0, 100, 100), "complete")] * is_complete)
    pool, pixels = pool_of([no, FAR], prior=5, side_px=100), np.zeros((100, 100, 3), np.uint8)
    grid, patch = describe(write_image(tmp_path / "a.tif", pixels)).grid(), Patch(pixels, np.ones((100, 100), bool))
    lesson = lesson_from(Beliefs.of(pool, marks), marks[0], pool.origin.places[0], grid, patch)
    known, is_object = lesson.truth.known, lesson.truth.ids > 0
    assert not known[20:40, 41:60].any()
    assert not known[50:70, :20].any()
    assert (known & is_object)[20:40, 20:40].all()
    assert (known & ~is_object & (lesson.trust == 255))[50:70, 30:50].all()
    assert is_object[80, 80] != is_complete  # a belief fills in only what nobody has marked
