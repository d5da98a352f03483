"""The labelled pixels that operators are fitted to."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.operators.contract import Course

_MOST_PIXELS = 150_000
_MOST_VALUES = 2_000_000  # fewer pixels, where there are many bands


class Ground(NamedTuple):
    """The core of a lesson."""

    pixels: NDArray[np.uint8]
    ids: NDArray[np.int32]
    known: NDArray[np.bool_]


class Sample(NamedTuple):
    pixels: NDArray[np.uint8]  # 1, pixels, bands: an image of one row, never empty
    is_target: NDArray[np.bool_]

    @property
    def balanced(self) -> NDArray[np.float64]:
        """Weights that give the target and the background equal shares."""
        counts = np.where(self.is_target, self.is_target.sum(), (~self.is_target).sum())
        return np.asarray(1 / counts, np.float64)


def grounds(course: Course) -> Iterator[Ground]:
    for lesson in course.lessons:
        core = lesson.core.slices
        yield Ground(lesson.patch.pixels[core], lesson.truth.ids[core], lesson.truth.known[core])


def known_px(course: Course) -> int:
    return sum(int(np.count_nonzero(ground.known)) for ground in grounds(course))


def sample(course: Course) -> Sample:
    """Known pixels on a lattice. Where there are none, one grey pixel of background stands in."""
    bands = course.lessons[0].patch.pixels.shape[2]
    step = max(1, math.ceil(math.sqrt(known_px(course) / min(_MOST_PIXELS, _MOST_VALUES / bands))))
    pixels, is_target = [], []
    for ground in grounds(course):
        chosen = np.nonzero(ground.known[::step, ::step])
        pixels.append(ground.pixels[::step, ::step][chosen])
        is_target.append(ground.ids[::step, ::step][chosen] > 0)
    if not sum(map(len, pixels)):
        return Sample(np.full((1, 1, bands), 128, np.uint8), np.zeros(1, bool))
    return Sample(np.concatenate(pixels)[None], np.concatenate(is_target))
