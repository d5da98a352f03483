import socket
from pathlib import Path

import pytest

from overflight.errors import InputError, OverflightError
from overflight_workers.broker import check_broker
from overflight_workers.lending import lend_workers
from overflight_workers.record.schema import open_record
from overflight_workers.settings import Settings


def test_everything_lives_in_the_workspace_by_default(tmp_path, monkeypatch):
    monkeypatch.setenv("OVERFLIGHT_BROKER_URL", "")
    workspace = tmp_path / "odd ?#% name"
    site = Settings(workspace=workspace).site()
    with open_record(site.database_url):
        assert (workspace / "overflight.sqlite").is_file()
    assert (site.store_folder, site.broker_url) == (str(workspace), None)


@pytest.mark.parametrize("spell", [str, Path.as_uri])
def test_the_store_is_a_path_or_a_file_url(tmp_path, monkeypatch, spell):
    monkeypatch.setenv("OVERFLIGHT_STORE_URL", spell(tmp_path / "my store"))
    assert Settings().site().store_folder == str(tmp_path / "my store")


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("BROKER_URL", "amqp://me:hunter2@127.0.0.1"),
        ("BROKER_URL", "redis://:hunter2"),
        ("BROKER_URL", "redis://me:12/hunter2@127.0.0.1"),
        ("BROKER_URL", "redis://me:12#hunter2@127.0.0.1"),
        ("DATABASE_URL", "hunter2"),
        ("DATABASE_URL", "sqlite://"),
        ("DATABASE_URL", "postgresql://me:x@hunter2@127.0.0.1/db"),
        ("STORE_URL", "s3://me:hunter2@bucket"),
    ],
)
def test_a_bad_setting_is_named_but_not_shown(monkeypatch, name, url):
    monkeypatch.setenv(f"OVERFLIGHT_{name}", url)
    with pytest.raises(InputError, match=f"^OVERFLIGHT_{name} must .*$") as caught:
        Settings()
    assert "hunter2" not in str(caught.value)


def test_a_workspace_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="OVERFLIGHT_WORKSPACE"):
        Settings(workspace=tmp_path / "file").site()


def test_an_unreachable_broker_is_named_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(OverflightError, match=f"^cannot use the broker at {address} .*$") as caught:
            check_broker(f"redis://:hunter2@{address}/0")
    assert "hunter2" not in str(caught.value)


def test_a_refused_password_is_not_shown(redis_url):
    with pytest.raises(OverflightError, match="cannot use the broker") as caught:
        check_broker(redis_url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in str(caught.value)


def test_a_worker_needs_a_broker(site):
    with pytest.raises(InputError, match="set OVERFLIGHT_BROKER_URL"):
        lend_workers(site, 1, 0)
