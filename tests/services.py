"""A real S3 server on loopback. Import these fixtures into a conftest."""

import json
import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest

from material import need

KEY, SECRET = "overflight", "only-for-tests"
_SERVICES = ("master", "volume", "filer", "s3")


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The address of a SeaweedFS."""
    need(shutil.which("weed"), "weed, the program of SeaweedFS")
    folder, ports = tmp_path_factory.mktemp("s3"), _free_ports(2 * len(_SERVICES))
    user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    command = ["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", f"-dir={folder}"]
    command += ["-s3", "-s3.config=users.json", "-master.volumeSizeLimitMB=64", "-volume.max=100"]
    command += ["-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += ["-master.peers=none"]  # which spares it an election
    for service, port, grpc_port in zip(_SERVICES, ports[::2], ports[1::2], strict=True):
        command += [f"-{service}.port={port}", f"-{service}.port.grpc={grpc_port}"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            _wait_for(server, ports[-2], folder / "log")
            yield f"http://127.0.0.1:{ports[-2]}"
        finally:
            server.kill()


def _wait_for(server, port, log):
    give_up = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < give_up:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    pytest.fail(f"SeaweedFS did not start: {log.read_text()[-2000:]}")


@pytest.fixture
def no_bucket(monkeypatch):
    """Points S3 clients at a port that refuses them, and away from the account of whoever runs the tests."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        yield


@pytest.fixture
def bucket(s3_server, no_bucket, monkeypatch):
    """An empty bucket, which the AWS_* variables lead to. `put(key, data)` returns the object's URL."""
    import s3fs

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    store, url = s3fs.S3FileSystem(skip_instance_cache=True), f"s3://{uuid.uuid4().hex}"
    store.mkdir(url)

    def put(key, data):
        store.pipe_file(f"{url}/{key}", data)
        return f"{url}/{key}"

    return SimpleNamespace(url=url, put=put)
