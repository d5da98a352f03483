"""The two jobs of the labeling loop, advice and rounds: when each is placed, and what becomes of its result."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from overflight.labeling.models import STEPS
from overflight.labels.marks import Meaning
from overflight.plans.advice import Advised, Said, advice_job
from overflight.plans.round import Round, round_job
from overflight_workers.catalogue import images as imagery
from overflight_workers.catalogue import label_files, models, orders, questions
from overflight_workers.catalogue.edits import part_labels
from overflight_workers.catalogue.label_files import Use
from overflight_workers.catalogue.orders import Draft
from overflight_workers.catalogue.tables import (
    EDIT_STANDS,
    Checkpoint,
    Edit,
    Import,
    Label,
    Labeling,
    Order,
    Project,
    Version,
)
from overflight_workers.catalogue.workspace import Workspace, found, removed_on_error
from overflight_workers.errors import ConflictError

ROUND, ADVICE = "round", "advice"
BEING_PLACED = 0  # in place of a round's job, while its labels are written, so that it is never seen to be over
_MOST_FOLLOWED = 20_000  # labels, of each origin. Rounds learn from all
_CHECKPOINT_GROWTH = 1.1
_EARLY = 200  # marks


def count_edits(session: Session, project_id: int, *conditions: Any) -> int:
    standing = select(func.count()).where(Edit.project_id == project_id, EDIT_STANDS)
    return session.scalar(standing.where(*conditions)) or 0


def _pool(workspace: Workspace, session: Session, project: Project, job_id: int) -> tuple[Path, dict[int, int]]:
    order = found(session, Order, job_id)
    return orders.out_of(workspace, project, order), orders.numbers_of(session, order)


def place_round(workspace: Workspace, project: Project) -> None:
    with workspace.read() as session:
        labeling, edits = found(session, Labeling, project.id), count_edits(session, project.id)
        parts = part_labels(session, project)
        last_id = None if labeling.starts_afresh else labeling.pool_job_id
        previous = _pool(workspace, session, project, last_id)[0] if last_id else None
    with workspace.write() as session:  # first, so that a wish that comes while the labels are written is kept
        row = found(session, Labeling, project.id)
        row.wants_round, row.round_job_id = False, BEING_PLACED
    draft = Draft(workspace, project, None, imagery.ready(workspace, project))
    with removed_on_error(draft.folder):
        marked = label_files.with_labels(workspace, draft.images)
        marks = label_files.write_files(workspace, project, marked, draft.folder / "labels", Use.ROUND)
        given = imagery.rasters_of(workspace, project, draft.images), project.target, marks, previous, draft.out
        job = round_job(*given, labeling.seed, labeling.size_m, steps=labeling.steps or STEPS, parts=parts)
        job = replace(job, title="Learn from the labels so far" if marked else "Find the first candidates", urgent=True)
        with workspace.write() as session:
            row = found(session, Labeling, project.id)
            row.round_job_id = draft.place(session, ROUND, job, json.dumps({"is_afresh": previous is None}))
            row.edits_at_round = edits


def retry_round(workspace: Workspace, project: Project, job_id: int) -> None:
    with workspace.read() as session:
        labeling = found(session, Labeling, project.id)
    if max(labeling.round_job_id or 0, labeling.pool_job_id or 0) > job_id:
        raise ConflictError(f"A newer retraining has taken the place of job {job_id}.")
    workspace.ledger.retry_on_server(job_id)
    with workspace.write() as session:
        labeling = found(session, Labeling, project.id)
        labeling.round_job_id, labeling.error = job_id, None


def file_round(workspace: Workspace, project: Project, job_id: int, made: Round) -> None:
    if made.model:
        count = sum(made.marks.values())
        note = f"From {count:,} answers and marks" + ". It is early, so expect many errors" * (count < _EARLY)
        models.add(workspace, project, made.model, note, job_id, is_from_labeling=True)
    with workspace.write() as session:
        labeling = found(session, Labeling, project.id)
        if job_id > (labeling.pool_job_id or 0):
            labeling.pool_job_id, labeling.candidates, labeling.error = job_id, made.candidates, None
            labeling.revision += 1
            if json.loads(found(session, Order, job_id).request)["is_afresh"] and not labeling.wants_round:
                labeling.starts_afresh = False


def place_advice(workspace: Workspace, project: Project, labeling: Labeling) -> None:
    with workspace.read() as session:
        pool, numbers = _pool(workspace, session, project, labeling.pool_job_id or 0)
        last_edit_id = session.scalar(select(func.max(Edit.id))) or 0
        rows, form = _followed(session, project), label_files.form_of(session, project)
        held = questions.count_held(session, project.id)
        facts = {
            "revision": labeling.revision,
            "pool_job_id": labeling.pool_job_id,
            "last_edit_id": last_edit_id,
            "edits": count_edits(session, project.id),
        }
    said = [Said(numbers[image_id], *rest) for image_id, *rest in rows if image_id in numbers]
    draft = Draft(workspace, project, None)
    with removed_on_error(draft.folder):
        job = advice_job(pool, said, form, labeling.seed, labeling.strategy, held, draft.folder)  # type: ignore[arg-type]
        job = replace(job, urgent=True)
        with workspace.write() as session:
            found(session, Labeling, project.id).advice_job_id = draft.place(session, ADVICE, job, json.dumps(facts))


def _followed(session: Session, project: Project) -> list[Any]:
    """Oldest first. Complete ground means something only together with every thing on it."""
    labels = select(Label.image_id, Label.wkb, Label.meaning, Label.audit_weight).where(Label.is_live)
    by_people = (
        labels.join(Edit, Edit.id == Label.edit_id)
        .where(Edit.project_id == project.id)
        .order_by(Edit.id.desc(), Label.id)
    )
    imported = labels.join(Import).where(Import.project_id == project.id).order_by(Label.id)
    newest, brought = (session.execute(query.limit(_MOST_FOLLOWED)).all() for query in (by_people, imported))
    is_whole = max(len(newest), len(brought)) < _MOST_FOLLOWED
    return [row for row in (*brought, *reversed(newest)) if is_whole or row.meaning != Meaning.COMPLETE]


def file_advice(workspace: Workspace, project: Project, job_id: int, advised: Advised) -> None:
    with workspace.write() as session:
        facts, labeling = json.loads(found(session, Order, job_id).request), found(session, Labeling, project.id)
        if facts["pool_job_id"] != labeling.pool_job_id:  # a newer round has come in
            return
        image_ids = {n: key for key, n in _pool(workspace, session, project, facts["pool_job_id"])[1].items()}
        offered = [
            (image_ids[each.image], bytes.fromhex(each.wkb), each.audit_weight)
            for each in advised.questions
            if each.image in image_ids
        ]
        since = select(Label.image_id, Label.wkb).where(Label.edit_id > facts["last_edit_id"])
        questions.refill(session, project.id, offered, session.execute(since.where(Label.is_live)).all())
        labeling.advised_revision, labeling.advised_asked = facts["revision"], labeling.asked
        labeling.advice_error = None
        step = round(math.log(facts["edits"] + 50, _CHECKPOINT_GROWTH))
        standing = advised.standing.model_dump_json()
        session.merge(Checkpoint(project_id=project.id, step=step, edits=facts["edits"], standing=standing))
        for later in session.scalars(
            select(Checkpoint).where(Checkpoint.project_id == project.id, Checkpoint.step > step)
        ):
            session.delete(later)  # work was taken back
        if advised.model and (version := session.scalar(select(Version).filter_by(job_id=facts["pool_job_id"]))):
            models.rejudge(workspace, project, version, advised.model)
