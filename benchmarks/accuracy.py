"""Train on each set's train/, detect on its test/, and have the independent scorer judge."""

import re
import shutil
import sys
from collections.abc import Sequence
from statistics import mean

from benchmarks.harness import MATERIAL, WORK, detect, folder_of, header, measured, row, train


def _published(name: str) -> tuple[str, float]:
    """The set's kind of score, and the U-Net's, from the data's own README."""
    found = re.search(rf"\| `{name}` \| ([^|]+) \| \*\*([\d.]+)\*\*", (MATERIAL / "data" / "README.md").read_text())
    assert found
    return found[1], float(found[2])


def run(names: Sequence[str]) -> None:
    header("Set", "Score", "Overflight", "U-Net", "Difference", "Held-out blocks", "Training, s")
    ours, theirs = [], []
    for name in names:
        shutil.rmtree(WORK / "workspace" / "cache", ignore_errors=True)  # or training would be spared
        trained, out = train(name), WORK / name
        detect(name, folder_of(name) / "test" / "images", out)
        score = measured(sys.executable, "-B", "-W", "ignore", MATERIAL / "bench" / "score.py", folder_of(name), out)
        kind, mark = _published(name)
        held_out = trained.result["about"]["training"]["held_out"]["iou" if "IoU" in kind else "f1"]
        ours.append(score.result["score"])
        theirs.append(mark)
        row(f"`{name}`", kind, ours[-1], mark, f"{ours[-1] - mark:+.3f}", held_out, round(trained.wall_s))
    row("mean", "", mean(ours), mean(theirs), f"{mean(ours) - mean(theirs):+.3f}", "", "")
