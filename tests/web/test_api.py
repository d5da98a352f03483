"""One server for all of these, so they share a file, and with it a test process."""

import csv
import io
import json
import os
import re
import zipfile
from functools import partial
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np
import openapi_spec_validator
import pytest
import shapely

import overflight
from material import iou, paint, read_layer, run, write_image, write_shapes
from overflight_dashboard.web.app import bare_app
from overflight_workers.catalogue.tables import Question
from overflight_workers.catalogue.workspace import open_workspace
from overflight_workers.settings import Settings
from serving import OCTETS, PASSWORD, Client, until, workers_paused

HOSTILE = '=1+1 <img src=x onerror="alert(1)"> é'


@pytest.fixture
def command(served, run_here):
    return partial(run_here, OVERFLIGHT_WORKSPACE=str(served.workspace))


def files_in(served):
    """But for the markers that deleted projects leave."""
    folder = served.workspace / "projects"
    return {path for path in folder.rglob("*") if path.is_file() and path.parent != folder / "deleted"}


def exported(client, town, tmp_path, **options):
    job = client.run(town.id, "export", job_id=town.detection, **options)
    (file,) = job["files"]
    (tmp_path / file["name"]).write_bytes(client("GET", f"jobs/{job['id']}/files/{file['name']}"))
    return tmp_path / file["name"]


class TestMapping:
    def test_a_download_holds_the_true_roofs_and_equals_the_command_lines(self, owner, town, scenes, tmp_path):
        found = read_layer(exported(owner, town, tmp_path)).outlines
        assert len(found) == len(scenes.unseen.truth) == owner("GET", town.result)["count"]
        assert iou(found[:, None], scenes.unseen.truth).max(axis=0).min() > 0.8
        (tmp_path / "model").write_bytes(owner("GET", f"models/{town.model}/file"))
        overflight.detect(scenes.unseen.image, tmp_path / "model", tmp_path / "maps")
        assert iou(read_layer(tmp_path / "maps/unseen.gpkg").outlines[:, None], found).max(axis=0).min() > 0.9999

    def test_a_tile_shows_the_images_pixels(self, owner, town, scenes):
        tile = cv2.imdecode(
            np.frombuffer(owner("GET", f"images/{town.unseen}/tiles/0/1/1"), np.uint8), cv2.IMREAD_COLOR
        )
        wanted = paint(scenes.unseen.truth, (560, 672), 2)[256:512, 256:512]
        assert np.abs(tile[..., ::-1] - wanted.astype(int)).mean() < 8
        assert owner.send("GET", f"images/{town.unseen}/tiles/0/9/9").status == 204

    def test_an_object_tells_its_score_features_and_operators(self, owner, town):
        feature = owner("GET", f"{town.result}/outlines/0/0/0")["features"][0]
        told = owner("GET", f"{town.result}/objects/{feature['id']}")
        assert told["score"] == pytest.approx(feature["properties"]["score"], abs=0.01)
        assert told["features"]["inside_mean"] > 0.5
        assert told["steps"][0]["operator"] == "match_colours"
        owner.refused("GET", f"{town.result}/objects/99999", status=404)

    def test_a_drawn_area_limits_a_detection(self, owner, town, scenes):
        area = [(0, 0), (336, 0), (336, 280), (0, 280)]
        job = owner.run(town.id, "detect", image_ids=[town.unseen], area=area)
        inside = shapely.contains(shapely.Polygon(area), shapely.centroid(scenes.unseen.truth)).sum()
        assert owner("GET", f"jobs/{job['id']}/images/{town.unseen}")["count"] == inside
        request = {"project_id": town.id, "kind": "detect", "image_ids": [town.unseen]}
        assert "covers none" in owner.refused("POST", "jobs", request | {"area": [(-9, 0), (-5, 0), (-5, 9)]})

    def test_candidates_are_at_least_the_objects(self, owner, town, scenes):
        job = owner.run(town.id, "candidates", image_ids=[town.unseen])
        assert owner("GET", f"jobs/{job['id']}/images/{town.unseen}")["counts"][0] >= len(scenes.unseen.truth)

    def test_an_evaluation_says_that_the_model_saw_the_image(self, owner, town, scenes):
        job = owner.run(town.id, "evaluate")
        assert job["evaluation"]["hits"] == job["evaluation"]["curve"]["objects"] == len(scenes.taught.truth)
        assert job["evaluation"]["trained_on"] == ["taught.tif"]
        assert owner("GET", f"jobs/{job['id']}/files/taught.overlay.png").startswith(b"\x89PNG")

    def test_a_studys_report_is_kept_from_the_origin(self, owner, town, scenes):
        batch = owner.add_labels(town.id, scenes.unseen.labels, image_ids=[town.unseen])
        options = {"test_image_ids": [town.unseen], "operators": "match_colours,threshold"}
        job = owner.run(town.id, "study", name="policies", **options)
        owner("DELETE", f"imports/{batch['id']}")
        answer = owner.send("GET", f"jobs/{job['id']}/files/report.html")
        assert job["headlines"]
        assert answer.headers["Content-Security-Policy"].startswith("sandbox allow-scripts; default-src 'none'")
        request = {"project_id": town.id, "kind": "study", "name": "policies"}
        assert "needs labelled images" in owner.refused("POST", "jobs", request)
        assert "leave at least one" in owner.refused("POST", "jobs", request | {"test_image_ids": [town.taught]})


