"""What the network is shown: random crops of labelled blocks, turned, scaled and recoloured."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.imagery.pixels import Patch
from overflight.imagery.tiles import Window
from overflight.labels.drawing import Ids
from overflight.labels.truth import Truth
from overflight.learning.architecture import MAPS, OUTPUT_STRIDE_PX

CROP_PX = 128
_SPOT_SPACING = 17  # one pixel in this many may be the centre of a crop
_PATCHED = 0.4  # the share of crops that get a piece of another
_ON_OBJECTS = 0.5  # the share of crops centred near an object, so that rare things are still learned


def wanted_maps(ids: Ids) -> NDArray[np.uint8]:
    """Inside, outline and core, as the network should draw them."""
    inside = ids > 0
    outline = cv2.morphologyEx(ids.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    depth = cv2.distanceTransform((inside & ~outline).view(np.uint8), cv2.DIST_L2, 5).clip(0, CROP_PX) + inside / 2
    deepest = np.full(ids.max() + 1, 1e-3)
    np.maximum.at(deepest, ids.ravel(), depth.ravel())
    return np.asarray(np.rint(255 * np.dstack([inside, outline, depth / deepest[ids]])), np.uint8)


@dataclass(frozen=True)
class Lesson:
    patch: Patch
    truth: Truth
    core: Window
    trust: NDArray[np.uint8] | int = 255  # the weight of each known pixel


class Crops:
    def __init__(self, lessons: Sequence[Lesson], parts_objects: bool) -> None:
        """Neighbours are told apart by faint edges, which patching and strong recolouring would teach it to ignore."""
        self._is_gentle = parts_objects
        sample = np.concatenate([_known_pixels(lesson)[::7] for lesson in lessons])
        self.mean = sample.mean(axis=0).astype(np.float32)
        self.spread = np.maximum(sample.std(axis=0), 1).astype(np.float32)
        self._pixels = [lesson.patch.pixels for lesson in lessons]
        self._valid = [lesson.patch.valid.view(np.uint8) for lesson in lessons]
        self._wanted = [
            np.dstack([wanted_maps(lesson.truth.ids), lesson.truth.known * np.uint8(lesson.trust)])
            for lesson in lessons
        ]
        self._anywhere = _spots(lessons, on_objects=False)
        on_objects = _spots(lessons, on_objects=True)
        self._on_objects = on_objects if len(on_objects) else self._anywhere

    def batch(self, rng: np.random.Generator, count: int) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Images, and for each output pixel the wanted maps followed by its weight."""
        size, coarse = (CROP_PX, CROP_PX), (CROP_PX // OUTPUT_STRIDE_PX,) * 2
        images = np.empty((count, *size, len(self.mean)), np.float32)
        wanted = np.empty((count, *coarse, MAPS + 1), np.uint8)
        for image, answer in zip(images, wanted, strict=True):
            number, view = self._view(rng)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            pixels = cv2.warpAffine(self._pixels[number], view, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            valid = cv2.warpAffine(self._valid[number], view, size, flags=flags)
            image[:] = cv2.transform(pixels.astype(np.float32), self._recolouring(rng)).reshape(image.shape)
            image[valid == 0] = 0
            maps = cv2.warpAffine(self._wanted[number], view, size, flags=flags)
            answer[:] = cv2.resize(maps, coarse, interpolation=cv2.INTER_AREA)
        if not self._is_gentle:
            _patch_together(rng, images, wanted)
        return images, wanted

    def _view(self, rng: np.random.Generator) -> tuple[int, NDArray[np.float64]]:
        """A block, and the transform from a crop's pixels to the block's."""
        spots = self._on_objects if rng.random() < _ON_OBJECTS else self._anywhere
        number, row, col = spots[rng.integers(len(spots))]
        size = np.array(self._valid[number].shape[::-1])
        margin = np.minimum(0.35 * CROP_PX, size / 2)
        centre = np.clip((col, row) + rng.uniform(-1, 1, 2) * CROP_PX / 3, margin, size - margin)
        turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
        scale = np.exp(rng.uniform(-0.2, 0.2) + rng.uniform(-0.08, 0.08, 2)) * (1, rng.choice((-1, 1)))
        linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * scale
        return number, np.column_stack([linear, centre - linear.sum(axis=1) * (CROP_PX - 1) / 2])

    def _recolouring(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Normalisation, with a random change of saturation, hue, contrast and brightness."""
        strength = 0.75 if self._is_gentle else 1
        bands, saturation = len(self.mean), np.exp(rng.normal(0, 0.2 * strength))
        mix = np.eye(bands) * saturation + (1 - saturation) / bands + rng.normal(0, 0.03 * strength, (bands, bands))
        mix *= np.exp(rng.normal(0, 0.18 * strength)) / self.spread
        shift = rng.normal(0, 0.25 * strength) + rng.normal(0, 0.08 * strength, bands)
        return np.column_stack([mix, shift - mix @ self.mean])


def _patch_together(rng: np.random.Generator, images: NDArray[np.float32], wanted: NDArray[np.uint8]) -> None:
    """Give some crops a rectangle of the next one, so that little ground cannot be learned by heart."""
    side = wanted.shape[1]
    for crop in np.flatnonzero(rng.random(len(images)) < _PATCHED):
        size = rng.integers(side // 3, side, 2)
        corner, donor = rng.integers(side - size + 1), (crop + 1) % len(images)
        for batch, scale in ((images, OUTPUT_STRIDE_PX), (wanted, 1)):
            part = Window(*corner * scale, *(corner + size) * scale).slices
            batch[crop][part] = batch[donor][part]


def _known_pixels(lesson: Lesson) -> NDArray[np.uint8]:
    return np.asarray(lesson.patch.pixels[lesson.core.slices][lesson.truth.known[lesson.core.slices]])


def _spots(lessons: Sequence[Lesson], on_objects: bool) -> NDArray[np.int64]:
    """Block, row and column of the places where a crop may be centred."""
    spots = []
    for number, lesson in enumerate(lessons):
        allowed = lesson.truth.known & (lesson.truth.ids > 0) if on_objects else lesson.truth.known
        places = np.argwhere(allowed[lesson.core.slices])[::_SPOT_SPACING] + lesson.core[:2]
        spots.append(np.column_stack([np.full(len(places), number), places]))
    return np.concatenate(spots)
