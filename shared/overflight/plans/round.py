"""A round of the labeling loop: learn from the marks so far, and make the next pool of candidates."""

import shutil
import uuid
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from overflight.errors import InputError, OutputError
from overflight.files import Data, File, files_in
from overflight.imagery.pixels import Patch, read
from overflight.imagery.raster import Grid, Raster
from overflight.labeling import audit, judging
from overflight.labeling.advice import model_with
from overflight.labeling.cold import usual_size_m
from overflight.labeling.models import STEPS, has_enough, model_of
from overflight.labeling.pool import Origin, Part, Place, Pool, write_pool
from overflight.labeling.proposals import cold_part, with_network
from overflight.labeling.sampling import choose_places, subject_for
from overflight.labeling.teaching import Beliefs, lessons_from
from overflight.labeling.verdicts import verdicts
from overflight.labels.marks import Marks, Meaning, load_marks
from overflight.learning.about import About
from overflight.learning.model import load_model, load_unchanged
from overflight.operators.contract import Course
from overflight.outputs import refuse_unwritable, writing_in
from overflight.plans import inputs
from overflight.plans.plan import Job, Json, Results, Stage, Unit, Work
from overflight.plans.trial import ARRAYS, arrays_in, save_arrays
from overflight.roofs.part_labels import PartLabel
from overflight.targets import TARGETS, target_named

MODEL = "model"
_PART = "part.npz"


class Options(Data):
    target: str
    marks: dict[int, File]  # by image
    previous: File | None  # the description in the last round's folder
    out: Path
    seed: int
    size_m: float
    steps: int
    parts: tuple[PartLabel, ...]


class Round(Data):
    folder: Path  # for `Pool`, and to be the next round's `previous`
    model: Path | None  # None while there are too few marks to learn from
    about: About | None
    candidates: int
    marks: dict[Meaning, int]


def round_job(
    rasters: Sequence[Raster],
    target: str,
    marks: Path,
    previous: Path | None,
    out: Path,
    seed: int = 0,
    size_m: float | None = None,
    *,
    steps: int = STEPS,
    parts: Sequence[PartLabel] = (),
) -> Job:
    """`marks` is a folder of files from `write_marks`, named after their images, and must not hold the audit sample.

    `out` is a folder that does not exist yet. Keep `seed` and `size_m` from round to round: the seed chooses the
    ground, and with another size the network starts afresh.
    """
    wanted = target_named(target)
    if not rasters:
        raise InputError("No images were given.")
    if seed < 0 or steps < 1:
        raise InputError(f"The seed must be 0 or more and the steps 1 or more, not {seed} and {steps}.")
    finest_m = min(raster.resolution_m for raster in rasters)
    if size_m is not None and not finest_m <= size_m <= 10_000:
        raise InputError(f"The typical size must be from a pixel, {finest_m:.3g} m, to 10,000 m, not {size_m}.")
    _refuse_taken(out)
    numbers = {raster.stem: number for number, raster in enumerate(rasters)}
    files = files_in(marks, (".gpkg", ".geojson"))
    for stem, count in Counter(path.stem for path in files).items():
        if stem not in numbers or count > 1:
            raise InputError(f"{marks} has {count} file(s) of marks named {stem}, but each needs an image of its own.")
    fewest = min(rasters, key=lambda raster: len(raster.bands))
    ready = [
        raster.with_bands(len(fewest.bands), fewest.name).measured(False, wanted.has_heights) for raster in rasters
    ]
    options = Options(
        target=wanted.name,
        marks={numbers[path.stem]: File.at(path) for path in files},
        previous=None if previous is None else File.at(Pool(previous).description),
        out=out.absolute(),
        seed=seed,
        size_m=size_m or usual_size_m(wanted),
        steps=steps,
        parts=tuple(parts),
    )
    return Job("round", inputs.spec_of(options, ready), inputs.title_of(f"Learn {wanted.name} from answers on", ready))


def _refuse_taken(out: Path) -> None:
    refuse_unwritable(out.parent)
    if out.exists():
        raise OutputError(f"{out} exists. Each round needs a new folder, since labelers may still be using the last.")


def _options(spec: Json) -> Options:
    return Options.model_validate(spec["options"])


def _marks(spec: Json) -> dict[int, Marks]:
    return {n: load_marks(file.unchanged(), inputs.given_image(spec, n)) for n, file in _options(spec).marks.items()}


@lru_cache(maxsize=2)
def _origin_in(file: File) -> Origin:
    return Origin.model_validate_json(file.unchanged().read_bytes())


def _origin(done: Results) -> Origin:
    return _origin_in(File.at(done.folder("ground") / "origin.json"))


def _grid(unit: Unit, image: int) -> Grid:
    subject = _origin(unit.earlier).subject
    return inputs.image(unit, image).stretched_like(subject.stretch).grid(subject.resolution_m)


def _seen(unit: Unit, place: Place) -> tuple[Grid, Patch]:
    grid = _grid(unit, place.image)
    return grid, read(grid, place.tile.window)


def _previous(unit: Unit) -> Pool | None:
    """The last round, if its candidates and its network still suit the imagery."""
    file, origin = _options(unit.spec).previous, _origin(unit.earlier)
    return Pool(file.unchanged().parent) if file and origin.can_follow(_origin_in(file)) else None