class TestModels:
    def test_the_newest_is_current_until_one_is_chosen(self, owner, town, tmp_path):
        def current():
            return owner("GET", f"projects/{town.id}")["current_model_id"]

        (tmp_path / "m.model").write_bytes(owner("GET", f"models/{town.model}/file"))
        second = owner("POST", f"projects/{town.id}/models", {"upload_id": owner.upload(town.id, tmp_path / "m.model")})
        assert (second["number"], current()) == (2, second["id"])
        owner("PATCH", f"models/{town.model}", {"is_chosen": True})
        assert current() == town.model
        owner("DELETE", f"models/{second['id']}")

    def test_a_threshold_reaches_detections_and_the_file(self, owner, town, tmp_path):
        trained = owner("GET", f"models/{town.model}")
        assert trained["curve"]["roc_area"] is None or trained["curve"]["roc_area"] > 0.5
        assert max(node["q"] or 0 for node in trained["graph"]) > 0.9
        owner("PATCH", f"models/{town.model}", {"threshold": 1})
        job = owner.run(town.id, "detect", image_ids=[town.unseen])
        (tmp_path / "model").write_bytes(owner("GET", f"models/{town.model}/file"))
        assert owner("PATCH", f"models/{town.model}", {"threshold": None})["threshold"] == trained["threshold"]
        assert owner("GET", f"jobs/{job['id']}/images/{town.unseen}")["count"] == 0
        assert overflight.load_model(tmp_path / "model").about.judge.threshold == 1

    def test_a_model_of_another_target_is_refused(self, owner, town, tmp_path):
        (tmp_path / "m.model").write_bytes(owner("GET", f"models/{town.model}/file"))
        forest = owner.new_project("Forest", "crowns")
        body = {"upload_id": owner.upload(forest, tmp_path / "m.model")}
        assert (
            owner.refused("POST", f"projects/{forest}/models", body)
            == "m.model maps roofs, but this project maps crowns."
        )


