"""Each form of label in the benchmark sets, learned quickly, and scored by code that shares nothing with ours."""

import json
import sys

import pytest

import overflight
from material import few_blocks, run


def thinned(source, folder):
    """The set with some of the images of each split, and their labels."""
    for split, every in (("train", 8), ("test", 4)):
        left_out = {image.stem for n, image in enumerate(sorted((source / split / "images").iterdir())) if n % every}
        for file in (source / split).glob("*/*"):
            if file.stem not in left_out:
                (folder / file.parent.relative_to(source)).mkdir(parents=True, exist_ok=True)
                (folder / file.relative_to(source)).symlink_to(file.absolute())
    (folder / "set.json").symlink_to(source.absolute() / "set.json")
    return folder


@pytest.mark.parametrize(("name", "least"), [("banepa", 0.1), ("canopy", 0.6), ("neon", 0.2), ("naip", 0.3)])
def test_evaluate_agrees_with_the_independent_scorer(outside, tmp_path, name, least):
    folder, model = thinned(outside / "data" / name, tmp_path / "set"), tmp_path / "model"
    about = json.loads((folder / "set.json").read_text())
    scale = {"resolution": about["resolution_m"]}
    quick = {"operators": "match_histograms,threshold,part_at_peaks", "depth": 3}
    with few_blocks():
        overflight.train(folder / "train/images", folder / "train/labels", about["target"], model, **quick, **scale)
    overflight.detect(folder / "test/images", model, tmp_path, **scale)
    ours = overflight.evaluate(folder / "test/images", model, folder / "test/labels", **scale)
    theirs = json.loads(run("-B", outside / "bench/score.py", folder, tmp_path, command=sys.executable).stdout)
    # On polygons the scorer excuses misses under 5 m2, which `evaluate` counts, so recall differs by design.
    for measure in {"masks": ["iou"], "polygons": ["iou", "precision"]}.get(ours.form, ["precision", "recall"]):
        assert getattr(ours, measure) == pytest.approx(theirs[measure], abs=0.005)
    assert theirs["score"] > least
