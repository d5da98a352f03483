"""How quickly the dashboard answers on 10 gigapixels and a million objects, idle and with a detection running."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import shapely

from benchmarks.county import COUNTY_PX, MODEL, county, detecting, out_of, ten_gigapixels
from benchmarks.harness import header, row
from overflight import load_model
from overflight.imagery.raster import describe
from overflight.objects.layer import Objects, origins_of
from overflight.viewing.storing import store_findings
from serving import Client

_OBJECTS = 1_000_000
_SECONDS = 45
_CONNECTIONS = 6  # that a browser opens to one host
_SCREEN = (6, 4)  # tiles


def _made_up_objects(features: int) -> Iterator[Objects]:
    rng, side_px, count = np.random.default_rng(0), COUNTY_PX, 20_000
    turn, strip_px = np.linspace(0, 2 * np.pi, 24, endpoint=False), side_px * count // _OBJECTS
    for top in range(0, side_px, strip_px):
        middles = rng.uniform((25, top + 25), (side_px - 25, top + strip_px - 25), (count, 1, 2))
        rims = rng.uniform(8, 20, (count, 1, 1)) * rng.uniform(1, 1.1, (count, 24, 1))
        outlines = shapely.polygons(middles + rims * np.c_[np.cos(turn), np.sin(turn)])
        origins = origins_of(np.zeros(count), np.ones(count), rng.random((count, features)))
        yield Objects(outlines, rng.uniform(0.05, 1, count), origins=origins)


def _browse(
    client: Client, project: int, image: int, result: str, pages: dict[str, list[str]]
) -> dict[str, list[float]]:
    """Jump to a random place and zoom, as fast as the answers come, and open a page after each jump."""
    rng, times = np.random.default_rng(1), defaultdict(list)
    top, near = client("GET", f"images/{image}")["facts"]["top_level"], client("GET", result)["outline_level"]

    def timed(kind: str, path: str) -> None:
        began = time.perf_counter()
        assert client.send("GET", path).status in (200, 204), path
        times[kind].append(time.perf_counter() - began)

    with ThreadPoolExecutor(_CONNECTIONS) as browser:
        end = time.monotonic() + _SECONDS
        while time.monotonic() < end:
            level = int(rng.integers(top + 1))
            count = -(-COUNTY_PX // (256 << level))
            left, upper = (int(rng.integers(max(count - side, 0) + 1)) for side in _SCREEN)
            tiles = [f"{level}/{left + x}/{upper + y}" for x, y in np.ndindex(_SCREEN) if max(x, y) < count]
            wanted = [("Image tile", f"images/{image}/tiles/{tile}") for tile in tiles]
            wanted += [("Result tile", f"{result}/{'outlines' if level <= near else 'shading'}/{t}") for t in tiles]
            wanted += [("An object", f"{result}/objects/{rng.integers(_OBJECTS)}")]
            list(browser.map(timed, *zip(*wanted, strict=True)))

            name = list(pages)[rng.integers(len(pages))]
            began = time.perf_counter()
            timed("One request of a page", f"/projects/{project}")
            list(browser.map(timed, ["One request of a page"] * 9, ["me", *pages[name]]))
            times["A whole page"].append(time.perf_counter() - began)
    return times


def run(names: Sequence[str]) -> None:
    with county() as (client, project, image, version):
        # A real detection in a corner, whose findings are then replaced: a real million would take half an hour.
        stored = client.run(project, "detect", area=[(0, 0), (500, 0), (0, 500)])["id"]
        folder = out_of(stored) / "0"
        shutil.rmtree(folder)
        loaded = load_model(MODEL)
        store_findings(
            folder, loaded, describe(ten_gigapixels()).grid(), _made_up_objects(len(loaded.about.judge.features)), 0.05
        )
        result, own = f"jobs/{stored}/images/{image}", f"projects/{project}"
        assert client("GET", result)["counts"][0] == _OBJECTS

        pages = {
            "projects": ["projects"],
            "imagery": [own, f"{own}/images"],
            "map": [own, f"{own}/images", f"jobs?project_id={project}&image_id={image}", result],
            "models": [own, f"{own}/models", f"models/{version}", f"jobs?project_id={project}&kind=evaluate"],
            "jobs": ["jobs", f"jobs/{stored}"],
            "workers": ["workers", "queues"],
        }
        idle = _browse(client, project, image, result, pages)
        with detecting(client, project, version) as job:
            pages["map"].append(f"jobs/{job}/images/{image}/tiles")
            busy = _browse(client, project, image, result, pages)

    header("ms", "Idle: median", "95th percentile", "Detecting: median", "95th percentile", "Answers timed")
    for kind in idle:
        figures = (round(1000 * np.percentile(times[kind], share)) for times in (idle, busy) for share in (50, 95))
        row(kind, *figures, f"{len(busy[kind]):,}")
