"""The first stages of training: survey the labels, cut the ground into blocks, and hold some out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from overflight.control.graph import Graph
from overflight.errors import LabelError
from overflight.files import Data, File
from overflight.imagery.ground import centres
from overflight.imagery.pixels import levels_of, read
from overflight.imagery.raster import MAX_ENLARGEMENT, Grid, common_stretch
from overflight.imagery.stretches import Stretch
from overflight.imagery.tiles import Window
from overflight.labels.forms import Form
from overflight.labels.sizes import Sizes
from overflight.labels.survey import Labelled, Survey
from overflight.labels.truth import counted, read_truth
from overflight.learning import blocks
from overflight.learning.about import Approximator, Policy, Subject
from overflight.learning.lessons import Lesson
from overflight.plans import inputs
from overflight.plans.labelled import LABELS, LabelledGround, find_ground, read_labels
from overflight.plans.plan import Json, Results, Stage, Unit, Work
from overflight.roofs.part_labels import PartLabel
from overflight.targets import TARGETS, Target


class Options(Data):
    target: str
    area: File | None
    seed: int
    steps: int | None
    out: Path
    graph: Graph
    policy: Policy
    approximator: Approximator
    price: float | None
    code: str  # so that a job is not resumed after an added operator was edited
    parts: tuple[PartLabel, ...] = ()


class Ground(Data):
    target_name: str
    form: Form
    bands: int
    sizes: Sizes
    resolution_m: float
    blocks: list[blocks.Block]
    left_out: list[str]
    labelled: LabelledGround
    remarks: list[str]

    @property
    def target(self) -> Target:
        return TARGETS[self.target_name]

    @property
    def by_pixels(self) -> bool:
        return self.target.is_scored_by_pixels(self.form)

    def subject(self, stretch: Stretch | None = None, levels: Stretch | None = None) -> Subject:
        """The halo grows with `whole_px` and `cell_px`, and with it the time that detection takes."""
        return Subject(
            target=self.target_name,
            form=self.form,
            bands=self.bands,
            stretch=stretch,
            levels=levels,
            resolution_m=self.resolution_m,
            sizes=self.sizes,
            whole_px=int(np.clip(self.sizes.large_m / self.resolution_m, 64, 128 if self.by_pixels else 192)),
            cell_px=int(np.clip(max(max(block.tile.core.shape) for block in self.blocks), 96, 256)),
        )

    def scaled(self, graph: Graph) -> Graph:
        return replace(graph, size_m=min(self.sizes.typical_m, blocks.LARGEST_PX * self.resolution_m))


class Split(Data):
    """Numbers of blocks. Those with no known pixel are in neither list."""

    training: list[tuple[int, list[Window]]]  # each with the parts of its grid that are held out
    held_out: list[int]
    training_px: int
    training_objects: int


def options_of(spec: Json) -> Options:
    return Options.model_validate(spec["options"])


def ground_of(results: Results) -> Ground:
    return Ground.model_validate(results.value(inputs.SURVEY))


def split_of(results: Results) -> Split:
    return Split.model_validate(results.value("split"))


def lesson_of(results: Results, ground: Ground, number: int, hidden: Sequence[Window] = ()) -> Lesson:
    lesson = blocks.load_lesson(results.folder("cut", number) / "block.npz")
    return blocks.without(lesson, ground.blocks[number].tile.window, hidden)


def hidden_parts(spec: Json, ground: Ground, hidden: Sequence[int]) -> list[list[Window]]:
    grids = {block.image: inputs.given_image(spec, block.image).grid(ground.resolution_m) for block in ground.blocks}
    return blocks.hidden_parts(ground.blocks, grids, hidden)


def name_block(spec: Json, results: Results, number: int) -> str:
    block = ground_of(results).blocks[number]
    return f"{inputs.given_image(spec, block.image).name}, {block.tile}"


def _read_labels(unit: Unit) -> Json:
    options = options_of(unit.spec)
    return read_labels(unit, options.area, TARGETS[options.target])


def _survey(unit: Unit) -> Json:
    options, rasters = options_of(unit.spec), inputs.given_images(unit.spec)
    target = TARGETS[options.target]
    found, labelled = find_ground(unit, target, with_empty=True)
    used, ground_m2 = {number: rasters[number] for number in found.images}, blocks.labelled_m2(found, rasters)
    native_m, by_pixels = (
        median(raster.resolution_m for raster in used.values()),
        target.is_scored_by_pixels(found.form),
    )
    resolution_m = blocks.working_resolution_m(native_m, found.sizes.typical_m, ground_m2, by_pixels)
    for raster in used.values():
        raster.refuse_if_coarser_than(resolution_m, "training on the other images")
    for number, labels in found.with_background.items():
        _with_background(unit.out, number).write_text(labels.model_dump_json(), "utf-8")
        if rasters[number].resolution_m <= MAX_ENLARGEMENT * resolution_m:
            used[number] = rasters[number]
    grids = {number: raster.grid(resolution_m) for number, raster in used.items()}
    return Ground(
        target_name=target.name,
        form=found.form,
        bands=len(rasters[0].bands),
        sizes=found.sizes,
        resolution_m=resolution_m,
        blocks=_blocks(found, grids, ground_m2 / resolution_m**2, options.seed, bool(labelled.partly)),
        left_out=[raster.name for number, raster in enumerate(rasters) if number not in used],
        labelled=labelled,
        remarks=list(found.remarks),
    ).model_dump(mode="json")


def _with_background(folder: Path, image: int) -> Path:
    return folder / f"with-background-{image}.json"


def _blocks(
    found: Survey, grids: Mapping[int, Grid], ground_px: float, seed: int, is_partial: bool
) -> list[blocks.Block]:
    """Those of the labelled ground, and at most as many again that only hold ground which was called empty.

    Such answers are scattered, and each would bring a whole block into memory.
    """
    own = blocks.choose_blocks(found, {number: grids[number] for number in found.images}, ground_px, seed)
    sizes_px = [np.prod(block.tile.core.shape) for block in own]
    if is_partial and sum(sizes_px) > blocks.MAX_GROUND_PX * 3 / 4:  # the districts would leave woodland no room
        both = replace(found, images=found.images | found.with_background)
        return blocks.choose_blocks(both, grids, 2 * blocks.MAX_GROUND_PX, seed)
    wider = replace(found, images=found.with_background)
    their_grids = {number: grids[number] for number in wider.images if number in grids}
    if not their_grids:
        return own
    others = sorted(set(blocks.choose_blocks(wider, their_grids, ground_px, seed)) - set(own))
    room = max(min(len(own), (blocks.MAX_GROUND_PX - sum(sizes_px)) // max(sizes_px, default=1)), 0)
    return own + [others[place] for place in sorted(np.random.default_rng(seed).permutation(len(others))[:room])]


def _stretch(unit: Unit) -> Json:
    used = {block.image for block in ground_of(unit.earlier).blocks}
    rasters = [inputs.image(unit, number) for number in sorted(used)]
    return {"stretch": common_stretch(rasters), "levels": levels_of(rasters)}


def stretch_of(results: Results) -> Stretch | None:
    stretch = results.value("stretch")["stretch"]
    return (stretch[0], stretch[1]) if stretch else None


def _cut(unit: Unit) -> Json:
    ground = ground_of(unit.earlier)
    number, (core, window) = ground.blocks[unit.index]
    raster = inputs.image(unit, number).stretched_like(stretch_of(unit.earlier))
    grid, core = raster.grid(ground.resolution_m), core.within(window)
    patch = read(grid, window)
    wider = _with_background(unit.earlier.folder(inputs.SURVEY), number)
    labels = Labelled.model_validate_json(wider.read_bytes()) if wider.exists() else inputs.labelled(unit, number)
    truth = read_truth(labels, grid, window, patch.valid, ground.form, ground.sizes.typical_m, ground.target.is_round)
    blocks.save_lesson(Lesson(patch, truth, core), unit.out / "block.npz")
    return {
        "known_px": int(truth.known[core.slices].sum()),
        "yes_px": int((truth.known & (truth.ids > 0))[core.slices].sum()),
        "objects": int(counted(centres(truth.shapes), core, truth.known).sum()),
    }


def _split(unit: Unit) -> Json:
    options = options_of(unit.spec)
    cuts = {number: unit.earlier.value("cut", number) for number in range(unit.earlier.count("cut"))}
    usable = [number for number, cut in cuts.items() if cut["known_px"]]
    if not any(cut["yes_px"] for cut in cuts.values()):
        area = inputs.labelled(unit, ground_of(unit.earlier).blocks[0].image).area
        where = f"outside {options.area.path.name if options.area else 'the complete ground'} or " if area else ""
        first = inputs.given_image(unit.spec, 0).name
        raise LabelError(f"Every label lies {where}where the imagery ({first} first) has no data.")
    held_out = [usable[place] for place in blocks.hold_out([cuts[number]["yes_px"] for number in usable], options.seed)]
    training = [number for number in usable if number not in held_out]
    hidden = hidden_parts(unit.spec, ground_of(unit.earlier), held_out)
    return Split(
        training=[(number, hidden[number]) for number in training],
        held_out=held_out,
        training_px=sum(cuts[number]["known_px"] for number in training),
        training_objects=sum(cuts[number]["objects"] for number in training),
    ).model_dump(mode="json")


STAGES = (
    Stage(LABELS, "Reading labels", Work.PREPARE, _read_labels, deadline_s=6 * 3600),
    inputs.PREPARE,
    Stage(inputs.SURVEY, "Finding the labelled ground", Work.PREPARE, _survey, deadline_s=6 * 3600),
    Stage("stretch", "Matching brightness", Work.PREPARE, _stretch),
    Stage("cut", "Cutting blocks", Work.PREPARE, _cut, lambda spec, done: len(ground_of(done).blocks), name_block),
    Stage("split", "Holding blocks out", Work.PREPARE, _split),
)