class TestImagery:
    def test_an_upload_resumes_and_takes_a_piece_twice(self, owner, scenes):
        project, content = owner.new_project(), scenes.unseen.image.read_bytes()
        upload = owner("POST", f"projects/{project}/uploads", {"name": "a.tif", "size": len(content)})["id"]

        def send(start, end):
            return owner.send("PUT", f"uploads/{upload}?offset={start}", content[start:end], **OCTETS).status

        assert [send(0, 1000), send(0, 1000), send(2000, 3000)] == [200, 200, 409]
        assert "Only 1,000 of" in owner.refused("POST", f"projects/{project}/images", {"upload_ids": [upload]}, 409)
        assert owner.send("PUT", f"uploads/{upload}?offset=1000", content, **OCTETS).status == 400
        assert send(owner("GET", f"uploads/{upload}")["received"], None) == 200
        job = owner.finish(owner("POST", f"projects/{project}/images", {"upload_ids": [upload]}))
        facts = owner("GET", f"images/{job['image_ids'][0]}")["facts"]
        assert (facts["columns"], facts["rows"], facts["size"]) == (672, 560, len(content))
        assert facts["area_m2"] == pytest.approx(672 * 560 / 4, rel=0.01)

    @pytest.mark.parametrize("name", ["../up.tif", "a/b.tif", "a\\b.tif", ".hidden.tif", "a\nb.tif", "x" * 300, " "])
    def test_a_name_cannot_leave_its_folder(self, owner, town, name):
        assert "Rename" in owner.refused("POST", f"projects/{town.id}/uploads", {"name": name, "size": 1})

    def test_more_than_the_disk_holds_is_refused_at_once(self, owner, town):
        assert "has room for" in owner.refused("POST", f"projects/{town.id}/uploads", {"name": "a.tif", "size": 2**49})

    def test_a_vrt_under_a_tifs_name_is_refused(self, owner, town, scenes, served, tmp_path):
        (tmp_path / "trick.tif").write_text(
            '<VRTDataset rasterXSize="672" rasterYSize="560"><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
            f"<SourceFilename>{scenes.unseen.image}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
        )
        body = {"upload_ids": [owner.upload(town.id, tmp_path / "trick.tif")], "resolution_m": 0.5}
        message = owner.refused("POST", f"projects/{town.id}/images", body)
        assert message.startswith("trick.tif ")
        assert str(served.workspace) not in message

    def test_a_missing_resolution_is_asked_for_without_a_second_upload(self, owner, scenes, tmp_path):
        project = owner.new_project()
        photo = write_image(tmp_path / "photo.png", paint(scenes.unseen.truth, (100, 100)), crs=None)
        body = {"upload_ids": [owner.upload(project, photo)]}
        answer = owner.send("POST", f"projects/{project}/images", body)
        assert "--" not in answer.json["detail"]["resolution_m"]
        job = owner.finish(owner("POST", f"projects/{project}/images", body | {"resolution_m": 0.2}))
        assert owner("GET", f"images/{job['image_ids'][0]}")["facts"]["area_m2"] == pytest.approx(400)

    def test_one_resolution_is_not_given_to_images_that_plainly_differ(self, owner, tmp_path):
        project, uploads = owner.new_project(), []
        for name, scale in (("near", 0.1), ("far", 2000)):
            (tmp_path / f"{name}.pgw").write_text(f"{scale}\n0\n0\n{-scale}\n0\n0\n")
            photo = write_image(tmp_path / f"{name}.png", np.ones((9, 9), np.uint8), crs=None)
            uploads += [owner.upload(project, path) for path in (photo, tmp_path / f"{name}.pgw")]
        body = {"upload_ids": uploads, "resolution_m": 0.1}
        assert "near.png, far.png have no CRS" in owner.refused("POST", f"projects/{project}/images", body)

    def test_a_truncated_image_fails_alone(self, owner, scenes, tmp_path):
        project = owner.new_project()
        (tmp_path / "cut.tif").write_bytes(scenes.unseen.image.read_bytes()[:300_000])
        uploads = [owner.upload(project, path) for path in (tmp_path / "cut.tif", scenes.taught.image)]
        owner.finish(owner("POST", f"projects/{project}/images", {"upload_ids": uploads}))
        cut, whole = owner("GET", f"projects/{project}/images")["items"]
        assert (cut["state"], whole["state"]) == ("failed", "ready")
        assert cut["error"].startswith("cut.tif is truncated")

    def test_two_images_cannot_share_a_stem(self, owner, town, scenes):
        body = {"upload_ids": [owner.upload(town.id, scenes.unseen.image, "UNSEEN.tiff")]}
        assert "cannot join unseen.tif" in owner.refused("POST", f"projects/{town.id}/images", body, 409)

    def test_only_allowed_folders_are_read_and_they_are_left_alone(self, owner, scenes, tmp_path):
        project, before = owner.new_project(), sorted(scenes.folder.iterdir())
        outside = write_image(tmp_path / "outside.tif", np.ones((9, 9), np.uint8))
        assert "may read" in owner.refused("POST", f"projects/{project}/images", {"locations": [str(outside)]})
        assert "may read" in owner.refused("GET", f"sources?location={tmp_path}")
        (root,) = owner("GET", "sources")["items"]
        owner.finish(owner("POST", f"projects/{project}/images", {"locations": [root["location"]]}))
        assert [each["name"] for each in owner("GET", f"projects/{project}/images")["items"]] == [
            "taught.tif",
            "unseen.tif",
        ]
        owner("DELETE", f"projects/{project}")
        assert sorted(scenes.folder.iterdir()) == before

    def test_deleting_removes_the_files(self, owner, town, scenes, served):
        before, project = files_in(served), owner.new_project()
        image = owner.add_image(project, scenes.taught.image)
        owner.add_labels(project, scenes.taught.labels)
        owner("DELETE", f"images/{image}")
        assert files_in(served) == before
        assert (
            owner("GET", f"projects/{project}")["labels"] == owner("GET", f"projects/{project}/imports")["total"] == 0
        )
        owner.add_image(project, scenes.taught.image)
        running = owner("POST", "jobs", {"project_id": project, "kind": "study", "name": "sun-angle"})
        until(lambda: owner("GET", f"jobs/{running['id']}")["stage"]["running"])
        owner("DELETE", f"projects/{project}")
        owner.refused("GET", f"jobs/{running['id']}", status=404)
        until(lambda: not any(worker["is_busy"] for worker in owner("GET", "workers")["items"]))
        assert files_in(served) == before
        assert not list((served.workspace / "jobs").glob(f"{running['id']}-*"))


