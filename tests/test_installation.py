"""The package by itself, away from the checkout. Its dependencies are borrowed, to spare installing them again."""

import json
import sys
import sysconfig
from pathlib import Path

import pytest

from material import need, run

ROOT = Path(__file__).parents[1]


def check(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_and_detects(plain, tmp_path, source):
    if source == "wheel":
        check("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT, command=sys.executable)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        need((ROOT / ".git").exists(), "a git checkout")
        requirement = f"git+{ROOT.as_uri()}"
    check("-m", "venv", "--without-pip", tmp_path / "env", command=sys.executable)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, command = (tmp_path / "env" / "bin" / name for name in ("python", "overflight"))
    check(
        "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement, command=python
    )

    assert str(packages) in check("-c", "import overflight; print(overflight.__file__)", command=python, cwd=tmp_path)
    there = {"command": command, "cwd": tmp_path}
    quick = (
        ("--steps", 60, "--operators", "network,threshold")
        if source == "wheel"
        else ("--operators", "match_colours,threshold")
    )
    check("train", plain.image, "--labels", plain.labels, "--target", "roofs", "--out", "m", *quick, **there)
    assert "m.explained.html" in check("explain", "m", "--image", plain.unseen, **there)
    report = json.loads(check("detect", plain.unseen, "--model", "m", "--out", "maps", "--json", **there))
    assert report["images"][0]["objects"] == pytest.approx(len(plain.truth), rel=0.03)
