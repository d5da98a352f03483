"""A project's imagery: added by a job that makes it ready to view and to map."""

import glob
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from overflight.errors import ImageError, InputError
from overflight.imagery.raster import Raster
from overflight.imagery.reading import AS_SAVED, ImageReading
from overflight.imagery.uploads import UPLOAD_ENDINGS, check_image, check_upload, sidecar_name
from overflight.plans.ingest import Incoming, ingest_job
from overflight.viewing.pictures import Pictures
from overflight_workers.catalogue import labels, orders, uploads
from overflight_workers.catalogue.facts import Facts
from overflight_workers.catalogue.names import by_code_point, folded
from overflight_workers.catalogue.tables import (
    Image,
    Import,
    Label,
    Order,
    OrderedImage,
    Project,
    Upload,
    User,
    new_folder,
)
from overflight_workers.catalogue.workspace import Workspace, found, missing, removed_on_error
from overflight_workers.errors import ConflictError, FieldError

KIND = "ingest"


def add(
    workspace: Workspace,
    project: Project,
    user: User | None,
    upload_ids: Sequence[int],
    locations: Sequence[str],
    resolution_m: float | None,
    reading: ImageReading = AS_SAVED,
) -> int:
    """Queue the job that adds uploaded files, and files that the caller has found to be allowed. All or none."""
    uploaded = uploads.finished(workspace, project, upload_ids)
    seen: list[Raster] = []
    with ExitStack() as folders:

        def incoming(name: str, location: str | None, files: Sequence[Upload] = ()) -> tuple[Image, Incoming]:
            stem = folded(PurePosixPath(name).stem)
            image = Image(project_id=project.id, name=name, stem=stem, location=location, folder=new_folder())
            folder = folders.enter_context(removed_on_error(workspace.folder_of(project, image)))
            for file in files:
                uploads.link_into(workspace, project, file, folder, sidecar_name(file.name, name))
            if location is None:
                seen.append(check_upload(folder / name, resolution_m or 1, reading))
            elif "://" not in location:
                seen.append(check_image(Path(location), resolution_m or 1, reading))
            source = location or str(folder / name)
            return image, Incoming(source=source, resolution_m=resolution_m, reading=reading, out=folder)

        new = [incoming(files[0].name, None, files) for files in _with_sidecars(uploaded)]
        new += [incoming(PurePosixPath(location).name, location) for location in dict.fromkeys(locations)]
        if not new:
            raise InputError("Choose at least one image.")
        _refuse_unscaled([raster for raster in seen if raster.crs is None], resolution_m)
        images, job = [image for image, _ in new], ingest_job([each for _, each in new])
        with workspace.write() as session:
            _refuse_namesakes(session, project, images)
            session.add_all(images)
            session.flush()
            job_id = orders.Draft(workspace, project, user, images).place(session, KIND, job)
            for image in images:
                image.job_id = job_id
    uploads.discard(workspace, project, uploaded)
    return job_id


def _refuse_unscaled(rasters: Sequence[Raster], resolution_m: float | None) -> None:
    """One resolution serves all that have no CRS, so whoever gives it must know which those are."""
    names = ", ".join(raster.name for raster in rasters[:10]) + (f" and {len(rasters) - 10} more" * (len(rasters) > 10))
    scales = [abs(raster.to_map.determinant) ** 0.5 for raster in rasters if not raster.to_map.is_identity]
    if scales and max(scales) > 1.1 * min(scales):
        raise InputError(f"{names} have no CRS, and their world files give pixels of different sizes. Add them apart.")
    if rasters and resolution_m is None:
        asked = "has no CRS, so its scale is unknown. Give the metres a pixel."
        if len(rasters) > 1:
            asked = "have no CRS. Give the metres a pixel for all of these, or add them apart if they differ."
        asked += " Or give the CRS that the world file is in." * bool(scales)
        raise FieldError("resolution_m", f"{names} {asked}")


