import numpy as np
import pytest
from shapely import box

import overflight
from material import FEW_STEPS, paint, scatter, write_image, write_shapes
from overflight.errors import InputError, LabelError, OutputError
from overflight.imagery.raster import describe
from overflight.labeling import sampling
from overflight.labeling.advice import follow
from overflight.labeling.labeler import Labeler, Question
from overflight.labeling.parts import PartLabel, inspect_roof
from overflight.labeling.pool import Pool
from overflight.labels.forms import Form
from overflight.labels.importing import read_marks
from overflight.labels.marks import Marks, Meaning, load_marks, write_marks
from overflight.plans.loop import run_in_loop
from overflight.plans.round import deliver, round_job
from overflight.targets import TARGETS


def run_round(raster, marks, previous, out, **options):
    job = round_job([raster], "roofs", marks, previous, out, size_m=10, steps=FEW_STEPS, **options)
    with run_in_loop(job) as done:
        return deliver(job.spec, done)


@pytest.fixture
def raster(tmp_path):
    return describe(write_image(tmp_path / "a.tif", paint(scatter((112, 112), 0), (112, 112))))


def test_answers_alone_make_a_model_that_maps_unseen_ground(tmp_path):
    truth, unseen = scatter((336, 336), 1), scatter((224, 224), 2)
    raster = describe(write_image(tmp_path / "a.tif", paint(truth, (336, 336))))
    (marks := tmp_path / "marks").mkdir()
    made = run_round(raster, marks, None, tmp_path / "cold")
    assert made.model is None
    pool, labeler = Pool(made.folder), Labeler({0: np.array(truth)}, Form.POLYGONS, TARGETS["roofs"])
    asked = pool.outlines(follow(pool, {}, {}, count=12).rows)
    answers = np.array([labeler.look_at(Question(0, outline)) for outline in asked], str)
    write_marks(Marks(asked, answers, Form.POLYGONS), raster, marks / "a.gpkg")
    for name in ("first", "second"):
        made = run_round(raster, marks, made.folder, tmp_path / name)
    assert made.about.training.steps == 2 * FEW_STEPS
    assert not Pool(made.folder).is_cold.all()
    image, labels = (
        write_image(tmp_path / "b.tif", paint(unseen, (224, 224))),
        write_shapes(tmp_path / "b.gpkg", unseen),
    )
    assert overflight.evaluate(image, made.model, labels).f1 > 0.9


def test_labelled_parts_make_a_round_group_again(raster, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    before = run_round(raster, marks, None, tmp_path / "before")
    seen = inspect_roof(raster, scatter((112, 112), 0)[0]).parts
    parts = [PartLabel(level=part.level, features=part.features, is_roof=not part.is_kept) for part in seen]
    after = run_round(raster, marks, before.folder, tmp_path / "after", parts=parts)
    assert Pool(after.folder).features.tolist() != Pool(before.folder).features.tolist()


def test_huge_ground_is_sampled_but_marked_ground_is_always_in(raster, marks_of):
    grids = [raster.model_copy(update={"shape": (400_000, 400_000)}).grid()]
    marks = marks_of((box(300_100, 200_000, 300_110, 200_010), "no"), (box(0, 0, 400_000, 400_000), "complete"))
    before, after = (set(sampling.choose_places(grids, each, 0)) for each in ({}, marks))
    assert sum(np.prod(place.tile.core.shape) for place in before) == pytest.approx(sampling.SAMPLED_PX, rel=0.05)
    assert before < after
    assert len(after - before) <= 17
    assert any(place.tile.core.holds(np.array([[300_105, 200_005]])).all() for place in after)


def test_every_meaning_survives_its_file_but_only_complete_ground_is_complete(raster, marks_of, tmp_path):
    (marks,) = marks_of(*((box(10 * n, 0, 10 * n + 8, 8), meaning) for n, meaning in enumerate(Meaning))).values()
    write_marks(marks, raster, tmp_path / "a.gpkg")
    loaded = load_marks(tmp_path / "a.gpkg", raster)
    assert list(loaded.meanings) == list(Meaning)
    assert list(loaded.shapes) == list(marks.shapes)
    ordinary = read_marks(tmp_path / "a.gpkg", [raster], TARGETS["roofs"])[0]
    assert [shape.area for shape in ordinary.shapes[ordinary.meanings == Meaning.COMPLETE]] == [64]
    with pytest.raises(LabelError, match="not a file of Overflight's marks"):
        load_marks(write_shapes(tmp_path / "b.gpkg", [box(0, 0, 5, 5)]), raster)


def test_bad_requests_are_refused_before_any_work(raster, tmp_path):
    with pytest.raises(OutputError, match="exists"):
        round_job([raster], "roofs", tmp_path, None, tmp_path)
    with pytest.raises(InputError, match="typical size"):
        round_job([raster], "roofs", tmp_path, None, tmp_path / "out", size_m=0.1)
    with pytest.raises(InputError, match="holds no pool"):
        round_job([raster], "roofs", tmp_path, tmp_path, tmp_path / "out")
    write_shapes(tmp_path / "other.gpkg", [box(0, 0, 5, 5)])
    with pytest.raises(InputError, match="named other"):
        round_job([raster], "roofs", tmp_path, None, tmp_path / "out")
