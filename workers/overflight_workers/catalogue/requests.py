"""The jobs that can be asked for in a project, and the job that each request makes."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import shapely
from pydantic import Field

from overflight import api
from overflight.files import Data
from overflight.given import rasters_at
from overflight.imagery.raster import Raster
from overflight.learning.about import Approximator, Policy
from overflight.plans import export
from overflight.plans.findings import findings_job
from overflight.plans.learning_curve import learning_curve_job
from overflight.plans.plan import Job
from overflight.studies.catalogue import STUDIES, study_job
from overflight.studies.sets import LabelledSet
from overflight_workers.catalogue import edits, label_files, models, orders
from overflight_workers.catalogue import images as imagery
from overflight_workers.catalogue.label_files import Use
from overflight_workers.catalogue.names import MAX_ID, Id
from overflight_workers.catalogue.orders import Draft
from overflight_workers.catalogue.tables import Image, Order, Project, User, Version
from overflight_workers.catalogue.workspace import Workspace, missing, removed_on_error
from overflight_workers.errors import ConflictError, FieldError

Seed = Annotated[int, Field(ge=0, le=MAX_ID)]
Steps = Annotated[int, Field(ge=1, le=1_000_000)]
Score = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[str, Field(max_length=2000)]
RESULT_KINDS = ("detect", "candidates")
_CURVE_FROM = 0.01


class Request(Data):
    kind: str
    project_id: Id

    @abstractmethod
    def job(self, draft: Draft) -> Job:
        """Also notes in the draft which images and model it uses."""


class _OnImages(Request):
    image_ids: list[Id] | None = Field(None, description="By default all that are ready, or all that are labelled.")
    sun_azimuth_deg: float | None = None
    sun_elevation_deg: Annotated[float, Field(gt=0, le=90)] | None = None
    off_nadir_deg: Annotated[float, Field(ge=0, lt=90)] | None = None
    view_azimuth_deg: float | None = None
    time: Words | None = Field(None, description="Of the flight, with its zone, such as 2024-08-20T11:30+02:00.")

    def rasters(self, draft: Draft, only_labelled: bool = False) -> list[Raster]:
        draft.images = imagery.ready(draft.workspace, draft.project, self.image_ids)
        if only_labelled:
            draft.images = label_files.labelled(draft.workspace, draft.images)
            label_files.refuse_incomplete(draft.workspace, draft.images)
        angles = self.model_dump(include={name for name in type(self).model_fields if name.endswith("_deg")})
        return rasters_at(imagery.rasters_of(draft.workspace, draft.project, draft.images), None, angles, self.time)

    def labels(self, draft: Draft) -> Path:
        return label_files.write_files(
            draft.workspace, draft.project, draft.images, draft.folder / "labels", Use.TRAINING
        )


class Train(_OnImages):
    """Learn a new version of the model from the project's labels. `learning-curve` learns from shares of them."""

    kind: Literal["train", "learning-curve"]
    seed: Seed = 0
    steps: Steps | None = Field(None, description="Of the network's training. By default it follows the ground.")
    policy: Policy = Policy.PER_OBJECT
    operators: Words = Field("standard", description="standard, classical, all, or operators with commas.")
    depth: int = 4
    price: float | None = None
    approximator: Approximator = Approximator.LINEAR

    def job(self, draft: Draft) -> Job:
        rasters = self.rasters(draft, only_labelled=True)
        options = self.model_dump(include={"seed", "steps", "policy", "operators", "depth", "price", "approximator"})
        with draft.workspace.read() as session:
            options["parts"] = edits.part_labels(session, draft.project)
        job = api.training_job(rasters, self.labels(draft), draft.project.target, draft.out / "model", **options)
        return job if self.kind == "train" else learning_curve_job(job, draft.out)


class _WithModel(_OnImages):
    model_id: Id | None = Field(None, description="By default the current model or, for roofs with none, the rules.")

    def model(self, draft: Draft) -> Path | None:
        workspace, project = draft.workspace, draft.project
        with workspace.read() as session:
            draft.model = session.get(Version, self.model_id) if self.model_id else models.current(session, project)
        if self.model_id and (draft.model is None or draft.model.project_id != project.id):
            raise missing(Version, self.model_id)
        if draft.model is None:
            if project.target != "roofs":
                raise ConflictError(f"Train a model first: only roofs can be found without one, not {project.target}.")
            return None
        models.as_set(workspace, project, draft.model).save(path := draft.folder / f"version {draft.model.number}")
        return path


class Detect(_WithModel):
    """Map images. `candidates` keeps all that the operators propose, before the judge chooses."""

    kind: Literal["detect", "candidates"]
    area: Annotated[list[tuple[float, float]], Field(min_length=3, max_length=10_000)] | None = Field(
        None, description="The corners of a polygon on the one image, as column and row."
    )

    def job(self, draft: Draft) -> Job:
        rasters, area = self.rasters(draft), None
        if self.area:
            if len(rasters) != 1:
                raise FieldError("area", f"An area lies on one image, but {len(rasters)} are chosen.")
            drawn = shapely.make_valid(shapely.Polygon(self.area), method="structure", keep_collapsed=False)
            if (area := drawn.intersection(shapely.box(*rasters[0].grid().frame))).area < 1:
                raise FieldError("area", f"The area covers none of {rasters[0].name}.")
            area = area.buffer(0)  # drops the lines along which it only touches the frame
        model = self.model(draft) or draft.project.target
        return findings_job(rasters, model, draft.out, area, candidates=self.kind == "candidates")


