"""Real jobs on rendered towns. Each can be run any number of times, and gives results that can be compared."""

import hashlib
import json
from abc import ABC, abstractmethod
from io import BytesIO
from zipfile import ZipFile

from overflight.scenes import render_town

_CLASSICAL = "match_colours,threshold,components"
_TILE_PX = 192


class Work(ABC):
    def __init__(self, cluster):
        self.cluster, self.jobs = cluster, []

    @abstractmethod
    def _queue(self):
        """Gives the new job's id."""

    @abstractmethod
    def files(self, job):
        """The contents of what a delivered job made."""

    def is_over(self):
        return not self.jobs or self.cluster.history.jobs()[self.jobs[-1]][0] == "delivered"

    def keep_going(self):
        if self.is_over():
            self.jobs.append(self._queue())

    def run(self):
        self.keep_going()
        self.cluster.until(self.is_over, 0.2)
        return self.jobs[-1]

    def digest(self, job):
        return [hashlib.sha256(content).hexdigest() for content in self.files(job)]


class Training(Work):
    """Through the dashboard. It fits the operators, expands every sequence and trains the judge."""

    def __init__(self, cluster, project, **options):
        super().__init__(cluster)
        self._request = {"project_id": project, "kind": "train", **options}

    def _queue(self):
        for entry in self.cluster.disk.glob("*/cache/[!.]*"):  # or no run but the first would compute
            entry.unlink(missing_ok=True)
        return self.cluster.operator("POST", "jobs", self._request)["id"]

    def version(self, job):
        return self.cluster.operator("GET", f"jobs/{job}")["model_id"]

    def files(self, job):
        return [self.cluster.operator("GET", f"models/{self.version(job)}/file")]


class Detection(Work):
    """Through the dashboard."""

    def __init__(self, cluster, project, version):
        super().__init__(cluster)
        self._project, self._version = project, version

    def _queue(self):
        request = {"project_id": self._project, "kind": "detect", "model_id": self._version}
        return self.cluster.operator("POST", "jobs", request)["id"]

    def files(self, job):
        operator = self.cluster.operator
        export = operator.run(self._project, "export", job_id=job, format="geojson")
        files = {}
        for name in (file["name"] for file in export["files"]):
            content = operator.send("GET", f"jobs/{export['id']}/files/{name}").body
            files |= _unzipped(content) if name.endswith(".zip") else {name: content}
        return _maps(files)


class CommandLineDetection(Work):
    def __init__(self, cluster, images, model):
        super().__init__(cluster)
        options = "--out", "maps", "--format", "geojson", "--tile-size", _TILE_PX
        self._arguments = "detect", *images, "--model", model, *options
        self._commands = {}

    def _queue(self):
        before = set(self.cluster.history.jobs())
        command = self.cluster.start(*self._arguments)

        def claims():
            assert command.process.poll() in (None, 0), command.log
            return self.cluster.history.where("job_id <> ALL(%s) AND state = 'running'", list(before))

        self._commands[job := self.cluster.until(claims)[0].job] = command
        return job

    def is_over(self):
        for command in self._commands.values():
            assert command.process.poll() in (None, 0), command.log
        return not any(command.is_alive for command in self._commands.values())

    def files(self, job):
        return _maps({path.name: path.read_bytes() for path in self._commands[job].folder.glob("maps/town*")})


def _unzipped(content):
    with ZipFile(BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _maps(files):
    layers = [json.loads(content) for name, content in files.items() if name.endswith(".geojson")]
    assert layers, list(files)
    assert all(layer["features"] for layer in layers)
    return [files[name] for name in sorted(files)]


def undisturbed(cluster, towns, side_px, network_steps=None):
    """The kinds of work by name, each run once."""
    operator, images = cluster.operator, [cluster.folder / f"town-{seed}.tif" for seed in range(towns)]
    project = operator.new_project()
    for seed, image in enumerate(images):
        render_town(seed, side_px).save(image, image.with_suffix(".geojson"))
        operator.add_image(project, image)
    operator.add_labels(project, images[0].with_suffix(".geojson"))

    works = {"training": Training(cluster, project, operators=_CLASSICAL)}
    if network_steps:
        works["network training"] = Training(cluster, project, steps=network_steps)
    for training in works.values():
        job = training.run()
    (model := cluster.folder / "roofs.model").write_bytes(*training.files(job))
    works["detection"] = Detection(cluster, project, training.version(job))
    works["command line"] = CommandLineDetection(cluster, images, model)
    works["detection"].run()
    works["command line"].run()
    return works
