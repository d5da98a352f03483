"""What the judge sees of a candidate: its shape, the maps in and around it, and whether other paths agree."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.labels.drawing import Ids
from overflight.objects.candidates import Candidates, Indexes
from overflight.operators.contract import Context
from overflight.operators.tokens import Labeling, Parallelograms
from overflight.roofs.features import ROOF_FEATURES

Features = NDArray[np.float64]  # candidates, features

_MAPS = ("inside", "outline", "core")
_OF_EACH_MAP = ("mean", "spread", "highest", "lowest_within", "highest_within", "on_rim", "around", "at_contact")
NAMES = (
    *("log_area_m2", "raggedness", "elongation", "solidity", "touching", "cut_off"),
    *(f"{plane}_{measure}" for plane in _MAPS for measure in _OF_EACH_MAP),
    *("agreement", "least_agreement"),
)

_AROUND_PX = 3


def names_for(has_grouping: bool) -> tuple[str, ...]:
    """With the grouping come its features of every candidate, and for its own candidates a second slope for each."""
    shared = (*NAMES, *(f"roof_{name}" for name in ROOF_FEATURES))
    return (*shared, *(f"grouped_{name}" for name in ("at_all", "parts", *shared))) if has_grouping else NAMES


def measure(hypotheses: Sequence[Labeling | Parallelograms], parts: list[Candidates], context: Context) -> Features:
    """One row for each candidate of each hypothesis, with the columns of `names_for`.

    Parallelograms have no maps of their own, and are measured on those of the first hypothesis. What others can
    agree with is the ones that the handcrafted rules pick.
    """
    labelings = []
    for each, part in zip(hypotheses, parts, strict=True):
        if isinstance(each, Labeling):
            labelings.append((each, _areas_by_number(each, part)))
        else:
            labelings.append((each.picked, np.bincount(each.picked.ids.ravel(), minlength=each.picked.count + 1)))
    offer = next((each.offer for each in hypotheses if isinstance(each, Parallelograms)), None)
    rows = []
    for hypothesis, part in zip(hypotheses, parts, strict=True):
        own = _measured(
            part, hypothesis if isinstance(hypothesis, Labeling) else None, hypotheses[0], labelings, context
        )
        if isinstance(hypothesis, Parallelograms):
            own, joined = np.hstack([own, hypothesis.offer.features]), (hypothesis.offer.members >= 0).sum(axis=1)
            own = np.column_stack([own, np.ones(len(own)), joined - 1, own])
        elif offer:
            own = np.hstack([own, offer.features_of(part)])
            own = np.pad(own, ((0, 0), (0, own.shape[1] + 2)))
        rows.append(own)
    return np.concatenate(rows)


def measure_others(
    others: Candidates, hypotheses: Sequence[Labeling], parts: list[Candidates], context: Context
) -> Features:
    """The `NAMES` of candidates that belong to none of the hypotheses, and may overlap."""
    labelings = [(each, _areas_by_number(each, part)) for each, part in zip(hypotheses, parts, strict=True)]
    return _measured(others, None, hypotheses[0], labelings, context)


def _measured(
    part: Candidates,
    own: Labeling | None,
    first: Labeling | Parallelograms,
    labelings: list[tuple[Labeling, Indexes]],
    context: Context,
) -> Features:
    ids = own.ids if own else np.zeros(context.valid.shape, np.int32)
    shape, of_maps = _sums(part.starts, part.pixels, ids, context.valid, (own or first).evidence.stacked, own is None)
    agreement = np.ones((len(part), len(labelings)))
    for column, (other, areas_px) in enumerate(labelings):
        if other is not own:
            agreement[:, column] = _best_iou(part, other, areas_px)
    return np.column_stack(
        [
            *_shape(shape, part.areas_px, context.resolution_m),
            of_maps.reshape(len(part), len(_MAPS) * len(_OF_EACH_MAP)) / 255,
            agreement.mean(axis=1),
            agreement.min(axis=1),
        ]
    )


def _areas_by_number(hypothesis: Labeling, part: Candidates) -> Indexes:
    areas_px = np.zeros(hypothesis.count + 1, np.int64)
    areas_px[hypothesis.ids.ravel()[part.pixels[part.starts[:-1]]]] = part.areas_px
    return areas_px


def _best_iou(part: Candidates, other: Labeling, other_areas_px: Indexes) -> Features:
    candidate, number, common_px = part.overlaps(other.ids, other.count)
    best = np.zeros(len(part))
    np.maximum.at(best, candidate, common_px / (part.areas_px[candidate] + other_areas_px[number] - common_px))
    return best


def _shape(sums: Features, areas_px: Indexes, resolution_m: float) -> list[Features]:
    x, y, xx, xy, yy = sums[:, :5].T / areas_px
    edges, touching, cut_off = sums[:, 5:].T
    across, down, both = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y  # a pixel's own variance is 1/12
    determinant = across * down - both**2
    return [
        np.log(areas_px * resolution_m**2),
        np.log(edges / np.sqrt(areas_px) / 4),
        np.log((across + down) / np.sqrt(determinant) / 2),
        areas_px / (4 * np.pi * np.sqrt(determinant)),  # 1 for an ellipse, 0.95 for a rectangle
        touching / edges,
        cut_off / edges,
    ]


@numba.njit(cache=True, nogil=True)
def _sums(
    starts: Indexes,
    pixels: NDArray[np.int32],
    ids: Ids,
    valid: NDArray[np.bool_],
    maps: NDArray[np.uint8],
    overlap: bool,
) -> tuple[Features, Features]:
    """Moments and counts of edges, and `_OF_EACH_MAP`, from one visit to each candidate's pixels.

    Candidates that `overlap` take turns on `ids`, which starts blank.
    """
    rows, cols = ids.shape
    shapes, measures = np.zeros((len(starts) - 1, 8)), np.zeros((len(starts) - 1, 3, 8))
    for candidate in range(len(starts) - 1):
        own = pixels[starts[candidate] : starts[candidate + 1]]
        shape, measure = shapes[candidate], measures[candidate]
        measure[:, 3] = 255
        row0, col0 = divmod(own[0], cols)  # moments about the object's own pixel are the same in every window
        if overlap:
            ids.ravel()[own] = 1
        number = ids[row0, col0]
        row = row0
        for pixel in own:
            while pixel >= (row + 1) * cols:  # the pixels are in order, and dividing is slow
                row += 1
            col = pixel - row * cols
            x, y = col - col0, row - row0
            shape[0] += x
            shape[1] += y
            shape[2] += x * x
            shape[3] += x * y
            shape[4] += y * y
            within = True
            for down, across in ((-1, 0), (0, -1), (0, 1), (1, 0)):
                far_row = min(max(row + _AROUND_PX * down, 0), rows - 1)
                far_col = min(max(col + _AROUND_PX * across, 0), cols - 1)
                within &= ids[far_row, far_col] == number
                seen = 0 <= row + down < rows and 0 <= col + across < cols and valid[row + down, col + across]
                neighbour = ids[row + down, col + across] if seen else 0
                if neighbour != number:
                    shape[5] += 1
                    shape[6] += neighbour > 0
                    shape[7] += not seen
                    for k in range(3):
                        measure[k, 5] += maps[row, col, k]
                        measure[k, 6] += maps[far_row, far_col, k]
                        if neighbour:
                            measure[k, 7] = max(measure[k, 7], maps[row, col, k])
            for k in range(3):
                value = np.float64(maps[row, col, k])
                measure[k, 0] += value
                measure[k, 1] += value * value
                measure[k, 2] = max(measure[k, 2], value)
                if within:
                    measure[k, 3], measure[k, 4] = min(measure[k, 3], value), max(measure[k, 4], value)
        if overlap:
            ids.ravel()[own] = 0
        for k in range(3):
            measure[k, 0] /= len(own)
            measure[k, 1] = np.sqrt(max(measure[k, 1] / len(own) - measure[k, 0] ** 2, 0))
            measure[k, 3], measure[k, 4] = min(measure[k, 3], measure[k, 2]), max(measure[k, 4], measure[k, 0])
            measure[k, 5] /= shape[5]
            measure[k, 6] /= shape[5]
    return shapes, measures
