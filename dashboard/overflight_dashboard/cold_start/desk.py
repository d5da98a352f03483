"""A labeler's desk at a dashboard, reached through its HTTP API alone."""

import json
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import shapely

from overflight.errors import JobError
from overflight.labeling.labeler import Question
from overflight.labels.marks import Meaning

_AT_A_TIME = 10  # answers, after which the labeler lets the loop catch up
_LEAST_PAUSE_S, _MOST_PAUSE_S = 0.3, 2.0


class Api:
    def __init__(self, origin: str, token: str) -> None:
        self._address, self._token = urlsplit(origin).netloc, token

    def raw(self, method: str, path: str, body: object = None) -> bytes:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        with closing(HTTPConnection(self._address, timeout=600)) as connection:
            connection.request(method, f"/api/v1/{path}", None if body is None else json.dumps(body), headers)
            content = (response := connection.getresponse()).read()
        if response.status >= 300:
            raise JobError(f"The dashboard refused {method} {path}: {json.loads(content)['message']}")
        return content

    def __call__(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.raw(method, path, body))

    def until(self, path: str, is_done: Callable[[Any], bool]) -> Any:
        began = time.monotonic()
        while not is_done(state := self("GET", path)):
            time.sleep(min(_LEAST_PAUSE_S + (time.monotonic() - began) / 10, _MOST_PAUSE_S))
        return state


class HttpDesk:
    """It waits for the judge and for each retraining, so that a slow machine does not ask stale questions."""

    def __init__(self, api: Api, project_id: int, image_names: Sequence[str]) -> None:
        self._api, self._project = api, f"projects/{project_id}"
        self._numbers = {name: number for number, name in enumerate(image_names)}
        self._held: deque[Question] = deque()

    def settled(self) -> Any:
        """The loop's state, once it has followed every answer."""
        state = self._api.until(
            f"{self._project}/labeling", lambda now: now["error"] or not (now["is_following"] or now["is_retraining"])
        )
        if state["error"]:
            raise JobError(state["error"])
        return state

    def next_question(self) -> Question | None:
        if not self._held:
            self.settled()
            for each in self._api("POST", f"{self._project}/questions", {"count": _AT_A_TIME})["items"]:
                outline = shapely.union_all([shapely.Polygon(rings[0], rings[1:]) for rings in each["polygons"]])
                self._held.append(Question(self._numbers[each["image_name"]], outline, each["id"]))
        return self._held.popleft() if self._held else None

    def answer(self, question: Question, meaning: Meaning) -> None:
        edit = {"key": uuid.uuid4().hex, "kind": "answer", "question_id": question.ticket, "meaning": meaning}
        if refusal := self._api("POST", f"{self._project}/edits", {"edits": [edit]})["items"][0]["refusal"]:
            raise JobError(refusal)
