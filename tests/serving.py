"""A real dashboard for tests, and a client of it that behaves as a browser or a script would."""

import json
import os
import re
import sqlite3
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from material import COMMAND

PASSWORD = "a long enough phrase"
PATIENCE_S = 600


@dataclass
class Served:
    url: str
    link: str | None  # the one-time link, while there is no account
    workspace: Path
    process: subprocess.Popen


@contextmanager
def serve(workspace, *arguments, command="serve", **settings):
    """`settings` are `OVERFLIGHT_` variables, such as `sources=folder`. The log must hold no traceback."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OVERFLIGHT_")}
    environment |= {f"OVERFLIGHT_{name.upper()}": str(value) for name, value in settings.items()}
    workspace.mkdir(parents=True, exist_ok=True)
    out, log = workspace.with_name(f"{workspace.name}.out"), workspace.with_name(f"{workspace.name}.log")
    with out.open("w") as stdout, log.open("w") as stderr:
        process = subprocess.Popen(
            [COMMAND, command, "--port", "0", *map(str, arguments)],
            env=environment | {"OVERFLIGHT_WORKSPACE": str(workspace)},
            cwd=workspace.parent,
            stdout=stdout,
            stderr=stderr,
        )
    try:
        url = until(lambda: process.poll() is not None or re.search(r"is at (\S+)\. ", out.read_text()))
        assert process.poll() is None, log.read_text()
        link = re.search(r"\S+/join/\S+", out.read_text())
        yield Served(url[1], link and link[0], workspace, process)
    finally:
        process.terminate()
        process.wait(PATIENCE_S)
    assert "Traceback" not in log.read_text(), log.read_text()


def until(condition):
    """It asks less often the longer it waits, since asking takes CPU from what it waits for."""
    began = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - began
        assert waited_s < PATIENCE_S, "waited in vain"
        time.sleep(min(0.05 + waited_s / 8, 0.5))
    return result


@contextmanager
def workers_paused(served):
    """So that no job can end meanwhile. They are stopped at a moment when none of them holds a lock on the record."""
    workers = psutil.Process(served.process.pid).children()
    with closing(sqlite3.connect(served.workspace / "overflight.sqlite", PATIENCE_S)) as record:
        record.execute("BEGIN EXCLUSIVE")
        for worker in workers:
            worker.suspend()
        until(lambda: all(worker.status() == psutil.STATUS_STOPPED for worker in workers))
    try:
        yield
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.resume()


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments):
        return None


class Client:
    def __init__(self, url, token=None):
        self.url = url
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.cookies = urllib.request.HTTPCookieProcessor()
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self.cookies, _NoRedirects)

    def send(self, method, path, body=None, **headers):
        """A path that does not start with a slash is the API's."""
        if isinstance(body, dict):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | headers
        url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        try:
            response = self._opener.open(urllib.request.Request(url, body, self.headers | headers, method=method))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Answer(response.status, response.headers, response.read())

    def __call__(self, method, path, body=None):
        answer = self.send(method, path, body)
        assert answer.status < 300, (method, path, answer.status, answer.text)
        return answer.json if "json" in answer.headers.get("Content-Type", "") and answer.body else answer.body

    def refused(self, method, path, body=None, status=400):
        answer = self.send(method, path, body)
        assert answer.status == status, (answer.status, answer.text)
        return answer.json["message"]

    def submit(self, path, **fields):
        """Fill in the form at a path. If that logs in, later requests carry the shell's CSRF token."""
        token = re.search(r'name="csrf_token" value="([^"]+)"', self.send("GET", path).text)[1]
        answer = self.send("POST", path, urllib.parse.urlencode({"csrf_token": token} | fields).encode())
        if answer.status == 303:
            self.headers["X-CSRFToken"] = re.search(r'"csrf-token" content="([^"]+)"', self.send("GET", "/").text)[1]
        return answer

    def join(self, link, name=""):
        answer = self.submit(urllib.parse.urlsplit(link).path, name=name, password=PASSWORD, again=PASSWORD)
        assert answer.status == 303, answer.text
        return self

    def invite(self, name, role):
        return Client(self.url).join(self("POST", "users", {"name": name, "role": role})["link"])

    def upload(self, project, path, name=None):
        content = path.read_bytes()
        upload = self("POST", f"projects/{project}/uploads", {"name": name or path.name, "size": len(content)})
        for offset in range(0, len(content), upload["piece_bytes"]):
            piece = content[offset : offset + upload["piece_bytes"]]
            answer = self.send("PUT", f"uploads/{upload['id']}?offset={offset}", piece, **OCTETS)
            assert answer.status == 200, answer.text
        return upload["id"]

    def finish(self, job, state="delivered"):
        until(lambda: self("GET", f"jobs/{job['id']}")["state"] not in ("running", "computed"))
        job = self("GET", f"jobs/{job['id']}")
        assert job["state"] == state, (job["error"], job["failures"])
        return job

    def run(self, project, kind, **options):
        return self.finish(self("POST", "jobs", {"project_id": project, "kind": kind, **options}))

    def add_image(self, project, path, name=None, **options):
        job = self("POST", f"projects/{project}/images", {"upload_ids": [self.upload(project, path, name)], **options})
        return self.finish(job)["image_ids"][0]

    def add_labels(self, project, path, name=None, **options):
        return self(
            "POST", f"projects/{project}/imports", {"upload_ids": [self.upload(project, path, name)], **options}
        )

    def new_project(self, name="Town", target="roofs"):
        return self("POST", "projects", {"name": name, "target": target})["id"]


OCTETS = {"Content-Type": "application/octet-stream"}
