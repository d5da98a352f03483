import json

from material import run


def test_the_demo_maps_unseen_scenes_and_prints_what_it_measured(tmp_path):
    done = run("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for name in ("town", "forest"):
        results = tmp_path / "overflight-demo" / name / "results"
        scores = json.loads((results / "scores.json").read_text())
        assert scores["f1"] > 0.75
        assert scores["trained_on"] == []
        assert f"object F1 {scores['f1']:.3f}" in done.stdout
        assert all((results / f"{name}-1.{ending}").exists() for ending in ("gpkg", "mask.tif", "overlay.png"))