class TestLabels:
    def test_exported_labels_are_those_imported_and_do_not_double(self, owner, town, scenes, tmp_path):
        assert town.batch["things"] == owner("GET", f"projects/{town.id}")["labels"] == len(scenes.taught.truth)
        (tmp_path / "all.zip").write_bytes(owner("GET", f"projects/{town.id}/labels"))
        with zipfile.ZipFile(tmp_path / "all.zip") as archive:
            layer = read_layer(archive.extract("taught.gpkg", tmp_path))
        assert iou(layer.outlines[:, None], scenes.taught.truth).max(axis=0).min() > 0.9999
        body = {"upload_ids": [owner.upload(town.id, tmp_path / "all.zip")]}
        assert "already has every label" in owner.refused("POST", f"projects/{town.id}/imports", body, 409)

    def test_tiles_hold_every_label_that_reaches_them(self, owner, town, scenes):
        features = owner("GET", f"images/{town.taught}/labels/0/1/1")["features"]
        shown = [
            shapely.geometry.shape(each["geometry"]) for each in features if each["properties"]["meaning"] == "yes"
        ]
        tile = shapely.box(256, 256, 512, 512)
        assert shapely.intersects(shown, tile).sum() == shapely.intersects(scenes.taught.truth, tile).sum() > 10

    def test_imports_add_up_or_replace_and_go_again(self, owner, scenes, command, tmp_path):
        project, truth = owner.new_project("Labels é"), scenes.taught.truth
        image = owner.add_image(project, scenes.taught.image)

        def count():
            return owner("GET", f"images/{image}")["labels"]

        assert "Import some first" in owner.refused("POST", "jobs", {"project_id": project, "kind": "train"}, 409)
        area = owner.upload(project, write_shapes(tmp_path / "area.gpkg", [shapely.box(0, 0, 672, 112)]))
        owner.add_labels(project, write_shapes(tmp_path / "a.gpkg", truth[:10]), area_upload_id=area)
        assert owner("GET", f"images/{image}")["labelled_m2"] == pytest.approx(672 * 112 / 4, rel=0.01)
        done = command("labels", "import", "LABELS É", write_shapes(tmp_path / "b.gpkg", truth[5:30]))
        assert ("Imported 20 polygons" in done.stdout, "5 were there" in done.stdout, count()) == (True, True, 30)
        assert command("labels", "export", project, "--out", tmp_path / "out").returncode == 0
        assert list(read_layer(tmp_path / "out/taught.gpkg").meaning).count("yes") == 30
        last = owner.add_labels(project, write_shapes(tmp_path / "c.gpkg", truth[:3]), replace=True)
        assert (count(), owner("GET", f"projects/{project}/imports")["total"]) == (3, 1)
        owner("DELETE", f"imports/{last['id']}")
        assert count() == 0


