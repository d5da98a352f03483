"""The trial job of `overflight doctor`: one unit that writes a file in the store, and says who ran it."""

import socket

from overflight.plans.plan import Json, Stage, Unit, Work

ECHO = "echo"


def _echo(unit: Unit) -> Json:
    (unit.out / ECHO).write_text(unit.spec["word"], "ascii")
    return {"host": socket.gethostname()}


PLAN = (Stage(ECHO, "Trying a worker", Work.PREPARE, _echo, deadline_s=60),)
