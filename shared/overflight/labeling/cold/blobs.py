"""Crown candidates: bright or green blobs of many sizes, each described by templates of rings and of sunlit sides."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from overflight.imagery.pixels import Patch
from overflight.labeling.cold.guesses import GREEN, INFRARED, LIGHT, ROUGH, Guesses, Planes, looks
from overflight.labels.drawing import ellipses

_WIDTHS = 1.3 ** np.arange(-4, 5)  # as shares of the usual size
_RADIUS_PX = 4  # every size is sought in a copy of the image at which its blobs have this radius
_RINGS = np.array([0.35, 0.75, 1.15, 1.6])  # in radii
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_FAINTEST = 0.04
# What a crown may stand out by: light among shadows, green on bare ground, and dark and rough on grass.
_MIXES = ({LIGHT: 0.5, GREEN: 0.7, INFRARED: 0.7}, {LIGHT: 1.0}, {LIGHT: -0.4, GREEN: 0.5, ROUGH: 0.6, INFRARED: 0.5})


def blobs(patch: Patch, size_px: float) -> Guesses:
    planes, (rows, cols), boxes, features = looks(patch), patch.valid.shape, [], []
    for width in _WIDTHS:
        radius_px = width * size_px / 2
        shape = [max(round(side * _RADIUS_PX / radius_px), 1) for side in (cols, rows)]
        small = np.dstack([cv2.resize(planes[..., n], shape, interpolation=cv2.INTER_AREA) for n in range(5)]).astype(
            np.float32
        )
        places, responses = _summits(small)
        middles = (places + 0.5) * (cols, rows) / shape
        is_seen = patch.valid[middles[:, 1].astype(int), middles[:, 0].astype(int)]
        size = np.full(len(places), np.log(width))
        prior = 1.5 * np.log(responses[:, 0].clip(_FAINTEST) / 0.7) - size**2
        own = np.column_stack([prior, size, size**2, responses, _templates(small, places)])
        boxes.append(np.hstack([middles - radius_px, middles + radius_px])[is_seen])
        features.append(own[is_seen])
    return Guesses(ellipses(shapely.box(*np.concatenate(boxes).T)), np.concatenate(features))


def _summits(small: Planes) -> tuple[NDArray[np.intp], Planes]:
    """The x and y of each summit of any mix's difference of Gaussians, and all their heights there."""
    mixes = np.dstack([sum(weight * small[..., plane] for plane, weight in mix.items()) for mix in _MIXES])
    spot, around = (cv2.GaussianBlur(mixes, (0, 0), share * _RADIUS_PX) for share in (0.5, 1.0))
    lead = spot - around
    is_summit = (lead >= cv2.dilate(lead, np.ones((5, 5), np.uint8))) & (lead > _FAINTEST)
    taken = np.zeros(lead.shape[:2], np.uint8)
    for mix in range(len(_MIXES)):  # a summit beside one of an earlier mix is the same blob
        taken |= is_summit[..., mix] & (cv2.dilate(taken, np.ones((3, 3), np.uint8)) == 0)
    rows, cols = np.nonzero(taken)
    return np.column_stack([cols, rows]), lead[rows, cols]


def _templates(small: Planes, places: NDArray[np.intp]) -> NDArray[np.float64]:
    """Rings of each plane, how far they are from even, and the side from which the light falls."""
    smooth = np.dstack([cv2.GaussianBlur(small[..., n], (0, 0), 0.7) for n in range(small.shape[2])])
    x, y = (
        (places[:, axis, None, None] + np.rint(_RADIUS_PX * np.outer(_RINGS, wave(_TURNS))).astype(int)).clip(0, last)
        for axis, wave, last in ((0, np.cos, small.shape[1] - 1), (1, np.sin, small.shape[0] - 1))
    )
    rings = smooth[y, x]  # blobs, rings, turns, planes
    means, drop = rings.mean(axis=2), rings[:, 1] - rings[:, 2]
    sunward = (rings[..., LIGHT] * np.exp(1j * _TURNS)).mean(axis=2)
    return np.column_stack(
        [
            means[:, 0],
            means[:, 0, :ROUGH] ** 2,
            *np.diff(means, axis=1).transpose(1, 0, 2),
            *rings[:, :3, :, :ROUGH].std(axis=2).transpose(1, 0, 2),
            np.sort(drop[..., :ROUGH], axis=1)[:, 2],
            np.abs(drop[..., :ROUGH]).mean(axis=1),
            sunward[:, 1:].real,
            sunward[:, 1:].imag,
            np.abs(sunward[:, 1:]),
        ]
    )
