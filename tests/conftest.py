import os
import shutil
import socket
import subprocess
import time

import pytest
import redis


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
