"""The labeling loop through the API. Most tests put their own questions in the record, to be spared a cold start."""

import json
import uuid
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from material import FEW_STEPS, iou, paint, read_layer, run, scatter, write_image, write_shapes
from overflight_workers.catalogue import questions
from overflight_workers.catalogue.tables import Labeling
from overflight_workers.catalogue.workspace import open_workspace
from overflight_workers.settings import Settings
from serving import Client, serve, until, workers_paused

BOXES = [shapely.box(20 + 30 * col, 20 + 30 * row, 40 + 30 * col, 40 + 30 * row) for row, col in np.ndindex(10, 20)]


def rings(shape):
    return [shapely.get_coordinates(shape).tolist()]


def send(client, project, kind, key=None, **fields):
    """The key, or the refusal."""
    edit = {"key": key or uuid.uuid4().hex, "kind": kind, **fields}
    (receipt,) = client("POST", f"projects/{project}/edits", {"edits": [edit]})["items"]
    return receipt["refusal"] or receipt["key"]


def take(client, project, count=1):
    return client("POST", f"projects/{project}/questions", {"count": count})["items"]


def outline(question):
    return shapely.Polygon(question["polygons"][0][0])


def stored(client, image):
    """The live labels, oldest first."""
    features = client("GET", f"images/{image}/labels/0/0/0")["features"]
    return [
        SimpleNamespace(
            id=each["id"], meaning=each["properties"]["meaning"], shape=shapely.geometry.shape(each["geometry"])
        )
        for each in sorted(features, key=lambda each: each["id"])
    ]


def meanings(client, image):
    return [label.meaning for label in stored(client, image)]


@pytest.fixture(scope="module")
def labelers(owner):
    return [owner.invite(name, "labeler") for name in ("first labeler", "second labeler")]


@pytest.fixture
def new_project(owner, labelers, scenes, served):
    def new(target="roofs", repeat_share=0.0):
        project = owner.new_project(target=target)
        image = owner.add_image(project, scenes.unseen.image)
        for labeler in labelers:
            owner("PUT", f"projects/{project}/members/{labeler('GET', 'me')['id']}")
        with open_workspace(Settings(workspace=served.workspace).site()) as workspace, workspace.write() as record:
            record.add(Labeling(project_id=project, is_on=True, repeat_share=repeat_share, error="held for a test"))
            audited = [(image, box.wkb, 1.0) for box in BOXES[-20:]]
            questions.refill(record, project, [*audited, *((image, box.wkb, None) for box in BOXES[:-20])], [])
        return project, image

    return new


