import pickle

import numpy as np
import pytest
import safetensors.numpy

from overflight import load_model
from overflight.errors import ModelError
from overflight.learning import model
from overflight.learning.about import KeptPath


def test_a_model_saved_again_is_the_same_file(plain, tmp_path):
    load_model(plain.model).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == plain.model.read_bytes()


def test_a_model_does_not_name_the_users_files(plain):
    assert plain.image.stem.encode() not in plain.model.read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:100],
        lambda data: data[:-1],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b'bands\\": 3', b'bands\\": 4'),
        lambda data: pickle.dumps({"weights": 1}),
        lambda data: safetensors.numpy.save({"weights": np.ones(3)}),
    ],
)
def test_a_damaged_model_is_refused(plain, tmp_path, damage):
    (tmp_path / "bad.model").write_bytes(damage(plain.model.read_bytes()))
    with pytest.raises(ModelError, match=r"bad\.model is damaged"):
        load_model(tmp_path / "bad.model")


def test_a_newer_format_asks_for_an_upgrade(plain, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model, "FORMAT_VERSION", model.FORMAT_VERSION + 1)
        load_model(plain.model).save(tmp_path / "new.model")
    with pytest.raises(ModelError, match="Upgrade"):
        load_model(tmp_path / "new.model")


def test_a_model_that_needs_an_absent_operator_names_it(plain, tmp_path):
    known = load_model(plain.model)
    about = known.about.model_copy(update={"paths": (KeptPath(steps=(("sonar", ()),), reward=1),)})
    model.Model(about, known.fitted).save(tmp_path / "m")
    with pytest.raises(ModelError, match="needs sonar"):
        load_model(tmp_path / "m")


def test_a_model_whose_operator_has_since_changed_its_settings_says_so(plain, tmp_path):
    known = load_model(plain.model)
    path = KeptPath(steps=(("threshold", (("height", 1),)),), reward=1)
    model.Model(known.about.model_copy(update={"paths": (path,)}), known.fitted).save(tmp_path / "m")
    with pytest.raises(ModelError, match=r"threshold\(height=1\), but the installed threshold has other settings"):
        load_model(tmp_path / "m")
    model.publish_model(plain.model, tmp_path / "m")  # so training again is allowed
    assert load_model(tmp_path / "m").about == known.about
