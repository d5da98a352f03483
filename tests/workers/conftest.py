import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from overflight.plans.plan import Job
from overflight_workers.record.schema import open_record
from overflight_workers.runner import run_job
from overflight_workers.settings import Settings

TOYS = Path(__file__).with_name("toys")
PATIENCE_S = 90


def wait_until(condition):
    give_up = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.03)
    return result


@pytest.fixture(name="wait_until")
def _wait_until():
    return wait_until


@pytest.fixture(autouse=True)
def _toy_plans(monkeypatch, tmp_path_factory):
    """Registers the toy plans as a plug-in would, here and in child processes."""
    plugins = tmp_path_factory.mktemp("plugins")
    info = plugins / "toys-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[overflight.plans]\nsquares = toy_plans:SQUARES\nhasty = toy_plans:HASTY\n")
    for folder in (plugins, TOYS):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


class Logged(NamedTuple):
    index: int
    pid: int
    checkpointed: int


class Desk:
    """The folder through which a test steers and watches the toy plan."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "attempts").touch()

    def job(self, n, plan="squares", small=False):
        return Job(plan, {"desk": str(self.folder), "n": n}, f"Sum [/{n}] squares", small)

    def cause(self, *faults):
        for fault in faults:
            (self.folder / fault).touch()

    def cure(self, *faults):
        for fault in faults:
            (self.folder / fault).unlink()

    def attempts(self, index=None):
        logged = [Logged(*map(int, line.split())) for line in (self.folder / "attempts").read_text().splitlines()]
        return [each for each in logged if index in (None, each.index)]

    def indices(self):
        return sorted(each.index for each in self.attempts())

    def wait_for(self, index, times=1):
        return wait_until(lambda: self.attempts(index)[times - 1 :])[0]


@pytest.fixture
def new_desk(tmp_path_factory):
    return lambda: Desk(tmp_path_factory.mktemp("desk"))


@pytest.fixture
def desk(new_desk):
    return new_desk()


class Command:
    """The toy command line in a process group of its own, as a terminal would start it."""

    def __init__(self, folder, arguments):
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [sys.executable, TOYS / "toy_command.py", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=out, stderr=err, cwd=folder, start_new_session=True)

    @property
    def stderr(self):
        return self._err.read_text()

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def result(self):
        assert self.wait() == 0, self.stderr
        return json.loads(self._out.read_text())

    def group(self):
        """The live processes of the command's group, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process.pid)
        return found


@pytest.fixture
def start(tmp_path_factory):
    commands = []

    def start(*arguments):
        commands.append(Command(tmp_path_factory.mktemp("command"), arguments))
        return commands[-1]

    yield start
    for command in commands:
        if command.group():
            os.killpg(command.process.pid, signal.SIGKILL)
        command.wait()


class Listener:
    def __init__(self):
        self.statuses, self.notices = [], []

    def progress(self, status):
        self.statuses.append(status)

    def notice(self, text):
        self.notices.append(text)


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
def site():
    return Settings().site()


@pytest.fixture
def database(site):
    with open_record(site.database_url) as database:
        yield database


@pytest.fixture
def run(site, listener):
    """Runs a job from this process, and gives what its last unit returned."""

    def run(job, workers=1):
        with run_job(job, site, workers, listener) as results:
            return results.value("sum")

    return run
