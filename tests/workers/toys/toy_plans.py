"""A plan that sums squares, and misbehaves on request.

Every attempt at a square is logged in the folder `spec["desk"]`. A file there named `<fault>-<index>` makes that unit
misbehave for as long as it exists.
"""

import errno
import os
import time
from pathlib import Path

from overflight.errors import ImageError, OutageError
from overflight.plans.plan import Stage, Work


def _square(unit):
    desk = Path(unit.spec["desk"])
    assert not any(unit.out.iterdir())
    (unit.out / "square").write_text(str(unit.index**2))
    checkpointed = (unit.checkpoints / "started").exists()
    (unit.checkpoints / "started").touch()
    with (desk / "attempts").open("a") as log:
        log.write(f"{unit.index} {os.getpid()} {checkpointed:d}\n")

    def told_to(fault):
        return (desk / f"{fault}-{unit.index}").exists()

    while told_to("report"):
        unit.report(0.5)
        time.sleep(0.02)
    while told_to("hang"):
        time.sleep(0.02)
    if told_to("raise") or (told_to("stumble") and not checkpointed):
        raise ValueError("no [bold]luck[/bold]\nsecond line")
    if told_to("fill"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if told_to("cut"):
        raise OutageError("the bucket does not answer")
    if told_to("refuse"):
        raise ImageError("ortho.tif is truncated")
    return {"threads": os.environ.get("OMP_NUM_THREADS")}


def _sum(unit):
    indices = range(unit.earlier.count("square"))
    return {
        "sum": sum(int((unit.earlier.folder("square", index) / "square").read_text()) for index in indices),
        "skipped": unit.earlier.count("skip"),
        "threads": unit.earlier.value("square")["threads"],
    }


def _count_squares(spec, earlier):
    if spec["n"] < 0:
        raise ImageError("there are no images")
    return spec["n"]


def _plan(deadline_s):
    return (
        Stage(
            "square",
            "Squaring [/tiles]",
            Work.GENERATE,
            _square,
            _count_squares,
            lambda spec, earlier, index: f"tile {index} of ortho.tif",
            deadline_s,
        ),
        Stage("skip", "Skipping", Work.EXPAND, _sum, lambda spec, earlier: 0),
        Stage("sum", "Summing", Work.STITCH, _sum),
    )


SQUARES = _plan(deadline_s=600)
HASTY = _plan(deadline_s=1)
