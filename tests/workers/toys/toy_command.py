"""Overflight's command line, with one more command, whose job is a toy plan."""

import json
import signal
import sys

from overflight.plans.plan import Job
from overflight_dashboard.cli import app, main
from overflight_dashboard.cli.progress import queued_runner


@app.command()
def run(desk: str, n: int, plan: str = "squares", workers: int = 1, small: bool = False):
    with queued_runner(workers)(Job(plan, {"desk": desk, "n": n}, f"Sum [/{n}] squares", small)) as results:
        print(json.dumps(results.value("sum") | {"imported": sorted({"celery", "alembic"} & set(sys.modules))}))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored if the tests run in a shell's background
    main()