class TestAnswers:
    def test_labelers_get_different_questions_and_keep_theirs(self, new_project, labelers):
        project, _ = new_project()
        first, second = (take(labeler, project, 30) for labeler in labelers)
        assert len({outline(each) for each in first + second}) == 60
        assert take(labelers[0], project, 30) == first
        assert sum(outline(each) in BOXES[-20:] for each in first + second) == 6
        assert labelers[0]("GET", first[0]["picture"]).startswith(b"\xff\xd8")
        assert "no question" in send(labelers[1], project, "answer", question_id=first[0]["id"], meaning="yes")

    def test_an_answer_counts_once_however_often_it_is_sent(self, owner, new_project, labelers):
        (project, image), labeler = new_project(), labelers[0]
        (question,) = take(labeler, project)
        for _ in range(2):
            assert send(labeler, project, "answer", "same-key", question_id=question["id"], meaning="yes") == "same-key"
        assert (meanings(owner, image), owner("GET", f"images/{image}")["labels"]) == (["yes"], 1)
        key = send(labeler, project, "answer", question_id=question["id"], meaning="no")
        assert (meanings(owner, image), owner("GET", f"images/{image}")["labels"]) == (["no"], 0)
        assert "never saved" in send(labelers[1], project, "undo", undone_key=key)
        send(labeler, project, "undo", undone_key=key)
        send(labeler, project, "answer", "same-key", question_id=question["id"], meaning="yes")
        assert (meanings(owner, image), take(labeler, project)) == ([], [question])

    def test_a_refused_edit_changes_nothing_and_does_not_hold_up_the_next(self, owner, new_project, town):
        project, image = new_project()
        send(owner, project, "draw", image_id=image, rings=rings(BOXES[0]))
        thing = {"label_id": stored(owner, image)[0].id}
        edits = [
            {"kind": "split", "image_id": image, "thing": thing, "line": [(0, 0), (5, 5)]},
            {"kind": "draw", "image_id": town.unseen, "rings": rings(BOXES[1])},
            {"kind": "draw", "image_id": image, "rings": [[(-9, -9), (-5, -9), (-5, -5)]], "replaces": thing},
            {"kind": "draw", "image_id": image, "rings": [[(1, 1), (1, 1), (2, 2)]]},
            {"kind": "accept", "image_id": image, "things": [{"job_id": town.detection, "object_id": 0}]},
            {"kind": "draw", "image_id": image, "rings": rings(BOXES[2])},
        ]
        body = {"edits": [edit | {"key": uuid.uuid4().hex} for edit in edits]}
        receipts = owner("POST", f"projects/{project}/edits", body)["items"]
        assert [receipt["refusal"] is None for receipt in receipts] == [False] * 5 + [True]
        assert shapely.equals([label.shape for label in stored(owner, image)], [BOXES[0], BOXES[2]]).all()
        assert owner("GET", f"projects/{project}/edits")["total"] == 2

    def test_repeats_give_agreement_disputes_and_rulings(self, owner, new_project, labelers):
        project, image = new_project(repeat_share=0.5)
        said = {}
        for number, question in enumerate(take(labelers[0], project, 6)):
            said[outline(question)] = "yes" if number < 4 else "no"
            send(labelers[0], project, "answer", question_id=question["id"], meaning=said[outline(question)], seconds=2)
        repeats = [question for question in take(labelers[1], project, 100) if outline(question) in said]
        assert len(repeats) == 6
        for question in repeats:
            meaning = "no" if outline(question) == BOXES[0] else said[outline(question)]
            send(labelers[1], project, "answer", question_id=question["id"], meaning=meaning)

        (pair,) = owner("GET", f"projects/{project}/agreement")["items"]
        assert pair["matrix"] == [[3, 0, 1, 0], [0] * 4, [0, 0, 2, 0], [0] * 4]
        assert pair["kappa"] == pytest.approx((5 / 6 - 1 / 2) / (1 - 1 / 2))
        assert [each["seconds_each"] for each in owner("GET", f"projects/{project}/labelers")["items"]] == [2, None]
        assert sorted(meanings(owner, image)) == ["no"] * 2 + ["yes"] * 4

        (dispute,) = owner("GET", f"projects/{project}/disputes")["items"]
        assert [each["meaning"] for each in dispute["opinions"]] == ["yes", "no"]
        assert "no question" in send(labelers[0], project, "ruling", question_id=dispute["id"], meaning="yes")
        send(owner, project, "ruling", question_id=dispute["id"], meaning="rough")
        assert owner("GET", f"projects/{project}/disputes")["total"] == 0
        assert sorted(meanings(owner, image)) == ["no"] * 2 + ["rough"] + ["yes"] * 3

        # The second labeler's answers take the place of the first's, and the history keeps both.
        first = labelers[0]("GET", "me")["id"]
        assert owner("POST", f"projects/{project}/labelers/{first}/take-back")["edits"] == 6
        assert sorted(meanings(owner, image)) == ["no"] * 2 + ["rough"] + ["yes"] * 3
        history = owner("GET", f"projects/{project}/edits?user_id={first}")["items"]
        assert {(edit["by"], edit["undone_by"]) for edit in history} == {("first labeler", "owner")}


