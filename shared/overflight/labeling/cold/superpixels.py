"""Cover candidates: superpixels, by simple non-iterative clustering (SNIC, Achanta and Süsstrunk 2017)."""

import heapq

import cv2
import numba
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from overflight.imagery.pixels import Patch
from overflight.labeling.cold.guesses import LIGHT, ROUGH, Guesses, Planes, looks
from overflight.labels.drawing import Ids
from overflight.objects.tracing import trace

_SIDE = 0.45  # of a superpixel, as a share of the usual size
_COMPACTNESS = 1.0  # a side's distance counts as much as this difference of looks


def superpixels(patch: Patch, size_px: float) -> Guesses:
    """The prior favours those of one colour, which are the easiest to answer: nothing says what the cover is."""
    planes, side_px = looks(patch), max(_SIDE * size_px, 8)
    near, far = (ndimage.gaussian_filter(planes, (sigma, sigma, 0)) for sigma in (1.5, side_px / 2))
    ids = _clustered(near, patch.valid, side_px)
    found = [(number, part) for number, part in enumerate(ndimage.find_objects(ids), 1) if part]
    outlines = np.array([trace(ids[part] == number, part[0].start, part[1].start) for number, part in found], object)
    numbers, areas_px = [number for number, _ in found], np.bincount(ids.ravel()).clip(1)

    def means(values: Planes) -> NDArray[np.float64]:
        sums = [np.bincount(ids.ravel(), plane.ravel()) for plane in np.moveaxis(values, 2, 0)]
        return np.asarray((sums / areas_px).T[numbers])

    own, light = means(planes), np.ascontiguousarray(planes[..., LIGHT])
    spread = np.sqrt(np.maximum(means(near**2) - means(near) ** 2, 0))
    blurs = np.dstack([cv2.GaussianBlur(light, (0, 0), sigma) for sigma in (1, 2, 4, 8)])
    grain = np.log(means(np.abs(np.diff(blurs))) + 0.01)
    prior = 0.5 - spread[:, :ROUGH].sum(axis=1) / 2
    features = np.column_stack([prior, own, own**2, own[:, 1:] / (own[:, :1] + 0.5), spread, grain, means(far)])
    return Guesses(shapely.simplify(outlines, 0.8), features)


@numba.njit(cache=True, nogil=True)
def _clustered(planes: Planes, valid: NDArray[np.bool_], side_px: float) -> Ids:
    """Seeds on a lattice grow, always by the pixel that is nearest to its region's running mean."""
    rows, cols, count = planes.shape
    down, across = max(round(rows / side_px), 1), max(round(cols / side_px), 1)
    ids, sums = np.zeros((rows, cols), np.int32), np.zeros((down * across + 1, count + 3))
    queue = [
        (0.0, int((n // across + 0.5) * rows / down), int((n % across + 0.5) * cols / across), n + 1)
        for n in range(down * across)
    ]
    while queue:
        _, row, col, number = heapq.heappop(queue)
        if ids[row, col] or not valid[row, col]:
            continue
        ids[row, col], own = number, sums[number]
        own[:count] += planes[row, col]
        own[count] += row
        own[count + 1] += col
        own[-1] += 1
        for r, c in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
            if 0 <= r < rows and 0 <= c < cols and not ids[r, c]:
                apart = (own[count] / own[-1] - r) ** 2 + (own[count + 1] / own[-1] - c) ** 2
                distance = apart * (_COMPACTNESS / side_px) ** 2
                for plane in range(count):
                    distance += (own[plane] / own[-1] - planes[r, c, plane]) ** 2
                heapq.heappush(queue, (distance, r, c, number))
    return ids
