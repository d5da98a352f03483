import os
import shutil
import socket
import subprocess
import tempfile
import time

import pytest
import redis

# Long files start first, so that the processes end together. The workers' tests need neither Numba nor `plain`:
# they keep one process busy while the other compiles and trains for both.
_FIRST = (
    "tests/cli/test_mapping.py",
    "tests/workers/",
    "tests/plans/test_roofs.py",
    "tests/cli/test_demo.py",
    "tests/test_installation.py",
    "tests/browser/",
    "tests/web/",
    "tests/test_docs.py",
    "tests/studies/",
    "tests/plans/",
    "tests/operators/",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*map(item.nodeid.startswith, _FIRST), True].index(True))


def pytest_configure(config):
    """Spares the run's many processes from repeating each other's work. They inherit the environment."""
    os.nice(19)  # the dashboard's workers lower their own priority, and would starve beside the other tests
    if hasattr(config, "workerinput"):
        return
    config.option.loadscopereorder = False  # or xdist would order the files by their number of tests
    compiled = tempfile.TemporaryDirectory(prefix="overflight-jax-")
    config.add_cleanup(compiled.cleanup)
    os.environ.update(JAX_COMPILATION_CACHE_DIR=compiled.name, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.2")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def _own_workspace(monkeypatch, tmp_path_factory):
    """No test may reach the workspace or the services of whoever runs it."""
    monkeypatch.setenv("OVERFLIGHT_WORKSPACE", str(tmp_path_factory.mktemp("workspace")))
    for name in ("BROKER_URL", "DATABASE_URL", "STORE_URL"):
        monkeypatch.delenv(f"OVERFLIGHT_{name}", raising=False)


@pytest.fixture
def redis_url(tmp_path_factory):
    """The address of an empty Redis server that lasts for one test."""
    program = shutil.which("redis-server")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("redis-server is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"redis://127.0.0.1:{port}/0"
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path_factory.mktemp("redis"), stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for_redis(server, url)
            yield url
        finally:
            server.kill()


def _wait_for_redis(server, url):
    give_up = time.monotonic() + 30
    with redis.Redis.from_url(url) as client:
        while server.poll() is None and time.monotonic() < give_up:
            try:
                client.ping()
            except redis.ConnectionError:
                time.sleep(0.02)
            else:
                return
    pytest.fail("redis-server did not start")
