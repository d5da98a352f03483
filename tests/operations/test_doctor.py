"""`test_stack.py` has the doctor on a cluster that works."""

import json
import socket

import pytest
from sqlalchemy import text

from overflight_workers.operations.doctor import examine
from overflight_workers.settings import Settings

PATIENCE_S = 300


def by_name(checks):
    return {check.name: check for check in checks}


def test_a_new_workspace_is_well_and_a_local_worker_runs_the_trial(tmp_path):
    checks = by_name(examine(Settings(workspace=tmp_path).site(), PATIENCE_S))
    assert {check.state for check in checks.values()} == {"ok"}
    assert "ran a trial job" in checks["workers"].finding
    assert not list(tmp_path.glob("jobs/[0-9]*"))


def test_servers_that_are_down_are_named_with_remedies_and_no_password(command, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("OVERFLIGHT_BROKER_URL", f"redis://:{address}/0")
        monkeypatch.setenv("OVERFLIGHT_DATABASE_URL", f"postgresql://me:{address}/record")
        done = command("doctor", "--json", "--wait", PATIENCE_S)
    checks = json.loads(done.stdout)["checks"]
    assert [check["state"] for check in checks] == ["failed", "failed", "ok", "skipped"]
    assert "OVERFLIGHT_BROKER_URL" in checks[0]["remedy"]
    assert "refused" in checks[1]["finding"]
    assert (done.exit_code, "hunter2" in done.stdout + done.stderr) == (1, False)


@pytest.mark.parametrize(("revision", "remedy"), [("0002", "overflight migrate"), ("9999", "Upgrade")])
def test_another_schema_is_told_and_left_as_it_is(opened, revision, remedy):
    with (workspace := opened()).database.write() as connection:
        connection.execute(text(f"UPDATE alembic_version SET version_num = '{revision}'"))
    assert remedy in by_name(examine(workspace.site, PATIENCE_S))["database"].remedy


def test_a_store_that_cannot_be_written_fails(opened, tmp_path):
    site = opened(store_url=str(store := tmp_path / "store")).site
    store.rmdir()
    store.touch()
    assert by_name(examine(site, PATIENCE_S))["store"].finding.startswith(f"Cannot write in {store}")