class Evaluate(_WithModel):
    """Score a model against the project's labels."""

    kind: Literal["evaluate"]

    def job(self, draft: Draft) -> Job:
        rasters, model, target = self.rasters(draft, only_labelled=True), self.model(draft), draft.project.target
        return api.evaluation_job(rasters, model, self.labels(draft), draft.out, target=target, curve_from=_CURVE_FROM)


class Export(Request):
    """Write a detection as a file to download. What people accepted, mended or deleted wins over it."""

    kind: Literal["export"]
    job_id: Id = Field(description="Of the detection.")
    image_ids: list[Id] | None = Field(None, description="By default all of the detection's.")
    format: Words = "gpkg"
    least_score: Score | None = Field(None, description="By default the model's threshold.")

    def job(self, draft: Draft) -> Job:
        workspace, project = draft.workspace, draft.project
        with workspace.read() as session:
            if (order := session.get(Order, self.job_id)) is None or order.project_id != project.id:
                raise missing(Order, self.job_id)
            if order.kind not in RESULT_KINDS or order.report is None:
                raise ConflictError(f"Job {self.job_id} is not a finished detection.")
            numbers = orders.numbers_of(session, order)
        draft.images = imagery.ready(workspace, project, list(numbers) if self.image_ids is None else self.image_ids)
        if strays := [image.name for image in draft.images if image.id not in numbers]:
            raise FieldError("image_ids", f"Job {self.job_id} did not map {strays[0]}.")
        folders = [orders.out_of(workspace, project, order) / str(numbers[image.id]) for image in draft.images]
        pairs = list(zip(imagery.rasters_of(workspace, project, draft.images), folders, strict=True))
        corrected = label_files.with_labels(workspace, draft.images, Use.CORRECTIONS) if order.kind == "detect" else []
        folder = label_files.write_files(workspace, project, corrected, draft.folder / "labels", Use.CORRECTIONS)
        return export.export_job(
            pairs, self.format, self.least_score, draft.out, corrections=folder if corrected else None
        )


class Study(Request):
    """Run one of the papers' experiments, on rendered scenes or, with `test_image_ids`, on the project's labels."""

    kind: Literal["study"]
    name: Words
    test_image_ids: list[Id] | None = Field(None, description="Labelled images to test on. The others teach.")
    seed: Seed = 0
    forests: int | None = None
    towns: int | None = None
    depth: int | None = None
    operators: Words | None = None
    steps: Steps | None = None

    def job(self, draft: Draft) -> Job:
        if self.name not in STUDIES:
            raise FieldError("name", f"There is no study {self.name!r}. Choose from {', '.join(STUDIES)}.")
        takes_set = "set" in STUDIES[self.name].options
        if self.test_image_ids is not None and not takes_set:
            raise FieldError("test_image_ids", f"The study {self.name} runs only on rendered scenes.")
        if self.test_image_ids is None and STUDIES[self.name].needs_set:
            raise FieldError("test_image_ids", f"The study {self.name} needs labelled images to test on.")
        options = self.model_dump(include={"forests", "towns", "depth", "operators", "steps"})
        labelled = None if self.test_image_ids is None else self._set(draft, self.test_image_ids)
        job = study_job(self.name, draft.out, seed=self.seed, set=labelled, **options)
        return replace(job, title=f"Study {self.name} on {draft.project.name}") if labelled else job

    def _set(self, draft: Draft, test_ids: list[int]) -> LabelledSet:
        workspace, project = draft.workspace, draft.project
        draft.images = label_files.labelled(workspace, imagery.ready(workspace, project))
        splits: dict[str, list[Image]] = {"train": [], "test": []}
        for image in draft.images:
            splits["test" if image.id in test_ids else "train"].append(image)
        if not all(splits.values()) or len(splits["test"]) < len(set(test_ids)):
            raise FieldError("test_image_ids", "Test on some of the labelled images, and leave at least one to teach.")
        folder = draft.folder / "labels" / "this project"  # reports call a set by its folder's name
        for split, images in splits.items():
            label_files.write_files(workspace, project, images, folder / split / "labels", Use.TRAINING)
        rasters = {split: imagery.rasters_of(workspace, project, images) for split, images in splits.items()}
        return LabelledSet(folder, project.target, None, rasters)


AnyRequest = Annotated[Train | Detect | Evaluate | Export | Study, Field(discriminator="kind")]


def place(workspace: Workspace, project: Project, user: User | None, request: Request) -> int:
    draft = Draft(workspace, project, user)
    with removed_on_error(draft.folder):
        job = request.job(draft)
        with workspace.write() as session:
            return draft.place(session, request.kind, job, request.model_dump_json())
