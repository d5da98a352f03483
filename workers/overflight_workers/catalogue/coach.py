"""Keeping every project's labeling loop going. All its state is in the record, so a restart loses nothing."""

import logging
import threading
import time
from contextlib import AbstractContextManager, suppress
from functools import partial

from shapely.errors import ShapelyError
from sqlalchemy import select

from overflight.errors import InputError
from overflight.labeling.models import is_round_due
from overflight_workers.background import in_background
from overflight_workers.catalogue import loop, orders
from overflight_workers.catalogue.orders import UNFINISHED
from overflight_workers.catalogue.tables import Labeling, Order, Project
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.errors import ConflictError, NotFoundError
from overflight_workers.executor import cause_of
from overflight_workers.outages import outage_in
from overflight_workers.record.tables import JobState

_POLL_S = 0.2
_PAUSE_S = 2.0  # between two advices for one project, which would otherwise take a core and the record for themselves
_REFILL_AFTER = 100  # questions handed out
_LULL_S, _WORTH_A_ROUND = 60, 1.1  # when labeling stops for this long, a round is worth this much growth in edits
_GOING_ON = (*UNFINISHED, JobState.INTERRUPTED)  # a job shows as interrupted for a moment after an outage

_log = logging.getLogger(__name__)


def coaching(workspace: Workspace) -> AbstractContextManager[None]:
    return in_background("coach", partial(_keep_on, workspace))


def _keep_on(workspace: Workspace, stop: threading.Event) -> None:
    advised_at: dict[int, float] = {}
    while not stop.wait(_POLL_S):
        try:
            with workspace.read() as session:
                loops = session.execute(select(Project, Labeling).join(Labeling).where(Labeling.is_on)).all()
            for project, labeling in loops:
                try:
                    _coach(workspace, project, labeling, advised_at)
                except (InputError, OSError, ShapelyError) as error:  # of this project alone
                    if outage_in(error):
                        raise
                    with suppress(NotFoundError), workspace.write() as session:  # unless the project was deleted
                        row = found(session, Labeling, project.id)
                        row.error, row.round_job_id = cause_of(error), row.round_job_id or None
        except Exception as error:  # the database or the store may come back
            outage = outage_in(error)
            _log.error("The labeling loops are held up: %s", outage or cause_of(error), exc_info=not outage)
            stop.wait(5)


def is_due(workspace: Workspace, labeling: Labeling) -> bool:
    """Whether a round is running, or about to."""
    with workspace.read() as session:
        edits = loop.count_edits(session, labeling.project_id)
    is_wanted = labeling.wants_round or labeling.pool_job_id is None or labeling.round_job_id is not None
    return is_wanted or is_round_due(edits, labeling.edits_at_round)


def _coach(workspace: Workspace, project: Project, labeling: Labeling, advised_at: dict[int, float]) -> None:
    """After a failure the loop waits for an operator, or it would fail over and over."""
    if _collect(workspace, labeling) or labeling.advice_job_id:
        return
    is_behind = labeling.revision != labeling.advised_revision
    if not is_behind and time.monotonic() - advised_at.setdefault(project.id, 0) > _LULL_S:
        advised_at[project.id] = time.monotonic() - _PAUSE_S
        _use_a_lull(workspace, labeling)
    may_advise = labeling.pool_job_id and time.monotonic() - advised_at.get(project.id, 0) > _PAUSE_S
    is_wanted = labeling.wants_round or labeling.pool_job_id is None or labeling.round_job_id == loop.BEING_PLACED
    may_be_due = is_wanted or (is_behind and may_advise)
    if may_be_due and labeling.error is None and not labeling.round_job_id and is_due(workspace, labeling):
        loop.place_round(workspace, project)
    if may_advise and (is_behind or labeling.asked - labeling.advised_asked >= _REFILL_AFTER):
        advised_at[project.id] = time.monotonic()
        loop.place_advice(workspace, project, labeling)


def _use_a_lull(workspace: Workspace, labeling: Labeling) -> None:
    """Whoever has stopped labeling is about to look at the model, which should have learned from all of their work."""
    with workspace.read() as session:
        edits = loop.count_edits(session, labeling.project_id)
    if edits > _WORTH_A_ROUND * labeling.edits_at_round + 10:
        with workspace.write() as session:
            found(session, Labeling, labeling.project_id).wants_round = True


def _collect(workspace: Workspace, labeling: Labeling) -> bool:
    """Take note of the loop's jobs that have ended, and delete those that are done with. Tells whether any had."""
    pending = {"round_job_id": labeling.round_job_id, "advice_job_id": labeling.advice_job_id}
    if not any(pending.values()):
        return False
    statuses = {each.id: each for each in workspace.ledger.statuses(list(filter(None, pending.values())))}
    ended = {
        column: statuses.get(job_id)
        for column, job_id in pending.items()
        if job_id and (job_id not in statuses or statuses[job_id].state not in _GOING_ON)
    }
    for column, status in ended.items():
        cause = workspace.ledger.cause(status.id) if status else None
        with workspace.write() as session:
            row = found(session, Labeling, labeling.project_id)
            setattr(row, column, None)
            if status and cause and column == "round_job_id":
                row.error = (
                    f"Job {status.id} did not finish: {cause.rstrip('.')}. An operator can retrain on the Team page."
                )
            elif cause:  # the next answer tries again
                row.advice_error = f"The judge could not follow the labels: {cause}"
                row.advised_revision, row.advised_asked = row.revision, row.asked
            is_spent = (Order.kind == loop.ADVICE) & (Order.job_id != (row.advice_job_id or 0))
            if row.round_job_id is None and row.advice_job_id is None:  # nothing reads an older pool any more
                is_spent |= (Order.kind == loop.ROUND) & (Order.job_id < (row.pool_job_id or 0))
            job_ids = session.scalars(select(Order.job_id).where(Order.project_id == row.project_id, is_spent)).all()
        for job_id in job_ids:
            with suppress(ConflictError, NotFoundError):
                orders.delete(workspace, job_id)
    return bool(ended)
