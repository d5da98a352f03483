import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

from material import need
from overflight_dashboard.cli import app
from overflight_workers.catalogue import projects
from overflight_workers.catalogue.workspace import open_workspace
from overflight_workers.settings import Settings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def compose():
    """Runs `docker-compose config` with these variables and no others. It needs no engine."""
    need(program := shutil.which("docker-compose"), "docker-compose")

    def config(**variables):
        command = [program, "--file", ROOT / "docker-compose.yml", "--env-file", os.devnull, "config", "--format=json"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        return done.stderr if done.returncode else json.loads(done.stdout)

    return config


@pytest.fixture
def command():
    """Runs `overflight` in this process, which spares starting one."""
    return lambda *arguments, **options: CliRunner().invoke(
        app, [*map(str, arguments)], catch_exceptions=False, **options
    )


@pytest.fixture
def opened(tmp_path):
    """Opens a workspace in a folder of this name, until the test ends."""
    with ExitStack() as stack:
        yield lambda name="workspace", **settings: stack.enter_context(
            open_workspace(Settings(workspace=tmp_path / name, **settings).site())
        )


@pytest.fixture
def new_project():
    def new(workspace, name="Town"):
        """With one file."""
        with workspace.write() as session:
            project = projects.create(session, name, "roofs", "", [])
        workspace.folder(project).mkdir(parents=True)
        (workspace.folder(project) / "kept").write_bytes(b"precious")
        return project

    return new
