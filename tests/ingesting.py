"""Adding an image as the dashboard does, and seeing its tiles as a browser does."""

import cv2
import numpy as np

from overflight.plans.ingest import PLAN, Incoming, deliver, ingest_job
from overflight.plans.loop import run_stages
from overflight.viewing.pictures import Pictures


def ingest(outs_by_source, resolution_m=None):
    job = ingest_job([Incoming(source=str(s), resolution_m=resolution_m, out=out) for s, out in outs_by_source.items()])
    with run_stages(PLAN, job.spec) as results:
        return deliver(job.spec, results)


def added(source, out, resolution_m=None):
    ingest({source: out}, resolution_m)
    return Pictures(out)


def shown(encoded):
    """Red, green, blue and opacity."""
    stored = cv2.imdecode(np.frombuffer(encoded[0], np.uint8), cv2.IMREAD_UNCHANGED)
    assert encoded[1] == {3: "image/jpeg", 4: "image/png"}[stored.shape[2]]
    return cv2.cvtColor(stored, cv2.COLOR_BGRA2RGBA if stored.shape[2] == 4 else cv2.COLOR_BGR2RGBA).astype(int)
