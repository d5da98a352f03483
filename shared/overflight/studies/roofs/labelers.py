"""The two ways to a table with a column `answers`: reading real labelers' answers, and simulating some."""

from pathlib import Path

import numpy as np

from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.raster import Raster
from overflight.plans import inputs
from overflight.plans.cache import code_digest
from overflight.plans.plan import Job, Json, Stage, Unit, Work
from overflight.plans.tile_list import TileList
from overflight.roofs.features import roof_features
from overflight.studies.publishing import PREFIX
from overflight.studies.roofs import candidates, sources, table, tiles
from overflight.studies.roofs.answers import UNANSWERED, Sitting, read_answers

STAGE = "answers"  # it writes `ANSWERS_FILE`, and returns a `Roster`
ANSWERS_FILE = "answers.npy"

_SIMULATED = [Sitting(f"simulated {letter}", name) for letter in "ABC" for name in ("1", "2")]
_MOST_SIMULATED = 3000
# The chances of a wrong answer on a non-roof and on a roof: one that a labeler repeats in every sitting, and a slip.
_HABIT, _SLIP = np.array([0.01, 0.08]), np.array([0.01, 0.05])


class Roster(Data):
    sittings: list[Sitting]
    seed: int
    source: str  # of the answers, in words
    is_simulated: bool
    unsure: dict[str, int] = {}  # noqa: RUF012 (pydantic copies it)
    replaced: int = 0


class _Options(Data):
    answers: File
    seed: int


def job_for(answers: Path, rasters: list[Raster], out: Path, seed: int) -> Job:
    options = _Options(answers=File.at(answers, LabelError), seed=seed)
    read_answers(answers, rasters)  # a bad file is refused before workers start
    spec = inputs.spec_of(options, sources.for_grouping(rasters)) | {"out": str(out), "code": code_digest()}
    return Job(f"{PREFIX}agreement", spec, f"Study agreement in {answers.name}")


def _survey(unit: Unit) -> Json:
    options, rasters = _Options.model_validate(unit.spec["options"]), inputs.given_images(unit.spec)
    read = read_answers(options.answers.unchanged(), rasters)
    owners, used = np.zeros(len(read.image), np.int64), {}
    for number in np.unique(read.image).tolist():
        own = read.image == number
        owners[own] = tiles.tiling_of(rasters[number]).owners(read.corners[own].mean(axis=1))
        used[number] = np.unique(owners[own]).tolist()
    TileList(unit.out / tiles.TILES_FILE).save(used)
    np.savez(unit.out / "read.npz", image=read.image, tile=owners, corners=read.corners, answers=read.answers)
    counts: Json = {"unsure": read.unsure, "replaced": read.replaced}
    source = options.answers.path.name
    return Roster(sittings=read.sittings, seed=options.seed, source=source, is_simulated=False, **counts).model_dump()


def _measure(unit: Unit) -> Json:
    number, index = tiles.listed(unit.earlier)[unit.index]
    with np.load(unit.earlier.folder(inputs.SURVEY) / "read.npz") as read:
        own = (read["image"] == number) & (read["tile"] == index)
        corners, answers = read["corners"][own], read["answers"][own]
    seen = tiles.grouped(inputs.image(unit, number), index)
    np.savez(
        unit.out / "columns.npz",
        features=roof_features(seen.grouping, corners - seen.origin),
        is_roof=(answers == 1).sum(axis=1) > (answers == 0).sum(axis=1),
        corners=corners,
        image=np.full(len(corners), number),
        answers=answers,
    )
    return {}


def _join(unit: Unit) -> Json:
    parts = [unit.earlier.folder("measure", n) / "columns.npz" for n in range(unit.earlier.count("measure"))]
    images = [table.Image(raster=inputs.image(unit, number)) for number in range(len(unit.spec["images"]))]
    return table.join_columns(unit.out, parts, images)


def _hand_over(unit: Unit) -> Json:
    np.save(unit.out / ANSWERS_FILE, table.table_of(unit.earlier).column("answers"))
    return unit.earlier.value(inputs.SURVEY)


def _simulate(unit: Unit) -> Json:
    options, is_roof = sources.options_of(unit.spec), table.table_of(unit.earlier).is_roof
    rng, answers = np.random.default_rng(options.seed), np.full((len(is_roof), len(_SIMULATED)), UNANSWERED, np.int8)
    rows = rng.permutation(table.table_of(unit.earlier).rows_in("train"))[:_MOST_SIMULATED]
    truth = is_roof[rows].astype(int)
    beliefs = {each.labeler: truth ^ (rng.random(len(rows)) < _HABIT[truth]) for each in _SIMULATED}
    for column, each in enumerate(_SIMULATED):
        answers[rows, column] = beliefs[each.labeler] ^ (rng.random(len(rows)) < _SLIP[beliefs[each.labeler]])
    np.save(unit.out / ANSWERS_FILE, answers)
    source = (
        f"labels from {options.labels} on {options.place}, which each labeler reverses for {_HABIT[1]:.0%} of the "
        f"roofs and {_HABIT[0]:.0%} of the others in every sitting, and by slips for another {_SLIP[1]:.0%} "
        f"and {_SLIP[0]:.0%}"
    )
    return Roster(sittings=_SIMULATED, seed=options.seed, source=source, is_simulated=True).model_dump()


READ = (
    Stage(inputs.SURVEY, "Reading answers", Work.PREPARE, _survey),
    inputs.PREPARE,
    Stage("measure", "Grouping", Work.GENERATE, _measure, lambda spec, done: len(tiles.listed(done)), tiles.name_tile),
    Stage(table.STAGE, "Joining candidates", Work.AGGREGATE, _join),
    Stage(STAGE, "Listing answers", Work.AGGREGATE, _hand_over),
)
SIMULATE = (*candidates.STAGES, Stage(STAGE, "Simulating labelers", Work.AGGREGATE, _simulate))
