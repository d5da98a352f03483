"""Which candidates teach, and which are scored."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from overflight.evaluation.roc import has_both
from overflight.roofs.neighbours import boxes, meeting
from overflight.roofs.plane import Indexes, Mask
from overflight.studies.roofs.table import Image, Table

LEARNED = 0.6
REPEATS = 10
BLOCK_PX = 200  # 90 m
WITHIN_IMAGES = 6  # as many as the paper has
LEAST_ROOFS = 10  # an image with fewer right or wrong candidates is not scored by itself
ASPECTS = ("nadir", "oblique")
LEAST_GAP_DEG = 10
_LOCATION_FOLDS = 6

Split = tuple[Indexes, Indexes]  # rows to learn from, and rows to score


def at_random(table: Table, rows: Indexes, rng: np.random.Generator) -> Split:
    learn, scored = np.split(rng.permutation(rows), [round(LEARNED * len(rows))])
    return learn, scored


def blocks_of(table: Table, rows: Indexes) -> Indexes:
    """Numbers from 0 on, for the squares of ground that hold the candidates' middles."""
    cells = np.maximum(table.corners[rows].mean(axis=1) // BLOCK_PX, 0).astype(np.int64)
    return np.unique((table.image[rows] << 40) + (cells[:, 1] << 20) + cells[:, 0], return_inverse=True)[1]


def by_blocks(table: Table, rows: Indexes, rng: np.random.Generator) -> Split:
    """A candidate that reaches the box of a scored one does not teach."""
    blocks = blocks_of(table, rows)
    count = blocks.max() + 1
    is_scored = (rng.permutation(count) >= round(LEARNED * count))[blocks]
    teaches, extents, images = ~is_scored, boxes(table.corners[rows]), table.image[rows]
    for image in np.unique(images):
        own = np.flatnonzero(teaches & (images == image))
        teaches[own[meeting(extents[own], extents[is_scored & (images == image)])[0]]] = False
    return rows[teaches], rows[is_scored]


def repeated(table: Table, rows: Indexes, is_roof: Mask, seed: Sequence[int], in_blocks: bool) -> Iterator[Split]:
    """Splits with both classes on both sides. There may be fewer than `REPEATS` where those are rare."""
    rng, split = np.random.default_rng(seed), by_blocks if in_blocks else at_random
    drawn = (split(table, rows, rng) for _ in range(10 * REPEATS * bool(len(rows))))
    return islice((sides for sides in drawn if all(has_both(is_roof[side]) for side in sides)), REPEATS)


def aspects_of(images: Sequence[Image]) -> list[str] | None:
    """The images are parted at the widest gap between their angles off nadir. None if there is no such gap."""
    tagged = [angle for image in images if (angle := image.raster.angles.off_nadir_deg) is not None]
    gaps = np.diff(sorted(tagged))
    if len(tagged) < len(images) or not len(gaps) or gaps.max() < LEAST_GAP_DEG:
        return None
    return [ASPECTS[angle > sorted(tagged)[gaps.argmax()]] for angle in tagged]


def locations_of(images: Sequence[Image]) -> list[int]:
    """Images with the same place on the map have the same number."""
    places = [(each.raster.crs, each.raster.transform) if each.raster.crs else each.name for each in images]
    return [places.index(place) for place in places]


class Trial(NamedTuple):
    condition: str
    learn: tuple[int, ...]  # numbers of images
    scored: tuple[int, ...]


def trials(images: Sequence[Image]) -> list[Trial]:
    """Nothing learns from test/, so these keep to the images of train/, which come first."""
    images = [image for image in images if image.split != "test"]
    aspects, locations = aspects_of(images) or [""] * len(images), locations_of(images)
    scorable = [n for n, image in enumerate(images) if min(image.roofs, image.candidates - image.roofs) >= LEAST_ROOFS]
    richest = sorted(scorable, key=lambda n: -images[n].roofs)
    kinds = sorted(set(aspects))
    within = sorted(
        n for kind in kinds for n in [n for n in richest if aspects[n] == kind][: WITHIN_IMAGES // len(kinds)]
    )
    found = [Trial(condition, (n,), (n,)) for condition in ("within", "blocks") for n in within]

    across: dict[tuple[str, tuple[int, ...]], list[int]] = {}
    for number in scorable:
        alike = [n for n in range(len(images)) if aspects[n] == aspects[number]]
        others = [n for n in range(len(images)) if n not in alike]
        twins = [n for n in others if locations[n] == locations[number]]
        fold_of = {place: k % _LOCATION_FOLDS for k, place in enumerate(sorted({locations[n] for n in alike}))}
        elsewhere = [n for n in alike if fold_of[locations[n]] != fold_of[locations[number]]]
        for condition, learn in (("aspect", twins or others), ("location", elsewhere)):
            if any(n in scorable for n in learn):
                across.setdefault((condition, tuple(learn)), []).append(number)
    return found + [Trial(condition, learn, tuple(scored)) for (condition, learn), scored in across.items()]
