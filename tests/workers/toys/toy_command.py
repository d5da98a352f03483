"""A command line like Overflight's, whose one job is a toy plan."""

import json
import signal
import sys

import typer

from overflight.errors import InputError, OverflightError
from overflight.plans.plan import Job
from overflight_dashboard.cli import jobs, worker
from overflight_dashboard.cli.progress import queued_runner

app = typer.Typer(pretty_exceptions_enable=False)
app.add_typer(jobs.app, name="jobs")
app.command()(worker.worker)


@app.command()
def run(desk: str, n: int, plan: str = "squares", workers: int = 1, small: bool = False):
    with queued_runner(workers)(Job(plan, {"desk": desk, "n": n}, f"Sum [/{n}] squares", small)) as results:
        print(json.dumps(results.value("sum") | {"imported": sorted({"celery", "alembic"} & set(sys.modules))}))


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except OverflightError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