def _choose_ground(unit: Unit) -> Json:
    options, marks = _options(unit.spec), _marks(unit.spec)
    rasters = [inputs.image(unit, number) for number in range(len(unit.spec["images"]))]
    subject = subject_for(rasters, TARGETS[options.target], options.size_m, marks)
    for raster in rasters:
        raster.refuse_if_coarser_than(subject.resolution_m, "labeling the other images")
    places = choose_places([raster.grid(subject.resolution_m) for raster in rasters], marks, options.seed)
    origin = Origin(subject=subject, size_m=options.size_m, places=places, seed=options.seed, parts=options.parts)
    (unit.out / "origin.json").write_text(origin.model_dump_json(), "utf-8")
    counts = Counter(str(meaning) for own in marks.values() for meaning in own.meanings)
    return {"trains": has_enough(counts), "marks": counts}


def _recall(unit: Unit) -> Json:
    """A place's candidates as the last round left them, or as it would have."""
    origin, previous = _origin(unit.earlier), _previous(unit)
    place = origin.places[unit.index]
    if previous and previous.origin.parts == origin.parts and (number := previous.origin.number_of(place)) is not None:
        part = previous.part(number)
    else:
        grid, patch = _seen(unit, place)
        part = cold_part(origin, grid, place.tile, patch)
        if previous and (previous.folder / MODEL).exists():
            part = with_network(part, load_model(previous.folder / MODEL), grid, place.tile, patch)
    part.save(unit.out / _PART)
    return {}


def _train(unit: Unit) -> Json:
    from overflight.learning.training import fit_from  # JAX takes over a second to import

    done, options, marks, previous = unit.earlier, _options(unit.spec), _marks(unit.spec), _previous(unit)
    origin = _origin(done)
    pool = write_pool(unit.out / "taught", origin, lambda place: done.folder("recall", place) / _PART)
    lessons = lessons_from(Beliefs.of(pool, marks), marks, lambda place: _seen(unit, place))
    del pool
    shutil.rmtree(unit.out / "taught")
    subject, count = origin.subject, sum(len(own.shapes) for own in marks.values())
    seed, parts_objects = options.seed + count, not subject.is_scored_by_pixels
    course = Course(lessons, parts_objects, seed, options.steps, unit.checkpoints, unit.report, subject.resolution_m)
    earlier = previous.folder if previous and (previous.folder / MODEL).exists() else None
    before = load_model(earlier / MODEL).about.training if earlier else None
    network, held = fit_from(course, arrays_in(earlier) if earlier else None)
    steps, objects = options.steps + (before.steps if before else 0), done.value("ground")["marks"][Meaning.YES]
    model_of(origin, network, lessons, steps, objects).save(unit.out / MODEL)
    save_arrays(unit, held)
    return {}


def _propose(unit: Unit) -> Json:
    place, model = _origin(unit.earlier).places[unit.index], File.at(unit.earlier.folder("train") / MODEL)
    old, (grid, patch) = Part.load(unit.earlier.folder("recall", unit.index) / _PART), _seen(unit, place)
    with_network(old[old.is_cold], load_unchanged(model), grid, place.tile, patch).save(unit.out / _PART)
    return {}


def _gather(unit: Unit) -> Json:
    done, previous = unit.earlier, _previous(unit)
    trains = bool(done.count("train"))
    pool = write_pool(unit.out, _origin(done), lambda n: done.folder("propose" if trains else "recall", n) / _PART)
    said = verdicts(pool, _marks(unit.spec))
    judges = judging.of_outlines(pool, said)
    audit.draw(pool, judges.scores(pool), ~said.is_settled)
    source = done.folder("train") if trains else previous.folder if previous else None
    if source and (source / MODEL).exists():  # even if marks were taken back, the candidates are this network's
        model_with(load_model(source / MODEL), judges).save(unit.out / MODEL)
        shutil.copyfile(source / ARRAYS, unit.out / ARRAYS)
    return {}


def deliver(spec: Json, results: Results) -> Round:
    """The folder appears whole. Delivering the same round again changes nothing."""
    out, made = _options(spec).out, results.folder("pool")
    if not (out.exists() and Pool(out).origin == Pool(made).origin and len(Pool(out)) == len(Pool(made))):
        _refuse_taken(out)
        draft = out.with_name(f".draft-{uuid.uuid4().hex}")
        try:
            with writing_in(out.parent):
                shutil.copytree(made, draft)
                draft.rename(out)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    model = out / MODEL if (out / MODEL).exists() else None
    about, marks = load_model(model).about if model else None, results.value("ground")["marks"]
    return Round(folder=out, model=model, about=about, candidates=len(Pool(out)), marks=marks)


def _name_place(spec: Json, done: Results, index: int) -> str:
    place = _origin(done).places[index]
    return f"{inputs.given_image(spec, place.image).name}, {place.tile}"


def _places(spec: Json, done: Results) -> int:
    return len(_origin(done).places)


def _trainings(spec: Json, done: Results) -> int:
    return int(done.value("ground")["trains"])


PLAN = (
    inputs.PREPARE,
    Stage("ground", "Choosing ground", Work.PREPARE, _choose_ground),
    Stage("recall", "Finding first candidates", Work.GENERATE, _recall, _places, _name_place),
    Stage("train", "Training", Work.TRAIN, _train, _trainings, deadline_s=6 * 3600),
    Stage(
        "propose",
        "Generating candidates",
        Work.GENERATE,
        _propose,
        lambda spec, done: _trainings(spec, done) * _places(spec, done),
        _name_place,
    ),
    Stage("pool", "Gathering candidates", Work.AGGREGATE, _gather),
)
