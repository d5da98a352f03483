"""A dashboard with one image of ten gigapixels, for the benchmarks of its pages and of labeling."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.harness import WORK, train
from benchmarks.mosaic import SIDE_PX, mosaic
from overflight_workers.catalogue import orders
from overflight_workers.catalogue.tables import Order, Project
from overflight_workers.catalogue.workspace import Workspace, open_workspace
from overflight_workers.settings import Settings
from serving import PASSWORD, Client, serve, until

_ACROSS = 10  # copies of the mosaic
COUNTY_PX = _ACROSS * SIDE_PX
MODEL = WORK / "santa-rosa.model"
_WORKSPACE = WORK / "dashboard"


def ten_gigapixels() -> Path:
    folder = WORK / "sources"
    folder.mkdir(exist_ok=True)
    if not (tile := folder / "mosaic.tif").exists():
        tile.hardlink_to(mosaic())
    with rasterio.open(tile) as small:
        place = f"<SRS>{small.crs.to_string()}</SRS><GeoTransform>{str(small.transform.to_gdal())[1:-1]}</GeoTransform>"
    size, side_px = f'xSize="{SIDE_PX}" ySize="{SIDE_PX}"', COUNTY_PX
    bands = (
        f'<VRTRasterBand dataType="Byte" band="{band}"><ColorInterp>{colour}</ColorInterp>'
        + "".join(
            '<SimpleSource><SourceFilename relativeToVRT="1">mosaic.tif</SourceFilename>'
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
            f'<DstRect xOff="{x * SIDE_PX}" yOff="{y * SIDE_PX}" {size}/></SimpleSource>'
            for x, y in np.ndindex(_ACROSS, _ACROSS)
        )
        + "</VRTRasterBand>"
        for band, colour in enumerate(("Red", "Green", "Blue"), 1)
    )
    text = f'<VRTDataset rasterXSize="{side_px}" rasterYSize="{side_px}">{place}{"".join(bands)}</VRTDataset>'
    if not (folder / "county.vrt").exists():
        (folder / "county.vrt").write_text(text)
    return folder / "county.vrt"


@contextmanager
def county() -> Iterator[tuple[Client, int, int, int]]:
    """An operator, and the ids of the project, the image and the model. The image is added only the first time."""
    if not MODEL.exists():
        train("santa-rosa")
    with serve(_WORKSPACE, "--workers", 2, sources=ten_gigapixels().parent) as served:
        client = Client(served.url)
        if served.link:
            project, began = client.join(served.link, "operator").new_project(), time.perf_counter()
            adding = client("POST", f"projects/{project}/images", {"locations": [str(ten_gigapixels())]})
            while client("GET", f"jobs/{adding['id']}")["state"] == "running":
                time.sleep(1)
            client.finish(adding)
            print(f"Adding the image took {time.perf_counter() - began:.0f} s.\n")
            client("POST", f"projects/{project}/models", {"upload_id": client.upload(project, MODEL)})
        else:
            client.submit("/login", name="operator", password=PASSWORD)
        (project,) = client("GET", "projects")["items"]
        yield client, project["id"], project["cover_image_id"], project["current_model_id"]


def behind_the_scenes() -> AbstractContextManager[Workspace]:
    return open_workspace(Settings(workspace=_WORKSPACE).site())


def out_of(job_id: int) -> Path:
    with behind_the_scenes() as workspace:
        order = workspace.get(Order, job_id)
        return orders.out_of(workspace, workspace.get(Project, order.project_id), order)


@contextmanager
def detecting(client: Client, project: int, version: int) -> Iterator[int]:
    """A detection of the whole image, which keeps both workers busy for far longer than any benchmark."""
    job = client("POST", "jobs", {"project_id": project, "kind": "detect", "model_id": version})["id"]
    until(lambda: (stage := client("GET", f"jobs/{job}")["stage"])["name"] == "generate" and stage["done"] > 1)
    before = client("GET", f"jobs/{job}")["stage"]["done"]
    yield job
    print(f"The detection finished {client('POST', f'jobs/{job}/cancel')['stage']['done'] - before} tiles meanwhile.\n")
    client("DELETE", f"jobs/{job}")
