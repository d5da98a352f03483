"""`overflight jobs`: list, show, cancel and retry."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from overflight_dashboard.cli import reports
from overflight_dashboard.cli.progress import queued_runner
from overflight_dashboard.cli.worker import Workers

if TYPE_CHECKING:
    from overflight_workers.ledger import Ledger
    from overflight_workers.record.status import JobStatus

app = typer.Typer(help="List, show, cancel and retry jobs.")

JobId = Annotated[int, typer.Argument(metavar="JOB", min=1, max=2**31 - 1, help="The job's number in the list.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_jobs(as_json)


@app.command("list")
def list_jobs(as_json: AsJson = False) -> None:
    """List the workspace's jobs, oldest first."""
    with _ledger() as ledger:
        statuses = ledger.statuses()
    if as_json:
        typer.echo(json.dumps([_as_json(status) for status in statuses], indent=2))
    elif statuses:
        rows = [(job.id, job.state, _started(job), _position(job), job.title) for job in statuses]
        _print_table(("Job", "State", "Started", "At", "Title"), rows)
    else:
        typer.echo("No jobs yet.")


@app.command()
def show(job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job's stages, and why any of its units failed."""
    with _ledger() as ledger:
        status, failures = ledger.status(job_id), ledger.failures(job_id)
    if as_json:
        typer.echo(json.dumps(_as_json(status) | {"failures": [asdict(each) for each in failures]}, indent=2))
        return
    typer.echo(f"Job {status.id}: {status.title}\nState: {status.state}\nStarted: {_started(status)}")
    if status.error:
        typer.echo(f"Error: {status.error}")
    typer.echo()
    rows = [(s.title, "?" if s.total is None else s.total, s.done, s.running, s.failed) for s in status.stages]
    _print_table(("Stage", "Units", "Done", "Running", "Failed"), rows)
    if failures:
        typer.echo("\nFailed units (--json has their tracebacks):")
    for failure in failures:
        typer.echo(f"  {failure.stage}, {failure.unit}: {failure.cause}")


@app.command()
def cancel(job_id: JobId) -> None:
    """Stop a running job. Its finished units are kept."""
    with _ledger() as ledger:
        ledger.cancel(job_id)
    typer.echo(f"Cancelled job {job_id}. `overflight jobs retry {job_id}` resumes it.")


@app.command()
def retry(job_id: JobId, workers: Workers = None, as_json: AsJson = False) -> None:
    """Redo what failed or never ran, finish the job and write its outputs."""
    with _ledger() as ledger:
        if ledger.status(job_id).served:
            ledger.retry_on_server(job_id)
            typer.echo(f"Job {job_id} is the dashboard's. It goes on whenever `overflight serve` runs.")
            return
        job = ledger.job_to_retry(job_id)
    from overflight.plans.deliver import deliver

    with queued_runner(workers)(job) as results:
        report = deliver(job, results)
    typer.echo(reports.of(report, as_json) if report else f"Finished job {job_id}: {job.title}")


def _ledger() -> AbstractContextManager[Ledger]:
    from overflight_workers.ledger import open_ledger
    from overflight_workers.settings import Settings

    return open_ledger(Settings().site())


def _as_json(status: JobStatus) -> dict[str, Any]:
    return asdict(status) | {"created": status.created.isoformat(), "ended": status.ended and status.ended.isoformat()}


def _started(status: JobStatus) -> str:
    return f"{status.created.astimezone():%Y-%m-%d %H:%M}"


def _position(status: JobStatus) -> str:
    stage = status.current
    if stage is None:
        return "-"
    return stage.name if stage.total is None else f"{stage.name} {stage.done}/{stage.total}"


def _print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    typer.echo("\n".join(reports.table([header, *rows])))
