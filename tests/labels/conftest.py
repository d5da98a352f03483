from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import numpy as np
import pytest

from material import write_image
from overflight.files import File
from overflight.imagery.raster import find_images
from overflight.imagery.tiles import whole
from overflight.labels.reading import LabelReading
from overflight.labels.sources import find_labels
from overflight.labels.survey import survey
from overflight.labels.truth import read_truth


@pytest.fixture(scope="session")
def one_image(tmp_path_factory):
    return find_images([write_image(tmp_path_factory.mktemp("image") / "a.tif", np.zeros((100, 120, 3), np.uint8))])


@pytest.fixture(scope="session")
def read(one_image, tmp_path_factory):
    """What training sees of some labels: the survey, and the truth of each image by its stem."""
    scratch = tmp_path_factory.mktemp("surveys")

    def read(labels, rasters=one_image, area=None, **flags):
        sources = find_labels(labels, rasters, LabelReading(**flags))
        found = survey(rasters, sources, area and File.at(area), True, Path(mkdtemp(dir=scratch)))
        truths = {}
        for number, labelled in found.images.items():
            grid = rasters[number].grid()
            valid = np.ones(grid.shape, bool)
            truths[rasters[number].stem] = read_truth(labelled, grid, whole(grid.shape), valid, found.form, 5, False)
        return SimpleNamespace(form=found.form, remarks=" ".join(found.remarks), truths=truths, **truths)

    return read
