"""Candidates for every target with no model: roofs from the grouping, crowns from blobs, cover from superpixels."""

from overflight.imagery.pixels import Patch
from overflight.labeling.cold.blobs import blobs
from overflight.labeling.cold.guesses import Guesses
from overflight.labeling.cold.rooftops import rooftops
from overflight.labeling.cold.superpixels import superpixels
from overflight.roofs.filters import Filters
from overflight.targets import Target


def usual_size_m(target: Target) -> float:
    """For when nobody says how large the things are."""
    return 3.5 if target.is_round else 12.0


def guess(target: Target, patch: Patch, resolution_m: float, size_m: float, filters: Filters | None = None) -> Guesses:
    if not target.is_countable:
        return superpixels(patch, size_m / resolution_m)
    return blobs(patch, size_m / resolution_m) if target.is_round else rooftops(patch, resolution_m, filters)
