import numpy as np
import pytest

from material import write_image
from overflight.imagery.raster import describe
from overflight.labels.forms import Form
from overflight.labels.sizes import Sizes
from overflight.labels.survey import Labelled, Survey
from overflight.learning import blocks


@pytest.mark.parametrize(
    ("size_m", "side_m", "by_pixels", "resolution_m"),
    [
        (12, 5000, False, 0.5),
        (72, 5000, False, 2),
        (64, 5000, True, 1),
        (4.5, 5000, False, 0.3),
        (1, 5000, False, 0.25),
        (900, 1024, True, 1),
        (900, 100, True, 0.5),
    ],
)
def test_the_working_resolution_suits_the_objects_and_leaves_enough_ground(size_m, side_m, by_pixels, resolution_m):
    assert blocks.working_resolution_m(0.5, size_m, side_m**2, by_pixels) == resolution_m


def test_held_out_blocks_are_an_eighth_of_the_full_and_of_the_empty():
    yes_px = [0] * 16 + list(range(1, 25))
    held = blocks.hold_out(yes_px, seed=0)
    assert [yes_px[number] and (yes_px[number] - 1) // 8 + 1 for number in held] == [0, 0, 1, 2, 3]


def test_nothing_is_held_out_of_too_little_ground():
    assert blocks.hold_out([0] * 30 + [5, 6, 7], seed=0) == []


def test_too_much_ground_is_sampled_without_losing_rare_objects(tmp_path):
    grid = (
        describe(write_image(tmp_path / "a.tif", np.zeros((9, 9), np.uint8)))
        .model_copy(update={"shape": (30_000, 30_000)})
        .grid()
    )
    marks = np.random.default_rng(0).uniform(0, 30_000, (20, 2))
    found = Survey(Form.POLYGONS, Sizes(typical_m=10, large_m=20), {0: Labelled()}, {0: marks})
    cores = [block.tile.core for block in blocks.choose_blocks(found, {0: grid}, 30_000**2, seed=0)]
    assert 0.95 < sum(np.prod(core.shape) for core in cores) / blocks.MAX_GROUND_PX <= 1
    assert np.any([core.holds(marks) for core in cores], axis=0).all()
