"""What a job's attendant does, be it a waiting command or the dashboard, and workers cannot."""

from collections.abc import Callable

from overflight.plans.plan import Job
from overflight_workers.build import LOCAL, channel_for, mismatch, this_build
from overflight_workers.job_files import JobFiles
from overflight_workers.record import jobs, roster
from overflight_workers.record.database import Database
from overflight_workers.record.tables import JobState
from overflight_workers.site import Site

LOOK_EVERY_S = 3.0
NO_WORKER = "No worker is taking this job. Start one with `overflight worker` and the same settings."


def admit(
    database: Database, site: Site, job_id: int, job: Job, files: JobFiles, notice: Callable[[str], None]
) -> None:
    """Put a job's inputs in the store, which may take minutes, and then open it to workers."""
    files.stage(job.spec, notice)
    if site.broker_url is None:
        jobs.admit(database, job_id, LOCAL)
    else:
        needs = this_build().needs(job.plan)
        jobs.admit(database, job_id, channel_for(database, needs), needs)


def fail_if_files_are_gone(database: Database, job_id: int, files: JobFiles) -> None:
    """Workers would wait for them for ever. If the folder of all jobs is gone too, the store may be only unmounted."""
    if files.root.parent.is_dir() and not files.exist():
        jobs.halt(database, job_id, JobState.FAILED, "its files were deleted from the store; start it anew")


def refusals(workers: list[roster.Worker], plan: str, is_small: bool) -> tuple[list[str], bool]:
    """Why workers of the shared broker do not take a job, and whether any is left that can."""
    needs, reasons = this_build().needs(plan), {}
    workers = [each for each in workers if each.parts and not each.draining and (is_small or not each.only_quick)]
    for worker in workers:
        if reason := mismatch(needs, worker.parts) or worker.trouble:
            reasons[worker.name] = f"A worker on {worker.name.partition(':')[0]} refuses this job: {reason}."
    return sorted(set(reasons.values())), any(worker.name not in reasons for worker in workers)
