"""Somebody who draws all along, and sends an edit again until it is acknowledged, as the browser does."""

import threading
import zipfile
from collections import Counter
from http.client import HTTPException
from io import BytesIO
from itertools import product

import shapely

from material import paint, read_layer, write_image

_SIDE_PX, _STEP_PX, _PAUSE_S = 512, 6, 0.4


class Labeler:
    """A context manager, within which it draws."""

    def __init__(self, cluster):
        self._operator, self._folder = cluster.operator, cluster.folder
        self._project = self._operator.new_project("Labeling")
        image = write_image(cluster.folder / "blank.tif", paint([], (_SIDE_PX, _SIDE_PX)))
        self._image = self._operator.add_image(self._project, image)
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._draw, daemon=True)
        self.acknowledged, self._unanswered, self.setbacks = [], [], Counter()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._stop.set()
        if not any(error):
            self._thread.join()

    def _draw(self):
        for x, y in product(range(0, _SIDE_PX - _STEP_PX, _STEP_PX), repeat=2):
            self._unanswered = [(x, y)]
            rings = [list(shapely.box(x, y, x + 4, y + 4).exterior.coords)]
            while not self._save({"key": f"square-{x}-{y}", "kind": "draw", "image_id": self._image, "rings": rings}):
                if self._stop.wait(_PAUSE_S):
                    return
            self.acknowledged.append(self._unanswered.pop())
            if self._stop.wait(_PAUSE_S):
                return

    def _save(self, edit):
        try:
            answer = self._operator.send("POST", f"projects/{self._project}/edits", {"edits": [edit]})
        except (OSError, HTTPException):
            setback = "no answer"
        else:
            setback = answer.json["items"][0]["refusal"] if answer.status == 200 else f"status {answer.status}"
        if setback:
            self.setbacks[setback] += 1
        return not setback

    def discrepancies(self):
        """The corners of the labels that were lost, and of those that are there too often."""
        with zipfile.ZipFile(BytesIO(self._operator("GET", f"projects/{self._project}/labels"))) as archive:
            outlines = read_layer(archive.extract("blank.gpkg", self._folder)).outlines
        kept = Counter(map(tuple, shapely.bounds(outlines)[:, :2].round().astype(int).tolist()))
        return list(Counter(self.acknowledged) - kept), list(kept - Counter(self.acknowledged + self._unanswered))
