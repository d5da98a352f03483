"""The package by itself, away from the checkout. Its dependencies are borrowed, to spare installing them again."""

import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from material import need, run

ROOT = Path(__file__).parents[1]
PACKAGES = {"overflight": "shared", "overflight_workers": "workers", "overflight_dashboard": "dashboard"}


def check(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def no_node(tmp_path):
    """An environment whose PATH has git and a shell, and no Node.js."""
    folder = tmp_path / "path"
    folder.mkdir()
    for name in ("git", "sh"):
        if program := shutil.which(name):
            (folder / name).symlink_to(program)
    return os.environ | {"PATH": str(folder)}


def files_in(package):
    """All but those that are built."""
    files = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {file for file in files if not {"__pycache__", "static"} & set(file.parts)}


def check_browser_code(web):
    script, style = ((web / "static" / name).read_text() for name in ("app.js", "app.css"))
    chunks = re.findall(r"chunks/[\w.-]+", script + style)
    assert {Path(chunk).suffix for chunk in chunks} == {".js", ".woff2"}
    assert all((web / "static" / chunk).is_file() for chunk in chunks)
    assert "OpenLayers Contributors" in (web / "static" / "licences.txt").read_text()
    assert (web / "templates" / "app.html").is_file()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_has_its_browser_code_and_trains_and_detects(plain, tmp_path, no_node, source):
    if source == "wheel":  # by way of the sdist
        check("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT, command=sys.executable, env=no_node)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        need((ROOT / ".git").exists(), "a git checkout")
        requirement = f"git+{ROOT.as_uri()}"
    check("-m", "venv", "--without-pip", tmp_path / "env", command=sys.executable)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, command = (tmp_path / "env" / "bin" / name for name in ("python", "overflight"))
    alone = ("--no-deps", "--no-compile", "--no-build-isolation", "--ignore-installed")
    check("-m", "pip", "install", *alone, requirement, command=python, env=no_node)
    check_browser_code(packages / "overflight_dashboard" / "web")

    assert str(packages) in check("-c", "import overflight; print(overflight.__file__)", command=python, cwd=tmp_path)
    there = {"command": command, "cwd": tmp_path}
    assert check("--version", **there).startswith("overflight ")
    if source == "git":  # the same files from here on
        return
    for name, home in PACKAGES.items():
        assert files_in(packages / name) == files_in(ROOT / home / name)
        for loop in (ROOT / home / name).rglob(
            "*.nb[ic]"
        ):  # compiled loops, which Numba takes only for the same source
            (copy := packages / loop.relative_to(ROOT / home)).parent.mkdir(exist_ok=True)
            shutil.copy(loop, copy)
    quick = "--operators", "match_colours,threshold", "--workers", 1
    check("train", plain.image, "--labels", plain.labels, "--target", "roofs", "--out", "m", *quick, **there)
    assert "m.explained.html" in check("explain", "m", "--image", plain.unseen, **there)
    report = json.loads(check("detect", plain.unseen, "--model", "m", "--out", "maps", "--json", **there))
    assert report["images"][0]["objects"] == pytest.approx(len(plain.truth), rel=0.03)
