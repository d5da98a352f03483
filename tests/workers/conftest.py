import json
import os
import shutil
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
from overflight_workers.build import this_build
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


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    plugins = tmp_path_factory.mktemp("plugins")
    info = plugins / "toys-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[overflight.plans]\nsquares = toy_plans:SQUARES\nhasty = toy_plans:HASTY\n")
    return plugins


@pytest.fixture(autouse=True)
def _toy_plans(monkeypatch, plugins):
    """Registers the toy plans as a plug-in would, here and in child processes."""
    monkeypatch.setenv("OVERFLIGHT_BUILD", "tested")  # so that editing the source does not disturb a run
    this_build.cache_clear()
    for folder in (plugins, TOYS):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    yield
    this_build.cache_clear()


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

    def __init__(self, folder, arguments, variables):
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [sys.executable, TOYS / "toy_command.py", *map(str, arguments)]
            own = {"cwd": folder, "env": os.environ | variables, "start_new_session": True}
            self.process = subprocess.Popen(command, stdout=out, stderr=err, **own)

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

    def start(*arguments, **variables):
        commands.append(Command(tmp_path_factory.mktemp("command"), arguments, variables))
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


@pytest.fixture(scope="session")
def empty_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("record") / "overflight.sqlite"
    with open_record(f"sqlite:///{path}"):
        return path


@pytest.fixture(scope="session")
def lasting_postgres_url(postgres):
    return f"{postgres.new_database()}?connect_timeout={PATIENCE_S}"


@pytest.fixture
def on_postgres(monkeypatch, lasting_postgres_url):
    """Makes PostgreSQL the record. Emptying one database costs less than making another."""
    monkeypatch.setenv("OVERFLIGHT_DATABASE_URL", lasting_postgres_url)
    monkeypatch.setattr("overflight_workers.record.database.BRIEF_MS", 0)  # a test may stall at any point
    with open_record(lasting_postgres_url) as database, database.write() as connection:
        connection.exec_driver_sql(
            "DELETE FROM units; DELETE FROM stages; DELETE FROM specs; DELETE FROM jobs; DELETE FROM workers;"
            "ALTER SEQUENCE jobs_id_seq RESTART; UPDATE record SET done = 0, seconds = 0, failures = 0, losses = 0"
        )


@pytest.fixture(params=["sqlite", "postgresql"])
def on_either(request):
    if request.param == "postgresql":
        request.getfixturevalue("on_postgres")


@pytest.fixture
def site(empty_sqlite):
    settings = Settings()
    if not (settings.workspace / empty_sqlite.name).exists():
        shutil.copy(empty_sqlite, settings.workspace)  # which is quicker than migrating
    return settings.site()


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