class TestJobs:
    def test_a_job_is_watched_cancelled_and_retried_while_small_ones_pass_it(self, owner, town, scenes, tmp_path):
        large = write_image(
            tmp_path / "large.tif", np.tile(paint(scenes.unseen.truth, (560, 672)), (8, 7, 1)), tiled=True
        )
        image = owner.add_image(town.id, large)
        blocker = owner("POST", "jobs", {"project_id": town.id, "kind": "study", "name": "sun-angle", "seed": 1})
        job = owner("POST", "jobs", request := {"project_id": town.id, "kind": "detect", "image_ids": [image]})
        exported(owner, town, tmp_path)
        assert owner("GET", f"jobs/{blocker['id']}")["state"] == "running"
        assert owner("GET", "queues")["queues"][0]["jobs"] == 2
        assert "working on" in owner.refused("DELETE", f"images/{image}", status=409)
        assert "still running" in owner.refused("DELETE", f"jobs/{blocker['id']}", status=409)
        owner("POST", f"jobs/{blocker['id']}/cancel")

        def first_tile():
            return next((tile for tile in owner("GET", f"{result}/tiles")["tiles"] if tile["state"] == "done"), None)

        for _ in range(3):  # if this process stalls, the job may end before it is cancelled
            result = f"jobs/{job['id']}/images/{image}"
            done = until(lambda: first_tile() or owner("GET", f"jobs/{job['id']}")["state"] != "running")  # noqa: B023
            if owner.send("POST", f"jobs/{job['id']}/cancel").json.get("state") == "cancelled":
                break
            owner.finish(job)
            job = owner("POST", "jobs", request)
        assert owner("GET", f"jobs/{job['id']}")["state"] == "cancelled"
        found = [
            shapely.geometry.shape(f["geometry"]) for f in owner("GET", f"{result}/tiles/{done['unit']}")["features"]
        ]
        assert len(found) > 100
        assert shapely.intersects(found, shapely.box(*done["box"])).all()
        owner.refused("GET", result, status=409)
        owner.finish(owner("POST", f"jobs/{job['id']}/retry"))
        assert owner("GET", result)["count"] == 56 * len(scenes.unseen.truth)
        owner("DELETE", f"images/{image}")

    def test_a_failure_names_its_cause_and_a_retry_finishes(self, owner, town, scenes, served):
        source = write_image(scenes.folder / "moved.tif", paint(scenes.unseen.truth, (560, 672)))
        image = owner.finish(owner("POST", f"projects/{town.id}/images", {"locations": [str(source)]}))["image_ids"][0]
        with workers_paused(served):
            job = owner("POST", "jobs", {"project_id": town.id, "kind": "detect", "image_ids": [image]})
            source.rename(source.with_suffix(".away"))
        failed = owner.finish(job, "failed")
        source.with_suffix(".away").rename(source)
        assert "moved.tif" in failed["failures"][0]["unit"]
        assert "No such file" in failed["failures"][0]["cause"]
        owner.finish(owner("POST", f"jobs/{job['id']}/retry"))
        owner("DELETE", f"images/{image}")
        source.unlink()

    def test_the_command_lines_jobs_show_too(self, owner, town, scenes, command, tmp_path):
        (tmp_path / "model").write_bytes(owner("GET", f"models/{town.model}/file"))
        done = command("detect", scenes.unseen.image, "--model", tmp_path / "model", "--out", tmp_path / "maps")
        assert done.returncode == 0, done.stderr
        job = owner("GET", "jobs?kind=command")["items"][0]
        assert (job["title"], job["state"], job["project_id"]) == ("Detect in unseen.tif", "delivered", None)

    def test_lists_come_in_pages(self, owner, town):
        every = owner("GET", "jobs?per_page=500")
        assert owner("GET", "jobs?per_page=2&page=2")["items"] == every["items"][2:4]
        assert every["total"] == len(every["items"]) >= 4
        assert "per_page" in owner.refused("GET", "jobs?per_page=501")

    @pytest.mark.parametrize(
        ("options", "field"),
        [({"steps": 0}, "steps"), ({"depth": 99}, "depth"), ({"operators": "nope"}, "operators"), ({"x": 1}, "x")],
    )
    def test_a_bad_option_is_named_and_leaves_nothing_behind(self, owner, town, served, options, field):
        before = files_in(served)
        answer = owner.send("POST", "jobs", {"project_id": town.id, "kind": "train"} | options)
        assert answer.status == 400
        assert field in answer.json["detail"] or options[field] in answer.json["message"]
        assert files_in(served) == before


class TestText:
    def test_names_stay_text_in_headers_and_spreadsheets(self, owner, town, scenes, tmp_path):
        image = owner.add_image(town.id, scenes.unseen.image, f"{HOSTILE}.tif")
        owner("PATCH", f"projects/{town.id}", {"name": HOSTILE})
        disposition = owner.send("GET", f"models/{town.model}/file").headers["Content-Disposition"]
        assert re.fullmatch(r'attachment; filename="[^"<>]*"; filename\*=UTF-8\'\'[^" <>;]*', disposition)
        detection = owner.run(town.id, "detect", image_ids=[image])
        job = owner.run(town.id, "export", job_id=detection["id"], format="csv")
        text = owner("GET", f"jobs/{job['id']}/files/{quote(job['files'][0]['name'])}").decode("utf-8-sig")
        assert {row["image"] for row in csv.DictReader(io.StringIO(text))} == {f"'{HOSTILE}.tif"}
        owner("DELETE", f"images/{image}")

    def test_a_refused_login_keeps_the_name_as_text(self, served):
        answer = Client(served.url).submit("/login", name=HOSTILE, password="wrong")
        assert answer.status == 401
        assert 'value="=1+1 &lt;img src=x onerror=&#34;alert(1)&#34;&gt; é"' in answer.text

    @pytest.mark.parametrize(
        "body", [b"{", b"[]", b'{"name": "\\ud800", "target": "roofs"}', b'{"name": NaN}', b"\xff"]
    )
    def test_broken_json_is_a_bad_request(self, owner, body):
        assert owner.send("POST", "projects", body, **{"Content-Type": "application/json"}).status == 400