class TestTheMap:
    def test_a_split_and_a_merge_come_undone_in_turn(self, owner, new_project):
        project, image = new_project()

        def areas():
            return [label.shape.area for label in stored(owner, image)]

        send(owner, project, "draw", image_id=image, rings=rings(BOXES[0]))
        thing = {"label_id": stored(owner, image)[0].id}
        split = send(owner, project, "split", image_id=image, thing=thing, line=[(25, 0), (25, 50)])
        assert sorted(areas()) == [100, 300]
        assert "meanwhile" in send(owner, project, "erase", image_id=image, things=[thing])
        merge = send(
            owner, project, "merge", image_id=image, things=[{"label_id": each.id} for each in stored(owner, image)]
        )
        assert areas() == [400]
        send(owner, project, "undo", undone_key=merge)
        assert sorted(areas()) == [100, 300]
        send(owner, project, "undo", undone_key=split)
        assert ([each.id for each in stored(owner, image)], owner("GET", f"images/{image}")["labels"]) == (
            [*thing.values()],
            1,
        )

    def test_taking_back_a_mend_that_was_mended_again_brings_no_double(self, owner, new_project, labelers):
        project, image = new_project()
        send(owner, project, "draw", image_id=image, rings=rings(BOXES[0]))
        for labeler, by in zip(labelers, (1, 2), strict=True):
            old = {"label_id": stored(owner, image)[0].id}
            send(labeler, project, "draw", image_id=image, rings=rings(BOXES[0].buffer(by, join_style=2)), replaces=old)
        for labeler, area in zip(labelers, (24**2, 20**2), strict=True):
            owner("POST", f"projects/{project}/labelers/{labeler('GET', 'me')['id']}/take-back")
            assert [label.shape.area for label in stored(owner, image)] == [area]

    def test_the_later_stroke_of_the_brush_wins(self, owner, new_project):
        project, image = new_project("cover")
        send(owner, project, "paint", image_id=image, line=[(30, 50), (200, 50)], radius_px=10, meaning="yes")
        send(owner, project, "paint", image_id=image, line=[(100, 50)], radius_px=20, meaning="no")
        labels = stored(owner, image)
        said = [[each.meaning for each in labels if each.shape.contains(shapely.Point(x, 50))] for x in (40, 100, 190)]
        assert said == [["yes"], ["no"], ["yes"]]
        assert len(owner("GET", f"images/{image}/outline?label_id={labels[0].id}")["polygons"]) == 2

    def test_taking_back_one_labeler_brings_back_what_they_covered_or_erased(self, owner, new_project, labelers):
        (project, image), (careless, careful) = new_project("cover"), labelers
        send(owner, project, "draw", image_id=image, rings=rings(shapely.box(0, 0, 200, 200)))
        send(careless, project, "paint", image_id=image, line=[(100, 100)], radius_px=20, meaning="no")
        send(careful, project, "paint", image_id=image, line=[(100, 100)], radius_px=5, meaning="yes")
        owner("POST", f"projects/{project}/labelers/{careless('GET', 'me')['id']}/take-back")
        assert (meanings(owner, image), stored(owner, image)[0].shape.area) == (["yes", "yes"], 200**2)

        project, image = new_project()
        for box in BOXES[:2]:
            send(owner, project, "draw", image_id=image, rings=rings(box))
        send(
            careless, project, "erase", image_id=image, things=[{"label_id": each.id} for each in stored(owner, image)]
        )
        redrawn = rings(BOXES[0].buffer(1, join_style=2))
        send(careful, project, "draw", image_id=image, rings=redrawn, replaces={"label_id": stored(owner, image)[0].id})
        owner("POST", f"projects/{project}/labelers/{careless('GET', 'me')['id']}/take-back")
        assert [(each.meaning, each.shape.area) for each in stored(owner, image)] == [("yes", 20**2), ("yes", 22**2)]

    def test_imports_give_way_to_people_and_outlast_each_other(self, owner, new_project, tmp_path):
        project, image = new_project()

        def exported_things():
            (tmp_path / "all.zip").write_bytes(owner("GET", f"projects/{project}/labels"))
            with zipfile.ZipFile(tmp_path / "all.zip") as archive:
                layer = read_layer(archive.extract("unseen.gpkg", tmp_path))
            return sorted(shapely.bounds(layer.outlines[layer.meaning == "yes"])[:, 0].round().tolist())

        first = owner.add_labels(project, write_shapes(tmp_path / "a.gpkg", BOXES[:3]))
        send(owner, project, "erase", image_id=image, things=[{"label_id": stored(owner, image)[0].id}])
        send(owner, project, "draw", image_id=image, rings=rings(BOXES[1].buffer(2)), meaning="no")
        assert owner.add_labels(project, write_shapes(tmp_path / "b.gpkg", BOXES[:4]))["repeats"] == 3
        assert exported_things() == [80, 110]
        owner("DELETE", f"imports/{first['id']}")
        assert exported_things() == [80, 110]

    def test_corrections_outlive_a_detection_and_complete_ground_teaches(
        self, owner, new_project, town, scenes, tmp_path
    ):
        project, image = new_project()
        (tmp_path / "m").write_bytes(owner("GET", f"models/{town.model}/file"))
        owner("POST", f"projects/{project}/models", {"upload_id": owner.upload(project, tmp_path / "m")})
        job = owner.run(project, "detect")["id"]
        old = [outline(owner("GET", f"images/{image}/outline?job_id={job}&object_id={number}")) for number in range(2)]
        mended, missed = old[1].buffer(-2, join_style=2), shapely.box(0, 0, 6, 6)
        send(owner, project, "erase", image_id=image, things=[{"job_id": job, "object_id": 0}])
        send(owner, project, "draw", image_id=image, rings=rings(mended), replaces={"job_id": job, "object_id": 1})
        send(owner, project, "draw", image_id=image, rings=rings(missed))

        export = owner.run(project, "export", job_id=owner.run(project, "detect")["id"])
        (tmp_path / "a.gpkg").write_bytes(owner("GET", f"jobs/{export['id']}/files/unseen.gpkg"))
        layer = read_layer(tmp_path / "a.gpkg")
        assert len(layer.outlines) == len(scenes.unseen.truth)
        assert iou(layer.outlines, old[0]).max() == 0
        assert (
            iou(layer.outlines[layer.source == "person"], np.array([mended, missed])[:, None]).max(axis=1).min() > 0.999
        )

        training = {"project_id": project, "kind": "train", "operators": "match_colours,threshold,components"}
        assert "complete" in owner.refused("POST", "jobs", training, 409)
        send(owner, project, "complete", image_id=image, rings=rings(shapely.box(0, 0, 672, 560)), job_id=job)
        assert owner("GET", f"images/{image}")["labels"] == len(scenes.unseen.truth)
        owner.add_labels(project, write_shapes(tmp_path / "more.gpkg", [shapely.box(660, 550, 670, 558)]))
        export = owner.run(project, "export", job_id=job)
        (tmp_path / "b.gpkg").write_bytes(owner("GET", f"jobs/{export['id']}/files/unseen.gpkg"))
        assert len(read_layer(tmp_path / "b.gpkg").outlines) == len(scenes.unseen.truth) + 1
        model = owner("GET", f"models/{owner.finish(owner('POST', 'jobs', training))['model_id']}")
        assert model["held_out"]["f1"] > 0.8

    def test_a_roof_is_traced_through_the_grouping_and_its_parts_are_labelled(self, owner, new_project, scenes):
        project, image = new_project()

        def inspect(shape):
            return owner("POST", f"images/{image}/inspections", {"rings": rings(shape)})

        found = inspect(scenes.unseen.truth[0])
        assert found["step"] == "found" != inspect(shapely.box(52, 52, 60, 60))["step"]
        part = {"level": "lines", "features": found["parts"][0]["features"], "is_roof": True}
        assert send(owner, project, "part", "part-key", image_id=image, part=part) == "part-key"


