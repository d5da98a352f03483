"""A simulated labeler at a dashboard of its own, from no labels on."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from overflight.errors import JobError
from overflight.labeling.labeler import Labeler
from overflight.studies.sets import LabelledSet
from overflight_dashboard.cold_start.desk import Api, HttpDesk
from overflight_dashboard.web.server import dashboard
from overflight_dashboard.web.settings import WebSettings
from overflight_workers.catalogue import accounts
from overflight_workers.catalogue.tables import Role


class Stop(NamedTuple):
    answers: int
    model: Path | None  # None while there is none
    audit_roc_area: float | None  # as the labeling view showed it


@contextmanager
def own_dashboard(folder: Path, images: Path, workers: int | None) -> Iterator[Api]:
    """On loopback and in `folder`, whatever the user's settings say."""
    (folder / "images").symlink_to(images)  # the setting cannot hold a path with a comma
    unset = dict.fromkeys(("broker_url", "database_url", "store_url", "public_url", "proxy"))
    settings = WebSettings(workspace=folder / "workspace", sources=str(folder / "images"), **unset)
    with dashboard(settings, "127.0.0.1", 0, workers) as (server, origin, workspace):
        with workspace.write() as record:
            _, token = accounts.new_token(record, accounts.add(record, "simulated labeler", Role.OPERATOR), "study")
        threading.Thread(target=server.run, daemon=True).start()
        yield Api(origin, token)


def label(
    api: Api,
    labelled: LabelledSet,
    labeler: Labeler,
    image_names: Sequence[str],
    settings: dict[str, object],
    stops: Sequence[int],
    folder: Path,
    say: Callable[[int], None],
) -> list[Stop]:
    """Answer in a new project, and download its model after each of these numbers of answers."""
    project = api("POST", "projects", {"name": folder.name, "target": labelled.target})["id"]
    images = {"locations": [api("GET", "sources")["items"][0]["location"]], "resolution_m": labelled.resolution_m}
    adding = api("POST", f"projects/{project}/images", images)["id"]
    api.until(f"jobs/{adding}", lambda job: job["state"] not in ("running", "computed"))
    for image in api("GET", f"projects/{project}/images?per_page=500")["items"]:
        if image["error"]:
            raise JobError(image["error"])
    api("PATCH", f"projects/{project}/labeling", {"is_on": True, "repeat_share": 0, **settings})
    folder.mkdir()
    desk, given, reached = HttpDesk(api, project, image_names), 0, []
    for stop in stops:
        given += labeler.work(desk, stop - given)
        state, model = desk.settled(), None
        if state["model_id"]:
            (model := folder / str(stop)).write_bytes(api.raw("GET", f"models/{state['model_id']}/file"))
        reached.append(Stop(given, model, state["curve"][-1]["roc_area"]))
        say(given)
        if given < stop:  # nothing was left to ask
            break
        if state["learned_edits"] < state["edits"] < stops[-1]:  # as the loop would by itself, in a minute's pause
            api("POST", f"projects/{project}/labeling/retrain")
    return reached