class TestAccess:
    @pytest.fixture(scope="class")
    @staticmethod
    def routes(owner, town, scenes, served):
        """Every operation of the API, on the things of the town."""
        with open_workspace(Settings(workspace=served.workspace).site()) as workspace, workspace.write() as record:
            record.add(asked := Question(project_id=town.id, image_id=town.unseen, wkb=shapely.box(0, 0, 9, 9).wkb))
        example = owner("POST", f"projects/{town.id}/examples", {"question_id": asked.id, "meaning": "no"})["id"]
        ids = (
            {
                "project_id": town.id,
                "image_id": town.unseen,
                "job_id": town.detection,
                "model_id": town.model,
                "import_id": town.batch["id"],
                "upload_id": owner.upload(town.id, scenes.taught.labels),
                "user_id": owner("GET", "me")["id"],
                "example_id": example,
                "token_id": owner("POST", "tokens", {"name": "walk"})["id"],
            }
            | dict.fromkeys(("level", "x", "y", "unit", "left", "top"), 0)
            | {"right": 9, "bottom": 9}
            | {"number": 1, "name": "scores.json"}
        )
        return {
            f"{method.upper()} {path.removeprefix('/api/v1')}": (method.upper(), path.format(**ids))
            for path, methods in owner("GET", "openapi.json")["paths"].items()
            for method in methods
        }

    @staticmethod
    def walk(client, routes, town):
        """A body that only `POST /jobs` accepts, so that a route that lets the client in says 400 and does nothing."""
        body = {"project_id": town.id, "kind": "detect"}
        return {name: client.send(*route, None if route[0] == "GET" else body) for name, route in routes.items()}

    def test_the_description_is_valid_and_leaves_no_route_out(self, owner, routes):
        openapi_spec_validator.validate(owner("GET", "openapi.json"))
        rules = {(m, r.rule) for r in bare_app().url_map.iter_rules() for m in r.methods - {"HEAD", "OPTIONS"}}
        described = {re.sub("<(int:)?(.+?)>", r"{\2}", f"{m} {rule}").replace("/api/v1", "") for m, rule in rules}
        assert described - set(routes) == {
            *("GET /openapi.json", "GET /healthz", "GET /static/{path:filename}"),
            *("GET /login", "POST /login", "POST /logout", "GET /join/{secret}", "POST /join/{secret}"),
            *("GET /", "GET /{any(projects, jobs, workers, people, account):section}"),
            "GET /{any(projects, jobs):section}/{path:rest}",
        }

    @pytest.mark.parametrize("token", [None, "ovf_wrong"])
    def test_a_stranger_is_refused_everything(self, served, routes, town, token):
        stranger = Client(served.url, token)
        assert {answer.status for answer in self.walk(stranger, routes, town).values()} == {401}
        for page in ("/", "/projects/1/map", "/jobs", "/workers", "/people", "/account"):
            assert stranger.send("GET", page).headers["Location"].startswith("/login")
        assert stranger.send("GET", "/join/ovf_wrong").status == 404
        assert stranger("GET", "/healthz") == {"status": "ok"}

    def test_a_labeler_may_only_look_and_label_in_their_projects(self, owner, routes, town):
        labeler = owner.invite("lab", "labeler")
        own = {
            "GET /me",
            "PUT /me/password",
            "GET /tokens",
            "POST /tokens",
            "GET /projects",
            "GET /jobs",
            "GET /formats",
        }

        def let_in():
            return {
                name for name, answer in self.walk(labeler, routes, town).items() if answer.status not in (403, 404)
            }

        assert let_in() == own
        assert labeler("GET", "jobs")["total"] == labeler("GET", "projects")["total"] == 0
        owner("PUT", f"projects/{town.id}/members/{labeler('GET', 'me')['id']}")
        maps = {name for name in routes if re.match(r"GET /(jobs/{job_id}/)?images/", name)}
        looking = {f"GET /projects/{{project_id}}{part}" for part in ("", "/images", "/labeling", "/examples")}
        labeling = {"POST /projects/{project_id}/questions", "POST /projects/{project_id}/edits"}
        assert let_in() == own | maps | looking | labeling | {"POST /images/{image_id}/inspections"}
        assert {job["kind"] for job in labeler("GET", "jobs")["items"]} == {"detect"}

    def test_an_operator_of_another_project_is_refused_all_of_this_one(self, owner, routes, town, scenes):
        other = owner.invite("other", "operator")
        project = other.new_project("Elsewhere")
        answers = self.walk(other, routes, town)
        for name, answer in answers.items():
            if name == "POST /users/{user_id}/link":
                assert answer.status == 403
            elif name == "PATCH /users/{user_id}":
                other.refused(*routes[name], {"disabled": True}, 403)
            elif "{" in name or name == "POST /jobs":
                assert answer.status == 404, name
        assert [each["id"] for each in answers["GET /projects"].json["items"]] == [project]
        assert {job["project_id"] for job in answers["GET /jobs"].json["items"]} <= {None}
        assert other("GET", f"jobs?project_id={town.id}")["total"] == 0

        # Nor through the ids in a body, or by pairing them with their own.
        image, upload = other.add_image(project, scenes.taught.image), owner.upload(town.id, scenes.taught.labels)
        for request in (
            {"kind": "detect", "image_ids": [town.unseen]},
            {"kind": "detect", "model_id": town.model},
            {"kind": "export", "job_id": town.detection},
        ):
            other.refused("POST", "jobs", {"project_id": project} | request, 404)
        for path, body in (("images", {"upload_ids": [upload]}), ("imports", {"upload_ids": [upload]})):
            other.refused("POST", f"projects/{project}/{path}", body, 404)
        other.refused("POST", f"projects/{project}/models", {"upload_id": upload}, 404)
        other.refused("GET", f"jobs/{town.detection}/images/{image}", status=404)

    def test_a_cookie_counts_only_with_its_csrf_token(self, owner, routes, town):
        forger = Client(owner.url)
        for cookie in owner.cookies.cookiejar:
            forger.cookies.cookiejar.set_cookie(cookie)
        changing = {name: route for name, route in routes.items() if route[0] != "GET"} | {"out": ("POST", "/logout")}
        assert all("CSRF" in answer.text for answer in self.walk(forger, changing, town).values())
        assert forger("GET", "me")["name"] == "owner"
        assert Client(owner.url).send("POST", "/login", f"name=owner&password={PASSWORD}".encode()).status == 400

    def test_pages_carry_a_policy_and_cookies_are_guarded(self, served):
        headers = Client(served.url).send("GET", "/login").headers
        assert headers["Content-Security-Policy"].startswith("default-src 'self';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert re.search("HttpOnly.*SameSite=Lax", headers["Set-Cookie"])
        assert served.url.startswith("http://127.0.0.1:")


class TestAccounts:
    def test_a_link_works_once(self, owner, served):
        assert Client(served.url).send("GET", served.link.removeprefix(served.url)).status == 404
        link = owner("POST", "users", {"name": "once", "role": "labeler"})["link"]
        path, newcomer = link.removeprefix(served.url), Client(served.url)
        assert "10 to" in newcomer.submit(path, password="short", again="short").text
        assert "differ" in newcomer.submit(path, password=PASSWORD, again="other").text
        assert newcomer.join(link)("GET", "me")["name"] == "once"
        assert newcomer.send("GET", path).status == 404
        assert "already" in owner.refused("POST", "users", {"name": " ONCE ", "role": "labeler"})

    def test_a_link_is_void_once_the_account_opens_more_than_its_issuer_may(self, owner, town):
        issuer, person = owner.invite("issuer", "operator"), owner.invite("person", "labeler")("GET", "me")["id"]
        path = issuer("POST", f"users/{person}/link")["link"].removeprefix(owner.url)
        assert Client(owner.url).send("GET", path).status == 200
        owner("PUT", f"projects/{town.id}/members/{person}")
        assert Client(owner.url).send("GET", path).status == 404

    def test_no_secret_is_stored(self, owner, served):
        secret = owner("POST", "tokens", {"name": "script"})["secret"]
        stored = (served.workspace / "overflight.sqlite").read_bytes()
        assert (secret.encode() in stored, PASSWORD.encode() in stored, b"$argon2id$" in stored) == (False, False, True)

    def test_a_token_works_until_it_is_revoked(self, owner):
        token = owner("POST", "tokens", {"name": "script"})
        script = Client(owner.url, token["secret"])
        assert script.new_project() > 0
        assert owner("GET", "tokens")["items"][0]["used_at"]
        owner("DELETE", f"tokens/{token['id']}")
        script.refused("GET", "me", status=401)

    def test_logging_out_a_new_password_and_disabling_each_end_logins(self, owner):
        def logged_in(password=PASSWORD):
            client = Client(owner.url)
            assert client.submit("/login", name="Leaver", password=password).status == 303
            return client

        first, second, thief = owner.invite("leaver", "labeler"), logged_in(), Client(owner.url)
        for cookie in second.cookies.cookiejar:
            thief.cookies.cookiejar.set_cookie(cookie)
        second.send("POST", "/logout")
        thief.refused("GET", "me", status=401)
        third = logged_in()
        first.refused("PUT", "me/password", {"current": "wrong", "new": "another long phrase"})
        first("PUT", "me/password", {"current": PASSWORD, "new": "another long phrase"})
        third.refused("GET", "me", status=401)
        script = Client(owner.url, first("POST", "tokens", {"name": "x"})["secret"])
        owner("PATCH", f"users/{first('GET', 'me')['id']}", {"disabled": True})
        assert [each.send("GET", "me").status for each in (first, script)] == [401, 401]
        assert Client(owner.url).submit("/login", name="leaver", password="another long phrase").status == 401

    def test_guessing_is_stopped_even_when_the_next_guess_is_right(self, owner):
        owner.invite("guessed", "labeler")
        guesser = Client(owner.url)
        answers = [guesser.submit("/login", name="guessed", password=each) for each in [*"abcde", PASSWORD]]
        assert [answer.status for answer in answers] == [401] * 5 + [429]
        assert guesser.submit("/login", name="owner", password=PASSWORD).status == 303

    @pytest.mark.parametrize(
        ("wanted", "given"),
        [("/jobs?page=2", "/jobs?page=2"), ("//a.test", "/"), ("/\\a.test", "/"), ("/\t/a.test", "/")],
    )
    def test_a_login_leads_only_to_our_own_pages(self, owner, wanted, given):
        answer = Client(owner.url).submit("/login", name="owner", password=PASSWORD, next=wanted)
        assert answer.headers["Location"] == given

    def test_a_project_keeps_an_operator(self, owner, town):
        path = f"projects/{owner.new_project()}/members/{owner('GET', 'me')['id']}"
        assert "last operator" in owner.refused("DELETE", path, status=409)

    def test_accounts_from_the_command_line(self, served, town, command, monkeypatch):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\r\n"))
        assert command("users", "add", "cli", "--password-stdin").returncode == 0
        assert command("users", "join", "cli", town.id).returncode == 0
        script = Client(served.url, command("users", "token", "cli").stdout.strip())
        assert [project["id"] for project in script("GET", "projects")["items"]] == [town.id]
        assert Client(served.url).submit("/login", name="cli", password=PASSWORD).status == 303
        assert command("users", "disable", "cli").returncode == 0
        script.refused("GET", "me", status=401)
        listed = {each["name"]: each for each in json.loads(command("users", "--json").stdout)}
        assert (listed["cli"]["role"], listed["cli"]["state"]) == ("labeler", "disabled")


def test_a_second_server_is_refused(served):
    done = run("serve", "--port", 0, env=os.environ | {"OVERFLIGHT_WORKSPACE": str(served.workspace)})
    assert (done.returncode, "already running" in done.stderr) == (2, True)


def test_the_example_in_the_docs_downloads_roofs(owner, scenes, tmp_path):
    example = re.search(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/api.md").read_text(), re.DOTALL)[1]
    (tmp_path / "ortho.tif").symlink_to(scenes.unseen.image)
    given = {"URL": owner.url, "TOKEN": owner("POST", "tokens", {"name": "docs"})["secret"], "no_proxy": "*"}
    done = run("-ec", example, command="bash", cwd=tmp_path, env=os.environ | given)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(read_layer(tmp_path / "roofs.gpkg").outlines) > 0.8 * len(scenes.unseen.truth)