def _with_sidecars(files: Sequence[Upload]) -> list[list[Upload]]:
    images = [file for file in files if PurePosixPath(file.name).suffix.lower() in UPLOAD_ENDINGS]
    groups = [[image, *(file for file in files if sidecar_name(file.name, image.name))] for image in images]
    if strays := {file.id for file in files} - {file.id for group in groups for file in group}:
        name = next(file.name for file in files if file.id in strays)
        raise ImageError(
            f"{name} is not an image ({', '.join(UPLOAD_ENDINGS)}), nor the world file, .prj or .aux.xml of one."
        )
    return groups


def _refuse_namesakes(session: Session, project: Project, new: Sequence[Image]) -> None:
    names = {
        row.stem: row.name for row in session.execute(select(Image.stem, Image.name).filter_by(project_id=project.id))
    }
    for image in new:
        if image.stem in names:
            raise ConflictError(
                f"{image.name} cannot join {names[image.stem]} in this project, since labels and results go by an "
                "image's name without its ending. Rename one, or delete the old one."
            )
        names[image.stem] = image.name


def file(workspace: Workspace, project: Project, job_id: int) -> None:
    """Record how a delivered job's images came out."""
    with workspace.read() as session:
        images = session.scalars(select(Image).where(Image.job_id == job_id)).all()
    for image in images:
        try:
            image.facts = Facts.of(Pictures(workspace.folder_of(project, image)).raster).model_dump_json()
        except ImageError as error:
            image.error = str(error)
    with workspace.write() as session:
        for image in images:
            row = found(session, Image, image.id)
            row.facts, row.error, row.job_id = image.facts, image.error, None
        labels.note_change(session, project.id, labels.Needs.ROUND)


def ready(workspace: Workspace, project: Project, image_ids: Sequence[int] | None = None) -> list[Image]:
    """These images or, with None, all that are ready. In the order of their names."""
    with workspace.read() as session:
        its_own = select(Image).filter_by(project_id=project.id)
        every = session.scalars(its_own.order_by(by_code_point(Image.stem))).all()
    wanted = {image.id for image in every if image.facts} if image_ids is None else set(image_ids)
    if unknown := wanted - {image.id for image in every}:
        raise missing(Image, min(unknown))
    if not wanted:
        raise ConflictError("Add imagery first." if image_ids is None else "Choose at least one image.")
    return [refuse_unready(image) for image in every if image.id in wanted]


def refuse_unready(image: Image) -> Image:
    if image.facts is None:
        raise ConflictError(image.error or f"{image.name} is not ready yet.")
    return image


def rasters_of(workspace: Workspace, project: Project, images: Sequence[Image]) -> list[Raster]:
    return [Pictures(workspace.folder_of(project, image)).raster for image in images]


def forget_empty_imports(session: Session, project: Project) -> None:
    has_labels = select(Label.id).where(Label.import_id == Import.id).exists()
    for batch in session.scalars(select(Import).where(Import.project_id == project.id, ~has_labels)).all():
        session.delete(batch)


def delete(workspace: Workspace, project: Project, image: Image) -> None:
    """With its labels, its part of every result, and the downloads that hold it."""
    with workspace.write() as session:
        orders.refuse_while_used(session, image)
        folders = [workspace.folder_of(project, image)]
        files: list[Path] = []
        exports: list[int] = []
        parts = select(Order, OrderedImage.number).join(OrderedImage).where(OrderedImage.image_id == image.id)
        for order, number in session.execute(parts).all():
            out = orders.out_of(workspace, project, order)
            exports += [order.job_id] if order.kind == "export" else []
            folders.append(out / str(number))
            stem = glob.escape(PurePosixPath(image.name).stem)
            files += [*out.glob(f"{stem}.overlay.png"), *out.parent.glob(f"labels/**/{stem}.gpkg")]
        session.delete(found(session, Image, image.id))
        session.flush()
        forget_empty_imports(session, project)
        labels.note_change(session, project.id, labels.Needs.ROUND)
    for path in (*folders, *files):
        workspace.store.remove(path)
    for job_id in exports:
        orders.delete(workspace, job_id)
