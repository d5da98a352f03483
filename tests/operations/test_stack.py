"""The Compose file's own commands, settings and health checks, run as plain processes.

Host names become loopback, ports become free ones, and volumes become temporary folders. The tests run in order.
"""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import uuid
import zipfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import shapely
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from material import paint, scatter, write_image, write_shapes
from overflight_workers.catalogue import images, models, questions
from overflight_workers.catalogue.tables import Image, Label, Labeling, Project, User, Version
from overflight_workers.catalogue.workspace import open_workspace
from overflight_workers.operations.backup import back_up
from overflight_workers.operations.doctor import examine
from overflight_workers.operations.restore import restore
from overflight_workers.record.tables import metadata
from overflight_workers.settings import Settings
from services import Postgres, Redis, free_ports
from serving import PATIENCE_S, Client, until

SECRETS = {"POSTGRES_PASSWORD": "for-the-record", "REDIS_PASSWORD": "for-the-broker", "METRICS_TOKEN": "m" * 16}
SHAPE = 392, 448


class Stack:
    def __init__(self, compose, folder, exits):
        self.folder, self._exits, self.processes = folder, exits, {}
        self.ports = dict(zip(("8000", "5432", "6379"), map(str, free_ports(3)), strict=True))
        self.services = compose(**SECRETS)["services"]
        self.url = self.mapped("http://127.0.0.1:8000")

    def mapped(self, text):
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|^0\.0\.0\.0$", "127.0.0.1", text)
        if re.fullmatch("/(store|workspace|imagery)", text):
            return f"{self.folder}{text}"
        return re.sub(r"\b(8000|5432|6379)\b", lambda port: self.ports[port[0]], text)

    def environment(self, name):
        has_volume = any(mount["target"] == "/workspace" for mount in self.services[name].get("volumes", []))
        own = {
            key: self.mapped(value) for key, value in self.services[name]["environment"].items() if value is not None
        }
        workspace = self.folder / ("workspace" if has_volume else f"{name}-workspace")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return os.environ | {"PATH": path, "OVERFLIGHT_WORKSPACE": str(workspace)} | own

    def command(self, name):
        return list(map(self.mapped, self.services[name]["command"]))

    def execute(self, name, *command, **options):
        return subprocess.run(command, env=self.environment(name), capture_output=True, timeout=PATIENCE_S, **options)

    def is_healthy(self, name):
        kind, *command = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.execute(name, *map(self.mapped, command)).returncode == 0

    def start(self, name):
        with (self.folder / f"{name}.out").open("w") as out, (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(self.command(name), env=self.environment(name), stdout=out, stderr=log)
        self.processes[name] = self._exits.enter_context(process)
        self._exits.callback(process.terminate)

    def said(self, file):
        assert all(process.poll() is None for process in self.processes.values()), self.log("dashboard", "worker")
        return (self.folder / file).read_text()

    def log(self, *names):
        return "".join(path.read_text() for name in names for path in self.folder.glob(f"{name}.log"))

    def start_servers(self):
        """As their images would."""
        stack, given = self, self.services["postgres"]["environment"]
        user, name = given["POSTGRES_USER"], given["POSTGRES_DB"]

        class Record(Postgres):
            def _run(self, command, answers, **options):
                rules = f"host {name} {user} 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
                (self.folder / "data" / "pg_hba.conf").write_text(rules)
                super()._run([*command, *stack.command("postgres")[1:]], answers, **options)

        class Broker(Redis):
            def _run(self, command, answers):
                super()._run([*stack.command("redis"), "--bind", self.host], lambda: stack.is_healthy("redis"))

        reachable = self._exits.enter_context(tempfile.TemporaryDirectory(prefix="overflight-"))
        self.postgres = self._exits.enter_context(Record(reachable, port=int(self.ports["5432"])))
        self.redis = self._exits.enter_context(Broker(self.folder, port=int(self.ports["6379"])))
        with psycopg.connect(self.postgres.url(), autocommit=True) as connection:
            connection.execute(f"ALTER USER {user} PASSWORD '{given['POSTGRES_PASSWORD']}'")
            # A locale that sorts otherwise than SQLite does, as the image's own does.
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")

    def site(self):
        own = self.environment("dashboard")
        names = "workspace", "database_url", "store_url", "broker_url"
        return Settings(**{name: own[f"OVERFLIGHT_{name.upper()}"] for name in names}).site()

    def metrics(self):
        text = Client(self.url, SECRETS["METRICS_TOKEN"])("GET", "/metrics").decode()
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {
            " ".join([each.name.removeprefix("overflight_"), *each.labels.values()]): each.value for each in samples
        }

    def doctor(self):
        return {check.name: check for check in examine(self.site(), PATIENCE_S)}


@pytest.fixture(scope="module")
def stack(compose, tmp_path_factory):
    with ExitStack() as exits:
        stack = Stack(compose, tmp_path_factory.mktemp("stack"), exits)
        stack.start_servers()
        until(lambda: stack.is_healthy("postgres"))
        migration = stack.execute("migrate", *stack.command("migrate"))
        assert migration.returncode == 0, migration.stderr
        for name in ("dashboard", "worker"):
            stack.start(name)
        stack.link = until(lambda: re.search(r"\S+/join/\S+", stack.said("dashboard.out")))[0]
        yield stack


@pytest.fixture(scope="module")
def owner(stack):
    assert stack.link.startswith(f"{stack.url}/join/")
    return Client(stack.url).join(stack.link, "Zoë")


@pytest.fixture(scope="module")
def town(stack, owner):
    """One image from the mounted folder and one uploaded, with labels and a model."""
    truth, project = scatter(SHAPE, 1), owner.new_project("Tōkyō")
    mounted = write_image(stack.folder / "imagery" / "é.tif", paint(truth, SHAPE))
    upload = owner.upload(project, mounted, "z.tif")
    job = owner("POST", f"projects/{project}/images", {"locations": [str(mounted)], "upload_ids": [upload]})
    image = owner.finish(job)["image_ids"][0]
    owner.add_labels(project, write_shapes(stack.folder / "labels.gpkg", truth), image_ids=[image])
    training = owner.run(project, "train", operators="match_colours,threshold,components")
    return SimpleNamespace(id=project, image=image, truth=truth, model=training["model_id"])


def draw(image, box):
    return {"key": uuid.uuid4().hex, "kind": "draw", "image_id": image, "rings": [list(box.exterior.coords)]}


def test_a_training_from_the_api_makes_a_model_and_all_is_healthy(stack, owner, town):
    model = owner("GET", f"models/{town.model}")
    assert model["objects"] + model["held_out"]["hits"] == len(town.truth)
    until(lambda: stack.is_healthy("dashboard") and stack.is_healthy("worker"))


def test_the_doctor_finds_all_well_and_leaves_no_job(stack, owner, town):
    before = owner("GET", "jobs")["total"]
    checks = until(lambda: (checks := stack.doctor())["workers"].state == "ok" and checks)  # a stall may hide a worker
    assert {check.state for check in checks.values()} == {"ok"}, checks
    assert "ran a trial job" in checks["workers"].finding
    assert not any(secret in str(checks) for secret in SECRETS.values())
    assert owner("GET", "jobs")["total"] == before


def test_metrics_are_for_operators_and_hold_nothing_that_a_user_typed(stack, owner, town):
    assert (
        Client(stack.url).send("GET", "/metrics").status == Client(stack.url, "é").send("GET", "/metrics").status == 401
    )
    assert Client(stack.url, SECRETS["METRICS_TOKEN"]).send("GET", "projects").status == 401
    text = owner("GET", "/metrics").decode()
    assert not re.search("Zoë|Tōkyō|ovf_|z.tif", text)
    metrics = until(lambda: (metrics := stack.metrics()).get("workers idle") and metrics)
    assert metrics["jobs delivered"] == owner("GET", "jobs")["total"] > 0
    assert metrics["database_up"] == metrics["broker_up"] == metrics["workers idle"] == 1
    assert metrics["units_done_total"] > metrics["unit_failures_total"] == metrics["queue_depth main"] == 0
    assert metrics["http_request_duration_seconds_count projects.create_project 201"] == 1


def test_the_catalogue_takes_on_postgresql_what_it_takes_on_sqlite(stack, owner, town):
    assert [image["name"] for image in owner("GET", f"projects/{town.id}/images")["items"]] == ["z.tif", "é.tif"]
    assert Client(stack.url).submit("/login", name="Zo\0ë", password="x").status == 401
    assert owner.send("GET", "projects/999999999").status == 404
    assert owner("GET", f"projects/{town.id}/edits?page=1000000&per_page=500&user_id={2**31 - 1}")["items"] == []
    assert len(owner("GET", f"images/{town.image}/labels/1/0/0")["features"]) == len(town.truth) + 1

    with open_workspace(stack.site()) as workspace, workspace.write() as record:
        record.add(Labeling(project_id=town.id, is_on=True, error="no rounds\0in this test"))
        questions.refill(record, town.id, [(town.image, shape.wkb, None) for shape in town.truth[:3]], [])
    asked = owner("POST", f"projects/{town.id}/questions", {"count": 2})["items"]
    assert shapely.Polygon(asked[0]["polygons"][0][0]) == town.truth[0]
    answer = {"key": "an-answer", "kind": "answer", "question_id": asked[0]["id"], "meaning": "no", "seconds": 1.5}
    edits = [draw(town.image, shapely.box(-9, -9, -5, -5)), answer, answer]
    receipts = owner("POST", f"projects/{town.id}/edits", {"edits": edits})["items"]
    assert [receipt["refusal"] is None for receipt in receipts] == [False, True, True]
    (labeler,) = owner("GET", f"projects/{town.id}/labelers")["items"]
    assert (labeler["name"], labeler["answers"], labeler["changes"], labeler["seconds_each"]) == ("Zoë", 1, 0, 1.5)
    assert owner("PATCH", f"projects/{town.id}/labeling", {"instructions": "Sheds too"})["edits"] == 1


def test_the_api_takes_how_files_are_read_and_names_the_field_at_fault(stack, owner, town):
    added = {"locations": [str(write_image(stack.folder / "imagery" / "three.tif", paint([], (64, 64))))]}
    for route, body, field in (
        ("images", added | {"bands": "4,2,1"}, "bands"),
        ("images", added | {"nodata": "black"}, "nodata"),
        ("imports", {"upload_ids": [1], "crs": "mars"}, "crs"),
    ):
        answer = owner.send("POST", f"projects/{town.id}/{route}", body)
        assert (answer.status, list(answer.json["detail"])) == (400, [field])
    with zipfile.ZipFile(io.BytesIO(owner("GET", f"projects/{town.id}/labels?format=shp"))) as exported:
        assert {"z.shp", "z.dbf", "z.prj"} <= set(exported.namelist())


def contents(workspace):
    with workspace.database.read() as connection:
        tables = [table for table in metadata.sorted_tables if table.name not in ("workers", "record")]
        rows = {table.name: connection.execute(select(table).order_by(*table.primary_key)).all() for table in tables}
    folder = Path(workspace.site.store_folder, "projects")
    return rows, {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_of_the_running_site_moves_to_sqlite_and_back(stack, town, opened, tmp_path):
    backup = stack.execute("dashboard", "overflight", "backup", "-")
    assert backup.returncode == 0, backup.stderr
    laptop = opened("laptop")
    (tmp_path / "first.zip").write_bytes(backup.stdout)
    restore(laptop.site, tmp_path / "first.zip")
    with (tmp_path / "second.zip").open("wb") as file:
        back_up(laptop.site, file)
    server = opened("server", database_url=stack.postgres.new_database())
    restore(server.site, tmp_path / "second.zip")
    with open_workspace(stack.site()) as original:
        assert contents(original) == contents(laptop) == contents(server)

    project, image = server.get(Project, town.id), server.get(Image, town.image)
    assert models.as_set(server, project, server.get(Version, town.model)).about.target == "roofs"
    (raster,) = images.rasters_of(server, project, [image])
    assert (raster.shape, raster.file.path.is_relative_to(tmp_path / "server")) == (SHAPE, True)
    with server.write() as session:
        stored = session.scalars(select(Label.wkb).filter_by(meaning="yes").order_by(Label.id)).all()
        assert shapely.equals_exact(
            shapely.normalize(shapely.from_wkb(stored)), shapely.normalize(town.truth), 1e-6
        ).all()
        session.add(user := User(name="next", folded="next", role="labeler"))
    assert user.id == 2


def test_while_the_database_is_away_the_api_says_503_and_then_takes_the_same_edit(stack, owner, town):
    body, before = (
        {"edits": [draw(town.image, shapely.box(2, 2, 9, 9))]},
        owner("GET", f"images/{town.image}")["labels"],
    )
    stack.postgres.stop()
    for client, request in (
        (owner, ("POST", f"projects/{town.id}/edits", body)),
        (Client(stack.url, "x"), ("GET", "me")),
    ):
        answer = client.send(*request)
        assert (answer.status, "Retry-After" in answer.headers, "127.0.0.1" in answer.text) == (503, True, False)
    assert Client(stack.url).send("GET", "/healthz").json == {"status": "unavailable"}
    assert not stack.is_healthy("dashboard")
    assert stack.metrics()["database_up"] == 0

    stack.postgres.start()
    until(lambda: owner.send("POST", f"projects/{town.id}/edits", body).status != 503)
    assert owner("POST", f"projects/{town.id}/edits", body)["items"][0]["refusal"] is None
    assert owner("GET", f"images/{town.image}")["labels"] == before + 1


def test_both_stop_cleanly_on_sigterm_and_logged_only_json(stack, town):
    stack.processes["worker"].terminate()
    assert stack.processes["worker"].wait(PATIENCE_S) == 0
    until(lambda: stack.doctor()["workers"].finding == "No worker has joined.")
    stack.processes["dashboard"].terminate()
    assert stack.processes["dashboard"].wait(PATIENCE_S) == 0
    log = stack.log("dashboard", "worker")
    assert not any(secret in log for secret in SECRETS.values())
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in log.splitlines()), log
