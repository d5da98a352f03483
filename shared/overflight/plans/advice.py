"""The judge following the labels: one quick unit that refits it, ranks the next questions and audits it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from overflight.files import Data, File
from overflight.labeling import audit
from overflight.labeling.advice import Strategy, follow, model_with
from overflight.labeling.pool import Pool
from overflight.labels.forms import Form
from overflight.labels.marks import Marks, Meaning
from overflight.learning.model import load_model
from overflight.objects.layer import unpacked
from overflight.plans.linking import link
from overflight.plans.plan import Job, Json, Results, Stage, Unit, Work
from overflight.plans.round import MODEL

_QUESTIONS, _AUDIT_QUESTIONS = 200, 30  # twenty labelers take ten seconds over these


class Said(NamedTuple):
    image: int  # its number in the pool
    wkb: bytes
    meaning: str
    audit_weight: float | None


class Options(Data):
    pool: File  # its description
    said: File
    form: Form
    seed: int
    strategy: Strategy
    held: int
    out: Path


class Asked(Data):
    image: int
    wkb: str  # in hexadecimal
    audit_weight: float | None


class Advised(Data):
    questions: list[Asked]  # those of the audit sample, and the others, each in their order
    standing: audit.Standing
    model: Path | None  # the pool's, with the new judge


def advice_job(
    pool: Path, said: Sequence[Said], form: Form, seed: int, strategy: Strategy, held: int, folder: Path
) -> Job:
    """`said` is in the order in which it was said. It is written into `folder`, and so is the model.

    Labelers have `held` open questions, which the judge may well choose again, so it chooses that many more.
    """
    images, wkb, meanings, weights = zip(*said, strict=True) if said else ((), (), (), ())
    np.savez(
        path := folder / "said.npz",
        images=np.array(images, np.int64),
        meanings=np.array(meanings, str),
        weights=np.array(weights, np.float64),  # None becomes NaN
        wkb=np.frombuffer(b"".join(wkb), np.uint8),
        wkb_ends=np.cumsum([0, *map(len, wkb)]),
    )
    options = Options(
        pool=File.at(Pool(pool).description),
        said=File.at(path),
        form=form,
        seed=seed,
        strategy=strategy,
        held=held,
        out=folder,
    )
    return Job("advice", options.model_dump(mode="json"), "Follow the labels", small=True)


@lru_cache(maxsize=4)
def _pool(description: File, folder: Path) -> Pool:
    """Kept open, since it remembers which candidates each mark touches."""
    return Pool(folder)


def _advise(unit: Unit) -> Json:
    options = Options.model_validate(unit.spec)
    with np.load(options.said.unchanged()) as stored:
        shapes, images, meanings, weights = unpacked(stored), stored["images"], stored["meanings"], stored["weights"]
    teaching, held_back, audited = {}, {}, []
    for image in np.unique(images).tolist():
        rows = np.flatnonzero(images == image)
        is_held = audit.is_held_back(Marks(shapes[rows], meanings[rows], options.form), ~np.isnan(weights[rows]))
        taught, held = rows[~is_held], rows[~np.isnan(weights[rows])]
        teaching[image] = Marks(shapes[taught], meanings[taught], options.form)
        held_back[image] = Marks(shapes[held], meanings[held], options.form)
        audited += [audit.Audited(image, shapes[n], Meaning(meanings[n]), weights[n]) for n in rows[is_held]]

    pool = _pool(options.pool, options.pool.unchanged().parent)
    advice = follow(pool, teaching, held_back, options.seed, strategy=options.strategy, count=_QUESTIONS + options.held)
    audits = _AUDIT_QUESTIONS + int(2 * audit.SHARE * options.held)
    rows = np.concatenate([advice.audit_rows[:audits], advice.rows])
    chances = [*advice.audit_weights[:audits].tolist(), *[None] * len(advice.rows)]
    asked = zip(pool.images[rows].tolist(), shapely.to_wkb(pool.outlines(rows), hex=True), chances, strict=True)
    if has_model := (pool.folder / MODEL).exists():
        model_with(load_model(pool.folder / MODEL), advice.judges).save(unit.out / MODEL)
    advised = Advised(
        questions=[Asked(image=image, wkb=wkb, audit_weight=weight) for image, wkb, weight in asked],
        standing=audit.standing(pool, advice.scores, audited),
        model=options.out / MODEL if has_model else None,
    )
    (unit.out / "advised.json").write_text(advised.model_dump_json(), "utf-8")
    return {}


def deliver(spec: Json, results: Results) -> Advised:
    advised = Advised.model_validate_json((results.folder("advise") / "advised.json").read_bytes())
    if advised.model:
        link(results.folder("advise") / MODEL, advised.model)
    return advised


PLAN = (Stage("advise", "Following the labels", Work.TRAIN, _advise, deadline_s=300),)
