"""What the Compose file and the Dockerfile say. `test_stack.py` runs it."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "for-the-record", "REDIS_PASSWORD": "for-the-broker"}


@pytest.fixture(scope="module")
def services(compose):
    return compose(**SECRETS)["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(compose, name):
    assert f"required variable {name} is missing a value" in compose(**SECRETS | {name: ""})


def test_only_the_dashboard_is_published_and_only_on_loopback(services):
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert published == [("dashboard", "127.0.0.1")]
    assert not any(each.get("network_mode") or each.get("container_name") for each in services.values())


def test_what_keeps_running_is_watched_and_comes_back(services):
    lasting = {name for name, each in services.items() if each["restart"] == "unless-stopped"}
    assert lasting == {name for name, each in services.items() if "healthcheck" in each} == set(services) - {"migrate"}
    for name in ("dashboard", "worker"):
        assert services[name]["init"]
        assert services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        assert [mount.get("read_only") for mount in services[name]["volumes"] if mount["type"] == "bind"] == [True]


def test_the_image_has_a_user_of_its_own_who_owns_the_volumes(services):
    steps = (ROOT / "Dockerfile").read_text()
    assert re.findall(r"^USER (\d+)", steps, re.MULTILINE) == re.findall(r"useradd --uid ([1-9]\d*)", steps) != []
    mounts = [mount for each in services.values() if "build" in each for mount in each["volumes"]]
    owned = re.search(r"--owner overflight .*", steps)[0].split()
    assert {mount["target"] for mount in mounts if mount["type"] == "volume"} <= set(owned)


def test_the_build_is_given_what_the_wheel_needs_and_nothing_else():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    about = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = {Path(path).parts[0] for path in about["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]}
    files = {"pyproject.toml", "requirements.lock", about["project"]["readme"], *about["project"]["license-files"]}
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == packages | files
