"""Morphology on packed masks, 64 pixels at a time. The loops run over all rows as one, so that they are vectorised."""

from functools import lru_cache

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from overflight.operators.tokens import Bits, packed

Widths = NDArray[np.int64]  # how far each row of a structuring element reaches to either side

_ONE, _LAST, _NONE, _ALL = np.uint64(1), np.uint64(63), np.uint64(0), ~np.uint64(0)


@lru_cache
def disc(radius_px: int) -> Widths:
    element = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return np.asarray(element.sum(axis=1) // 2, np.int64)


@lru_cache(maxsize=8)
def frame(shape: tuple[int, ...]) -> Bits:
    """Every pixel of a window."""
    return packed(np.ones(shape, bool))


@numba.njit(inline="always")
def _joints(size: int, words: int) -> Bits:
    """All ones for each word that continues the one before it, and zero for the first of a row."""
    joints = np.full(size + 1, _ALL)
    for word in range(0, size + 1, words):
        joints[word] = _NONE
    return joints


@numba.njit(inline="always")
def _west(padded: Bits, joints: Bits, word: int) -> np.uint64:
    """Each pixel's neighbour to the left. `padded` has a spare word at each end."""
    return np.uint64(padded[word + 1] << _ONE | (padded[word] >> _LAST) & joints[word])


@numba.njit(inline="always")
def _east(padded: Bits, joints: Bits, word: int) -> np.uint64:
    return np.uint64(padded[word + 1] >> _ONE | (padded[word + 2] << _LAST) & joints[word + 1])


@numba.njit(cache=True, nogil=True)
def _spread(bits: Bits, widths: Widths, flip: np.uint64, source: Bits, within: Bits) -> Bits:
    """Dilate the pixels of `source` that are set, or with `flip` those that are clear."""
    (rows, words), size, radius = bits.shape, bits.size, len(widths) // 2
    given, sources, allowed, joints = bits.ravel(), source.ravel(), within.ravel(), _joints(size, words)
    wide, wider, made = np.zeros(size + 2, np.uint64), np.zeros(size + 2, np.uint64), np.zeros(size, np.uint64)
    for word in range(size):
        wide[word + 1] = (given[word] ^ flip) & sources[word]
    for width in range(radius + 1):
        if width:
            for word in range(size):
                wider[word + 1] = wide[word + 1] | _west(wide, joints, word) | _east(wide, joints, word)
            wide, wider = wider, wide
        for down in range(-min(radius, rows - 1), min(radius, rows - 1) + 1):
            if widths[radius + down] == width:
                into, moved = made[max(down, 0) * words :], wide[1 + max(-down, 0) * words :]
                for word in range(size - abs(down) * words):
                    into[word] |= moved[word]
    for word in range(size):
        made[word] = (made[word] ^ flip) & allowed[word]
    return made.reshape(rows, words)


def dilated(bits: Bits, radius_px: int, within: Bits) -> Bits:
    return _spread(bits, disc(radius_px), _NONE, bits, within)


def eroded(bits: Bits, radius_px: int, ground: Bits, within: Bits) -> Bits:
    """Only the clear pixels of `ground` eat into the mask."""
    return _spread(bits, disc(radius_px), _ALL, ground, within)


@numba.njit(cache=True, nogil=True)
def grown(seeds: Bits, through: Bits, steps: int) -> Bits:
    """What can be reached from the seeds in so many steps up, down, left or right. The seeds lie in `through`."""
    (rows, words), size = seeds.shape, seeds.size
    given, allowed, joints = seeds.ravel(), through.ravel(), _joints(size, words)
    now, then = np.zeros(size + 2 * words, np.uint64), np.zeros(size + 2 * words, np.uint64)
    start = now[words:]
    for word in range(size):
        start[word] = given[word]
    for _ in range(steps):
        level, below, into, news = now[words - 1 :], now[2 * words :], then[words:], _NONE
        for word in range(size):
            beside = _west(level, joints, word) | _east(level, joints, word)
            reached = (level[word + 1] | beside | now[word] | below[word]) & allowed[word]
            into[word] = reached
            news |= reached ^ level[word + 1]
        now, then = then, now
        if not news:
            break
    return now[words : words + size].reshape(rows, words)


@numba.njit(inline="always")
def _added(first: np.uint64, second: np.uint64, third: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The ones and the twos of 64 sums."""
    return first ^ second ^ third, first & second | third & (first ^ second)


@numba.njit(cache=True, nogil=True)
def voted(bits: Bits, within: Bits) -> Bits:
    """Where at least five of the nine pixels around are set."""
    (rows, words), size = bits.shape, bits.size
    given, allowed, joints = bits.ravel(), within.ravel(), _joints(size, words)
    above = np.zeros(size + 2 * words, np.uint64)
    level, below = above[words:], above[2 * words :]
    for word in range(size):
        level[word] = given[word]
    ones, twos, made = np.zeros(size + 2, np.uint64), np.zeros(size + 2, np.uint64), np.empty(size, np.uint64)
    for word in range(size):
        ones[word + 1], twos[word + 1] = _added(above[word], level[word], below[word])
    for word in range(size):
        one, two = _added(_west(ones, joints, word), ones[word + 1], _east(ones, joints, word))
        other_two, four = _added(_west(twos, joints, word), twos[word + 1], _east(twos, joints, word))
        made[word] = (four & (one | two | other_two) | one & two & other_two) & allowed[word]
    return made.reshape(rows, words)
