import json
import os
from pathlib import Path
from unittest.mock import create_autospec

import shapely
from affine import Affine

from material import STEPS, few_blocks, read_layer, recorded_here
from overflight_dashboard.cli import demo
from overflight_dashboard.web import server
from serving import Client, serve


def test_the_demo_maps_unseen_scenes_and_ends_in_the_dashboard(tmp_path, monkeypatch, run_here):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "queued_runner", lambda workers: recorded_here)  # for `few_blocks`
    monkeypatch.setattr(server, "serve", serving := create_autospec(server.serve))  # which would never return
    with few_blocks():
        done = run_here("demo", "--steps", STEPS, "--size", 448, "--workers", 1, "--port", 4321)
    assert done.returncode == 0, done.stderr
    assert serving.call_args.args[:2] == ("127.0.0.1", 4321)
    with serve(Path(os.environ["OVERFLIGHT_WORKSPACE"]), "--workers", 1) as served:
        client, shown = Client(served.url).join(served.link, "first"), {}
        for project in client("GET", "projects")["items"]:
            (job,) = client("GET", f"jobs?project_id={project['id']}&kind=detect")["items"]
            image = client("GET", f"jobs/{job['id']}")["image_ids"][0]
            shown[project["name"]] = client("GET", f"jobs/{job['id']}/images/{image}")["count"]
    for name in ("town", "forest"):
        results = tmp_path / "overflight-demo" / name / "results"
        scores = json.loads((results / "scores.json").read_text())
        assert scores["f1"] > 0.6
        assert scores["trained_on"] == []
        assert f"object F1 {scores['f1']:.3f}" in done.stdout
        crowns_or_roofs = read_layer(results / f"{name}-1.gpkg", Affine.identity()).outlines
        assert shown[f"Demo {name}"] == len(crowns_or_roofs)
        assert shapely.is_valid(crowns_or_roofs).all()
        assert shapely.STRtree(crowns_or_roofs).query(crowns_or_roofs, "overlaps").size == 0
        assert all((results / f"{name}-1.{ending}").exists() for ending in ("gpkg", "mask.tif", "overlay.png"))
