from types import SimpleNamespace

import numpy as np
import pytest

from material import paint, scatter, write_image, write_shapes
from serving import Client, serve

QUICK = {"operators": "match_colours,threshold,components"}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    made = {}
    for name, seed in (("taught", 1), ("unseen", 2)):
        truth = scatter((560, 672), seed)
        made[name] = SimpleNamespace(
            truth=np.array(truth),
            image=write_image(folder / f"{name}.tif", paint(truth, (560, 672), seed)),
            labels=write_shapes(folder / f"{name}.gpkg", truth),
        )
    return SimpleNamespace(folder=folder, **made)


@pytest.fixture(scope="module")
def served(tmp_path_factory, scenes):
    with serve(tmp_path_factory.mktemp("served") / "workspace", "--workers", 1, sources=scenes.folder) as served:
        yield served


@pytest.fixture(scope="module")
def owner(served):
    """The first operator."""
    return Client(served.url).join(served.link, "owner")


@pytest.fixture(scope="module")
def town(owner, scenes):
    """A project that has one of everything. Tests that change it put it back."""
    project = owner.new_project()
    taught, unseen = (owner.add_image(project, scene.image) for scene in (scenes.taught, scenes.unseen))
    batch = owner.add_labels(project, scenes.taught.labels)
    training = owner.run(project, "train", **QUICK)
    detection = owner.run(project, "detect", image_ids=[unseen])
    return SimpleNamespace(
        id=project,
        taught=taught,
        unseen=unseen,
        batch=batch,
        training=training,
        model=training["model_id"],
        detection=detection["id"],
        result=f"jobs/{detection['id']}/images/{unseen}",
    )
