"""Adding images: each is made ready once, for the map and for all later jobs."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path

from overflight import s3
from overflight.errors import ImageError, InputError
from overflight.files import Data, File
from overflight.imagery import buckets
from overflight.imagery.limits import MAX_SIDE_PX
from overflight.imagery.pixels import prepared
from overflight.imagery.raster import Raster
from overflight.imagery.reading import AS_SAVED, ImageReading
from overflight.imagery.uploads import UPLOAD_ENDINGS, check_image, check_upload, worded_for_a_page
from overflight.outputs import whole_or_nothing, writing_in
from overflight.plans.inputs import title_naming
from overflight.plans.linking import link
from overflight.plans.plan import Job, Json, Results, Stage, Unit, Work
from overflight.plans.tile_list import TileList
from overflight.viewing.levels import Levels
from overflight.viewing.pictures import MANIFEST, PREPARED, Manifest
from overflight.viewing.pyramid import Pyramid, first_stored_level

_SMALL_PX, _SMALL_IMAGES = 40_000_000, 20


class Incoming(Data):
    source: str  # a path, or s3://bucket/key
    resolution_m: float | None  # counts only where the image has no georeferencing
    out: Path  # the image's own folder, which may already hold the source
    reading: ImageReading = AS_SAVED

    @property
    def name(self) -> str:
        return self.source.rpartition("/")[2]

    @property
    def is_in_bucket(self) -> bool:
        return self.source.startswith(s3.SCHEME)

    @property
    def is_uploaded(self) -> bool:
        return not self.is_in_bucket and Path(self.source).parent.resolve().is_relative_to(self.out.resolve())

    def described(self, file: File) -> Raster:
        path = file.unchanged(by_window=True)  # a mosaic was checked as it was then
        raster = (check_upload if self.is_uploaded else check_image)(path, self.resolution_m, self.reading)
        return raster.model_copy(update={"file": file})


class Added(Data):
    name: str
    out: Path
    error: str | None


class Ingested(Data):
    images: list[Added]


def ingest_job(images: list[Incoming]) -> Job:
    if not images:
        raise ImageError("No images were given.")
    given: list[Json] = []
    for image in images:
        source, file = image.source, None
        if not image.is_in_bucket:
            source = str(Path(source).absolute())
            with suppress(InputError):  # its unit says so, and the others go on
                file = File.at(Path(source)).model_dump(mode="json")
        placed = image.model_copy(update={"source": source, "out": image.out.absolute()})
        given.append({"incoming": placed.model_dump(mode="json"), "file": file})
    return Job("ingest", {"incoming": given}, title_naming("Add", [image.name for image in images]), _is_small(images))


def _is_small(images: list[Incoming]) -> bool:
    if len(images) > _SMALL_IMAGES or any(image.is_in_bucket for image in images):
        return False
    total_px = 0
    for image in images:
        with suppress(InputError):
            raster = image.described(File.at(Path(image.source)))
            rows, cols = map(max, raster.shape, Levels(raster).grid.shape)
            total_px += rows * cols * (8 if image.name.lower().endswith(".jp2") else 1)  # which is slow to decode
    return total_px <= _SMALL_PX


def _incoming(spec: Json, number: int) -> Incoming:
    return Incoming.model_validate(spec["incoming"][number]["incoming"])


def _keeping_the_error(run: Callable[[Unit], Json]) -> Callable[[Unit], Json]:
    """A bad image is a result, so that it does not fail the job's other images."""

    @wraps(run)
    def guarded(unit: Unit) -> Json:
        try:
            return run(unit)
        except s3.UnreadError:
            raise  # the bucket may be at fault, so it is worth another try
        except InputError as error:
            return {"error": str(error)}

    return guarded


@_keeping_the_error
def _prepare(unit: Unit) -> Json:
    """The unit's folder is laid out as the image's own will be."""
    image, start = _incoming(unit.spec, unit.index), 0.0
    if image.is_in_bucket:
        if not image.name.lower().endswith(UPLOAD_ENDINGS):
            raise ImageError(f"{image.source} is not a self-contained image ({', '.join(UPLOAD_ENDINGS)}).")
        fetched = buckets.fetch(image.source, unit.out, lambda share: unit.report(share / 2))
        raster, start = check_upload(fetched, image.resolution_m, image.reading), 0.5
    else:
        file = unit.spec["incoming"][unit.index]["file"]
        with worded_for_a_page(image.out):
            raster = image.described(File.model_validate(file) if file else File.at(Path(image.source)))
    if Levels(raster).grid.shape[0] > MAX_SIDE_PX:
        raise ImageError(
            f"{image.name} has pixels of {raster.pixel_m[0]:.3g} by {raster.pixel_m[1]:.3g} m: too oblong."
        )
    (unit.out / PREPARED).mkdir()
    with worded_for_a_page(raster.file.path.parent):
        raster = prepared(raster, unit.out / PREPARED, lambda share: unit.report(start + (1 - start) * share))
        raster = raster.model_copy(update={"needs_copy": False, "needs_stretch": False})
        return Manifest(raster=raster, first_stored_level=first_stored_level(raster)).model_dump(mode="json")