def test_answers_outlive_a_killed_server_and_its_jobs_go_on(tmp_path):
    small = write_image(tmp_path / "unseen.tif", paint(scatter((280, 336), 2), (280, 336)))
    with serve(tmp_path / "workspace", "--workers", 1) as served:
        first = Client(served.url).join(served.link, "owner")
        token = first("POST", "tokens", {"name": "test"})["secret"]
        project = first.new_project(target="cover")
        image = first.add_image(project, small)
        with workers_paused(served):
            first("PATCH", f"projects/{project}/labeling", {"is_on": True, "size_m": 10})
            round_id = until(lambda: first("GET", f"projects/{project}/labeling")["round"])["id"]
            first("POST", f"jobs/{round_id}/cancel")
            assert "cancelled" in until(lambda: first("GET", f"projects/{project}/labeling")["error"])
            first("POST", f"jobs/{round_id}/retry")
            assert first("GET", f"projects/{project}/labeling")["error"] is None
            send(first, project, "draw", image_id=image, rings=rings(BOXES[0]))
            served.process.kill()
    with serve(tmp_path / "workspace", "--workers", 1) as served:
        again = Client(served.url, token)
        assert (served.link, meanings(again, image)) == (None, ["yes"])
        again.finish({"id": round_id})
        asked = until(lambda: take(again, project, 20))
        assert max(outline(each).intersection(BOXES[0]).area / outline(each).area for each in asked) < 0.8
        (tmp_path / "labels.zip").write_bytes(again("GET", f"projects/{project}/labels"))
        assert zipfile.ZipFile(tmp_path / "labels.zip").namelist() == ["unseen.gpkg"]
        assert {job["kind"] for job in again("GET", "jobs")["items"]} == {"ingest", "round"}
        with workers_paused(served):
            again("POST", f"projects/{project}/labeling/retrain")
            while not (state := again("GET", f"projects/{project}/labeling"))["round"]:
                assert state["is_retraining"]


def test_a_simulated_labeler_gets_a_model_from_nothing(tmp_path, town, owner):
    for split, seed in (("train", 1), ("test", 2)):
        truth = scatter((336, 336), seed)
        write_image(tmp_path / f"set/{split}/images/a.tif", paint(truth, (336, 336), seed))
        write_shapes(tmp_path / f"set/{split}/labels/a.gpkg", truth)
    (tmp_path / "set/set.json").write_text('{"target": "roofs"}')
    (tmp_path / "full").write_bytes(owner("GET", f"models/{town.model}/file"))
    options = "--set", tmp_path / "set", "--model", tmp_path / "full", "--questions", 50, "--steps", FEW_STEPS
    done = run("study", "cold-start", "--out", tmp_path / "out", *options, "--workers", 1)
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    (point,) = summary["curves"]["active"]
    assert point["share_of_full_score"] == point["score"] / summary["full_score"] > 0.7
    assert summary["share_of_full_score"] is None
