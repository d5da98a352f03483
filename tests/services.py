"""Real Redis, PostgreSQL and S3 servers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from material import need

KEY, SECRET = "overflight", "only-for-tests"
_SEAWEED_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
_SEAWEED_PORTS += ["s3.port.grpc"]


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Server:
    """A process that can be stopped, and started again at the same address. A context manager."""

    ending = signal.SIGKILL

    def __init__(self, folder, host="127.0.0.1", port=None):
        self.folder, self.host, self.process = Path(folder), host, None
        self.port = port or free_ports(1)[0]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def stop(self):
        if self.process:
            self.process.send_signal(self.ending)
            self.process.wait()

    def _run(self, command, answers, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **options)
        give_up = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < give_up:
            if answers():
                return
            time.sleep(0.02)
        self.stop()
        pytest.fail(f"{command[0]} did not start: {(self.folder / 'log').read_text()[-2000:]}")


class Redis(Server):
    """It keeps nothing, so starts again empty."""

    @property
    def url(self):
        return f"redis://{self.host}:{self.port}/0"

    def start(self):
        need(shutil.which("redis-server"), "redis-server")
        options = ["--bind", self.host, "--port", str(self.port), "--save", "", "--protected-mode", "no"]
        self._run(["redis-server", *options], self._answers)

    def _answers(self):
        import redis

        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


class Postgres(Server):
    """Its `folder` must be one that the user `postgres` can reach, since the server refuses to run as root."""

    ending = signal.SIGQUIT  # at once, as in a crash, but with its children

    def url(self, name="postgres"):
        return f"postgresql://overflight@{self.host}:{self.port}/{name}"

    def start(self):
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
        need(found, "PostgreSQL's server")
        programs, data = Path(found[0]).parent, self.folder / "data"
        user = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
        if not data.exists():
            if user:
                shutil.chown(self.folder, "postgres", "postgres")
            create = [programs / "initdb", "-D", data, "-U", "overflight", "-A", "trust", "-E", "UTF8", "--no-sync"]
            subprocess.run([*create, "--no-locale"], check=True, capture_output=True, cwd=self.folder, **user)
            with (data / "pg_hba.conf").open("a") as rules:
                rules.write("host all all samenet trust\n")
        options = ["-D", data, "-h", self.host, "-p", str(self.port), "-k", ""]
        self._run([programs / "postgres", *options], self._answers, **user)

    def new_database(self):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return self.url(name)

    def _answers(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False


class Seaweed(Server):
    """An S3 server. All but its S3 port stay on loopback, whatever the host."""

    @property
    def url(self):
        return f"http://{self.host}:{self.port}"

    def start(self):
        need(shutil.which("weed"), "weed, the program of SeaweedFS")
        user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "users.json").write_text(json.dumps({"identities": [user]}))
        command = ["weed", "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += [f"-dir={self.folder}", "-s3", f"-s3.ip.bind={self.host}", f"-s3.port={self.port}"]
        command += ["-s3.config=users.json", "-master.volumeSizeLimitMB=64", "-volume.max=100"]
        command += ["-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        command += ["-master.peers=none"]  # which spares it an election
        ports = [port for port in free_ports(len(_SEAWEED_PORTS) + 1) if port != self.port]
        command += [f"-{option}={port}" for option, port in zip(_SEAWEED_PORTS, ports, strict=False)]
        self._run(command, self._answers)

    def new_bucket(self):
        import s3fs

        with patch.dict(os.environ, aws_settings(self.host, self.port)):
            s3fs.S3FileSystem(skip_instance_cache=True).mkdir(url := f"s3://{uuid.uuid4().hex}")
        return url

    def _answers(self):
        with suppress(OSError), socket.create_connection((self.host, self.port)):
            return True
        return False


def aws_settings(host, port):
    """The variables that lead S3 clients there, and away from the account of whoever runs the tests."""
    return {
        "AWS_ENDPOINT_URL": f"http://{host}:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": host,
    }


@contextmanager
def running(kind, *address):
    with tempfile.TemporaryDirectory(prefix="overflight-") as folder, kind(folder, *address) as server:
        yield server


@pytest.fixture
def redis_url():
    """The address of an empty Redis server that lasts for one test."""
    with running(Redis) as server:
        yield server.url


@pytest.fixture(scope="session")
def postgres():
    with running(Postgres) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """The address of an empty database."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def s3_server():
    """The address of a SeaweedFS."""
    with running(Seaweed) as server:
        yield server.url


@pytest.fixture
def no_bucket(monkeypatch):
    """Points S3 clients at a port that refuses them."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name, value in aws_settings(*deaf.getsockname()).items():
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
