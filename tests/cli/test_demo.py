import json

import shapely
from affine import Affine

from material import read_layer, run


def test_the_demo_maps_unseen_scenes_and_prints_what_it_measured(tmp_path):
    done = run("demo", "--steps", 300, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for name in ("town", "forest"):
        results = tmp_path / "overflight-demo" / name / "results"
        scores = json.loads((results / "scores.json").read_text())
        assert scores["f1"] > 0.6
        assert scores["trained_on"] == []
        assert f"object F1 {scores['f1']:.3f}" in done.stdout
        crowns_or_roofs = read_layer(results / f"{name}-1.gpkg", Affine.identity()).outlines
        assert shapely.is_valid(crowns_or_roofs).all()
        assert shapely.STRtree(crowns_or_roofs).query(crowns_or_roofs, "overlaps").size == 0
        assert all((results / f"{name}-1.{ending}").exists() for ending in ("gpkg", "mask.tif", "overlay.png"))
