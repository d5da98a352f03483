"""A cluster at its worst: each stage runs on a new machine that has the store and none of the user's files."""

import json
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

import overflight
from material import paint, scatter, write_image, write_shapes
from overflight.plans.plan import Unit, plan_named
from overflight_workers.site import Site
from overflight_workers.store import Store


class Done:
    def __init__(self, files, values):
        self._files, self._values = files, values

    def count(self, stage):
        return len(self._values[stage])

    def value(self, stage, index=0):
        return json.loads(self._values[stage][index])

    def folder(self, stage, index=0):
        return self._files.finished(stage, index, 1)


class Scattered:
    """A runner. The user's files are in `desk`, and those of the dashboard's projects in `projects`."""

    def __init__(self, folder, bucket_url):
        self.site = Site("", str(folder / "home"), "redis://unused", bucket_url)
        self.store = Store(self.site)
        self.desk, self.projects = folder / "desk", folder / "home/projects"
        self.desk.mkdir()
        self.projects.mkdir(parents=True)
        self._folder, self._numbers = folder, count(1)

    def machine(self):
        if self.site.bucket_url is None:
            return Store(self.site)
        return Store(replace(self.site, store_folder=str(self._folder / f"machine {next(self._numbers)}")))

    @contextmanager
    def __call__(self, job):
        job_id, spec, values = next(self._numbers), json.loads(json.dumps(job.spec)), {}
        own = self.store.files(job_id, "key")
        own.start_afresh()
        own.stage(spec, print)
        with self._away(self.desk, *([self.projects] if self.site.bucket_url else [])):
            for stage in plan_named(job.plan):
                machine = self.machine()
                with (files := machine.files(job_id, "key")).reading():
                    total = stage.count(spec, Done(files, values))
                values[stage.name] = [self._run(machine, job_id, stage, index, spec, values) for index in range(total)]
        with own.reading():
            yield Done(own, values)
        own.delete()

    def _run(self, store, job_id, stage, index, spec, values):
        files = store.files(job_id, "key")
        with (
            files.reading(),
            files.checkpoints(stage.name, index, 1) as kept,
            files.attempt(stage.name, index, 1) as out,
        ):
            return json.dumps(
                stage.run(Unit(spec, index, Done(files, values), out, kept[0], store.cache, lambda _: None))
            )

    @contextmanager
    def _away(self, *folders):
        hidden = [folder.rename(f"{folder} hidden") for folder in folders]
        try:
            yield
        finally:
            for folder, path in zip(folders, hidden, strict=True):
                Path(path).rename(folder)


@pytest.fixture
def on_folder(tmp_path):
    return Scattered(tmp_path, None)


@pytest.fixture
def on_bucket(tmp_path, bucket):
    return Scattered(tmp_path, f"{bucket.url}/our store")


@pytest.fixture(params=["on_folder", "on_bucket"])
def scattered(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("street"), scatter((224, 224), 1)
    made = SimpleNamespace(
        folder=folder,
        truth=truth,
        pixels=(pixels := paint(truth, (224, 224))),
        image=write_image(folder / "street.tif", pixels, tiled=True),
        labels=write_shapes(folder / "street.shp", truth),
        model=folder / "roofs.model",
        options={"operators": "match_colours,threshold,components", "policy": "static"},
    )
    overflight.train(made.image, made.labels, "roofs", made.model, **made.options)
    return made
