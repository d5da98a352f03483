"""The scout: a rough detector, learned in a second or two, that tells where things like the labelled ones stand.

It sees a lattice of cells, four across a typical object. It is no part of a model, so it favours none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

CELL_PX = 4
SIZE_CELLS = 4  # of a typical object
_RING = ((-2, -2), (-2, 2), (2, -2), (2, 2), (-3, 0), (3, 0), (0, -3), (0, 3))
_EXAMPLES = 12_000  # cells of things, and as many near them
_FAR_SHARE = 0.3
_PASSES = 6

Cells = NDArray[np.bool_]
Plane = NDArray[np.float32]


def pooled(pixels: NDArray[Any]) -> Plane:
    """The mean of each cell. The last ones are filled up with their own edge."""
    rows, cols = (-length % CELL_PX for length in pixels.shape[:2])
    padded = cv2.copyMakeBorder(pixels.astype(np.float32), 0, rows, 0, cols, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(padded, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA))


def away_from(cells: Cells, size_cells: float = SIZE_CELLS) -> Plane:
    """The distance to the nearest of these cells, in typical objects. It is vast if there are none."""
    return np.asarray(cv2.distanceTransform((~cells).view(np.uint8), cv2.DIST_L2, 5).clip(0, 1e6) / size_cells)


def appearance(pixels: NDArray[np.uint8]) -> Plane:
    """For each cell: brightness, colour, and how strong, straight and square its edges are."""
    logs = np.log(pixels + np.float32(8))
    bands = logs.shape[2]
    grey = logs.mean(axis=2)
    edges = cv2.Scharr(grey, -1, 1, 0) + np.complex64(1j) * cv2.Scharr(grey, -1, 0, 1)
    strength = np.abs(edges) + np.float32(1e-3)
    turn = (edges / strength) ** 2
    mean_strength = pooled(strength)

    def agreement(turns: NDArray[Any]) -> Plane:
        parts = (_blurred(pooled(part * strength), 0.8) for part in (turns.real, turns.imag))
        return np.asarray(np.hypot(*parts) / _blurred(mean_strength, 0.8))

    brightness = pooled(grey)
    colours = [pooled(logs[..., band]) - brightness for band in range(bands - 1)]
    roughness = pooled(np.log(strength + np.float32(0.2))), np.log(mean_strength + 0.2)
    return np.dstack([brightness, *colours, *roughness, agreement(turn), agreement(turn**2)])


def _blurred(plane: Plane, cells: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), cells))


def _features(looks: Plane) -> Plane:
    """A cell's appearance, that of its surroundings, and the brightness on each side, where shadows fall."""
    near, (rows, cols) = _blurred(looks, 1), looks.shape[:2]
    padded = np.pad(near[..., 0], 3, "reflect")
    sides = [padded[3 + row :, 3 + col :][:rows, :cols] - near[..., 0] for row, col in _RING]
    return np.dstack([looks, near - looks, _blurred(looks, 2.5) - near, *sides])


@dataclass(frozen=True)
class Scout:
    mean: Plane
    spread: Plane
    layers: list[tuple[Plane, Plane]]

    def belief(self, looks: Plane) -> Plane:
        """The log odds of each cell, over about half an object."""
        values = (_features(looks).reshape(-1, len(self.mean)) - self.mean) / self.spread
        with threadpool_limits(1):  # the same sums in a notebook as on a worker
            for number, (weights, bias) in enumerate(self.layers):
                values = (np.maximum(values, 0) if number else values) @ weights + bias
        return _blurred(values.reshape(looks.shape[:2]), 0.8)


def fit(looks: Sequence[Plane], things: Sequence[Cells], near: Sequence[Cells], far: Sequence[Cells]) -> Scout:
    """Things against the ground `near` them, which whoever labelled them has seen.

    A little of the ground `far` from them counts as background too, however much there is. That is enough to learn
    what only looks like a thing, and too little to unlearn the things that stand there with no label.
    """
    from sklearn.neural_network import MLPClassifier  # most jobs never get here, and are spared the import

    rng, kinds = np.random.default_rng(0), (things, near, far)
    counts = [sum(map(np.count_nonzero, kind)) for kind in kinds]
    most = min(_EXAMPLES, counts[0])
    wanted, rows, answers = (most, most, min(most, counts[1]) * _FAR_SHARE), [], []
    for number, each in enumerate(looks):
        features = _features(each)
        for kind, count, some in zip(kinds, counts, wanted, strict=True):
            rows.append(features[kind[number] & (rng.random(each.shape[:2]) * count < some)])
            answers.append(np.full(len(rows[-1]), kind is things))
    examples, is_thing = np.concatenate(rows), np.concatenate(answers)
    mean, spread = examples.mean(axis=0), examples.std(axis=0) + np.float32(1e-3)
    batch = int(np.clip(len(examples) // 30, 1, 256))
    network = MLPClassifier((48, 16), alpha=0.05, batch_size=batch, learning_rate_init=0.004, random_state=0)
    with threadpool_limits(1):
        for _ in range(_PASSES):
            network.partial_fit((examples - mean) / spread, is_thing, classes=[False, True])
    return Scout(mean, spread, list(zip(network.coefs_, network.intercepts_, strict=True)))
