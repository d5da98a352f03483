import jax
import numpy as np
import pytest
import shapely

from material import paint, scatter
from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import whole
from overflight.labels.drawing import burn
from overflight.labels.forms import Form
from overflight.labels.truth import Truth
from overflight.learning import inference, training
from overflight.learning.architecture import logits
from overflight.learning.lessons import Crops, Lesson, wanted_maps
from overflight.operators.contract import Course

WINDOW = whole((168, 224))


def lesson(known=None):
    shapes, valid = np.array(scatter(WINDOW.shape, 0)), np.ones(WINDOW.shape, bool)
    truth = Truth(Form.POLYGONS, shapes, burn(shapes, WINDOW), valid if known is None else known, 20)
    return Lesson(Patch(paint(shapes, WINDOW.shape), valid), truth, WINDOW)


def test_wanted_maps_part_neighbours_and_peak_in_objects_of_any_size():
    ids = burn(np.array([shapely.box(5, 5, 46, 46), shapely.box(46, 20, 57, 31)]), whole((60, 70)))
    inside, outline, core = wanted_maps(ids).transpose(2, 0, 1)
    assert (inside[25, 45], outline[25, 45], outline[25, 46], outline[25, 25]) == (255, 255, 255, 0)
    assert (core[25, 25], core[25, 51], core[0, 0]) == (255, 255, 0)
    assert core[25, 45] < 20


def test_crops_keep_labels_on_their_pixels(monkeypatch):
    monkeypatch.setattr(Crops, "_recolouring", lambda self, rng: np.eye(3, 4))
    images, wanted = Crops([lesson()], parts_objects=False).batch(np.random.default_rng(0), 12)
    red, known = images[..., 0].reshape(12, 64, 2, 64, 2).mean(axis=(2, 4)), wanted[..., 3] == 255
    assert np.corrcoef(red[known], wanted[..., 0][known])[0, 1] > 0.99


def test_unknown_ground_has_no_weight():
    background = lesson().truth.ids == 0
    _, wanted = Crops([lesson(known=background)], parts_objects=False).batch(np.random.default_rng(0), 8)
    assert wanted[..., 3].any()
    assert wanted[..., 3][wanted[..., 0] == 255].max() <= 1  # of 255, by rounding


def test_detection_runs_the_network_that_was_trained():
    pixels, new = lesson().patch.pixels[:96, :128], training._NewLayers(0)
    image = np.pad((pixels - 100.0) / 50, ((16, 16), (16, 16), (0, 0))).astype(np.float32)[None]
    jax.eval_shape(lambda x: logits(new, x), image)
    new.weights["head"]["kernel"] *= 30

    @jax.jit
    def in_jax(weights):
        layers = training._Layers(weights)
        return jax.nn.sigmoid(logits(layers, image)), layers.statistics

    coarse, statistics = jax.device_get(in_jax(new.weights))
    expected = 255 * jax.image.resize(coarse[0], (128, 160, 3), "linear")[16:-16, 16:-16]
    weights = training._folded(new.weights, statistics) | {"mean": np.full(3, 100.0), "spread": np.full(3, 50.0)}
    assert expected.std() > 30
    assert np.abs(np.dstack(inference.predict(weights, pixels, np.ones((96, 128), bool))) - expected).max() < 1.5


def test_training_resumed_from_a_checkpoint_ends_with_the_same_weights(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_STEPS", 4)
    checkpoints, seen = tmp_path_factory.mktemp("stopped"), []

    def fit(folder, report):
        return training.fit(Course([lesson()], True, 0, 10, folder, report, 0.5))

    def stop_past_half(share):
        if share > 0.5:
            raise KeyboardInterrupt

    undisturbed = fit(tmp_path_factory.mktemp("whole"), lambda share: None)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoints, stop_past_half)
    resumed = fit(checkpoints, seen.append)
    assert seen[0] == 0.5
    assert all((resumed[name] == array).all() for name, array in undisturbed.items())
