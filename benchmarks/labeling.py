"""How quickly labeling answers with a million candidates, and how good a model its answers give."""

import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from affine import Affine

from benchmarks.county import behind_the_scenes, county, detecting, out_of, ten_gigapixels
from benchmarks.harness import WORK, folder_of, header, overflight, row, train
from benchmarks.labeling_keys import measure
from overflight.imagery.ground import moved
from overflight.imagery.raster import describe
from overflight.imagery.tiles import Tiling
from overflight.labeling import audit, judging
from overflight.labeling.pool import Pool, write_pool
from overflight.labeling.verdicts import verdicts
from overflight_workers.catalogue.tables import Labeling
from serving import PASSWORD, Client, until

_CANDIDATES = 1_000_000
_LABELERS = 20
_SECONDS = 45
_PRESSES = 150


def _swell(folder: Path) -> int:
    """A round samples the ground, and so has fewer than a million candidates. Lay copies of them on more ground."""
    pool = Pool(folder)
    grid = describe(ten_gigapixels()).grid(pool.origin.subject.resolution_m)
    places, count = [], 0
    with TemporaryDirectory(dir=WORK) as name:
        for tile, (number, place) in zip(Tiling(grid.shape, 512, 64), cycle(enumerate(pool.origin.places))):
            part, (dy, dx) = pool.part(number), np.subtract(tile.core[:2], place.tile.core[:2])
            shift = grid.to_image @ Affine.translation(dx, dy) @ ~grid.to_image
            replace(part, outlines=moved(part.outlines, shift)).save(Path(name, f"{len(places)}.npz"))
            places.append(place.model_copy(update={"tile": tile}))
            if (count := count + len(part.outlines)) >= _CANDIDATES:
                break
        shutil.rmtree(folder)
        pool = write_pool(
            folder, pool.origin.model_copy(update={"places": tuple(places)}), lambda n: Path(name, f"{n}.npz")
        )
    said = verdicts(pool, {})
    audit.draw(pool, judging.of_outlines(pool, said).scores(pool), ~said.is_settled)
    return len(pool)


def _label(team: list[Client], project: int) -> dict[str, list[float]]:
    """Each saves one answer a second, and fetches questions and their pictures as the page does."""
    times: dict[str, list[float]] = defaultdict(list)

    def timed(kind: str, client: Client, *request: object) -> dict:
        began = time.perf_counter()
        answer = client(*request)
        times[kind].append(time.perf_counter() - began)
        return answer

    def work(number: int) -> None:
        client, rng, held, seen = team[number], np.random.default_rng(number), [], set()
        start = time.monotonic() + rng.random()
        for second in range(_SECONDS):
            if len(held) < 5:
                held = timed("Fetching questions", client, "POST", f"projects/{project}/questions", {"count": 8})[
                    "items"
                ]
                for question in (each for each in held if each["id"] not in seen):
                    timed("A question's picture", client, "GET", question["picture"])
                    seen.add(question["id"])
            time.sleep(max(start + second - time.monotonic(), 0))
            meaning = rng.choice(["yes", "no", "rough"]).item()
            edit = {"key": uuid.uuid4().hex, "kind": "answer", "question_id": held.pop(0)["id"], "meaning": meaning}
            assert (
                timed("Saving", client, "POST", f"projects/{project}/edits", {"edits": [edit]})["items"][0]["refusal"]
                is None
            )
            if second % 5 == number % 5:
                timed("The loop's state", client, "GET", f"projects/{project}/labeling")

    with ThreadPoolExecutor(len(team)) as threads:
        list(threads.map(work, range(len(team))))
    began = time.perf_counter()
    until(lambda: not team[0]("GET", f"projects/{project}/labeling")["is_following"])
    times["The judge catching up with the last answer (once)"].append(time.perf_counter() - began)
    return times


def run(names: Sequence[str]) -> None:
    with county() as (client, project, _, version):
        loop, tag = f"projects/{project}/labeling", uuid.uuid4().hex[:4]
        team = [client.invite(f"labeler {tag} {number}", "labeler") for number in range(_LABELERS)]
        for labeler in team:
            client("PUT", f"projects/{project}/members/{labeler('GET', 'me')['id']}")
        if client("GET", loop)["candidates"] < _CANDIDATES:
            client("PATCH", loop, {"is_on": True})
            until(lambda: client("GET", loop)["state"] == "ready")
            with behind_the_scenes() as workspace:
                count = _swell(out_of(workspace.get(Labeling, project).pool_job_id))
                with workspace.write() as record:
                    labeling = record.get(Labeling, project)
                    labeling.candidates, labeling.revision = count, labeling.revision + 1
                    labeling.error = "Rounds are held back, since one would sample the ground again."
        until(lambda: not client("GET", loop)["is_following"])
        print(f"{client('GET', loop)['candidates']:,} candidates.\n")

        def both() -> dict[str, list[float]]:
            presses_ms = measure(client.url, "operator", PASSWORD, project, _PRESSES)
            return {"Key press to next candidate drawn": [each / 1000 for each in presses_ms]} | _label(team, project)

        idle = both()
        with detecting(client, project, version):
            busy = both()
    header("ms", "Idle: median", "95th percentile", "Detecting: median", "95th percentile", "Timed")
    for kind in idle:
        figures = (round(1000 * np.percentile(times[kind], share)) for times in (idle, busy) for share in (50, 95))
        row(kind, *figures, f"{len(busy[kind]):,}")


def cold_start(names: Sequence[str]) -> None:
    summaries = {}
    for name in (name for name in ("santa-rosa", "neon", "canopy") if name in names):
        if not (model := WORK / f"{name}.model").exists():
            train(name)
        options = "--set", folder_of(name), "--model", model, "--out", WORK / f"cold-start-{name}"
        summaries[name] = overflight("study", "cold-start", *options).result["summary"]
    stops = [point["answers"] for summary in list(summaries.values())[:1] for point in summary["curves"]["active"]]
    header("Set", "Choice", *map(str, stops), "Every label", "Share at 500")
    for name, summary in summaries.items():
        for choice, curve in summary["curves"].items():
            share = next((f"{each['share_of_full_score']:.1%}" for each in curve if each["answers"] == 500), "")
            row(f"`{name}`", choice, *(point["score"] for point in curve), summary["full_score"], share)