def _pyramid(results: Results, number: int) -> Pyramid | None:
    manifest = Manifest.model_validate(results.value("prepare", number))
    return Pyramid(Levels(manifest.raster), manifest.first_stored_level) if manifest.raster else None


def _divide(unit: Unit) -> Json:
    pyramids = (_pyramid(unit.earlier, number) for number in range(unit.earlier.count("prepare")))
    TileList(unit.out / "parts.npy").save({n: range(each.parts if each else 0) for n, each in enumerate(pyramids)})
    return {}


def _parts(results: Results) -> TileList:
    return TileList(results.folder("divide") / "parts.npy")


@_keeping_the_error
def _draw(unit: Unit) -> Json:
    number, part = _parts(unit.earlier)[unit.index]
    pyramid = _pyramid(unit.earlier, number)
    assert pyramid is not None
    with worded_for_a_page(pyramid.levels.raster.file.path.parent):
        pyramid.draw_part(part, unit.out, unit.report)
    return {}


def _join(unit: Unit) -> Json:
    if (pyramid := _pyramid(unit.earlier, unit.index)) is None:
        return unit.earlier.value("prepare", unit.index)
    parts = list(_parts(unit.earlier).of_image(unit.index))
    if failure := next(filter(None, (unit.earlier.value("draw", part) for part in parts)), None):
        return failure
    pyramid.join([unit.earlier.folder("draw", part) for part in parts], unit.out, unit.report)
    return unit.earlier.value("prepare", unit.index)


def deliver(spec: Json, results: Results) -> Ingested:
    """The manifest is written last, so a folder that has one is whole."""
    added = []
    for number in range(_count_images(spec, results)):
        image, manifest = _incoming(spec, number), Manifest.model_validate(results.value("join", number))
        with writing_in(image.out / PREPARED):
            if manifest.raster:
                _link_all(results.folder("prepare", number), image.out)
                _link_all(results.folder("join", number), image.out / PREPARED)
                manifest = manifest.model_copy(update={"raster": _as_delivered(manifest.raster, image)})
            with whole_or_nothing(image.out / PREPARED / MANIFEST) as draft:
                draft.write_text(manifest.model_dump_json(), "utf-8")
        added.append(Added(name=image.name, out=image.out, error=manifest.error))
    return Ingested(images=added)


def _as_delivered(raster: Raster, image: Incoming) -> Raster:
    path = raster.file.path
    if image.is_in_bucket:
        path = Path(path.name)
    elif image.is_uploaded:
        path = path.parent.resolve().relative_to(image.out.resolve()) / path.name
    copy = raster.copy_path and Path(PREPARED, raster.copy_path.name)
    return raster.model_copy(update={"file": raster.file.model_copy(update={"path": path}), "copy_path": copy})


def _link_all(made: Path, folder: Path) -> None:
    for source in filter(Path.is_file, made.rglob("*")):
        target = folder / source.relative_to(made)
        if target.exists() and File.at(target).model_copy(update={"path": source.absolute()}) == File.at(source):
            continue
        link(source, target)


def _count_images(spec: Json, results: Results) -> int:
    return len(spec["incoming"])


def _name_image(spec: Json, results: Results, index: int) -> str:
    return _incoming(spec, index).name


def _name_part(spec: Json, results: Results, index: int) -> str:
    number, part = _parts(results)[index]
    return f"{_incoming(spec, number).name}, part {part + 1}"


PLAN = (
    Stage("prepare", "Preparing images", Work.PREPARE, _prepare, _count_images, _name_image, deadline_s=24 * 3600),
    Stage("divide", "Dividing the work", Work.PREPARE, _divide),
    Stage("draw", "Drawing the map", Work.PREPARE, _draw, lambda spec, done: len(_parts(done)), _name_part),
    Stage("join", "Joining the map", Work.STITCH, _join, _count_images, _name_image),
)
