"""Tallying hypotheses by the hundred thousand. Each gives one row of whole numbers."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from overflight.control.rewards import Referee
from overflight.objects.candidates import Candidates
from overflight.operators.contract import Context
from overflight.operators.submit import labeling_of
from overflight.operators.tokens import Bits, Hypothesis, Parallelograms, Plane, packed

Rows = NDArray[np.int32]


class PixelScorer:
    """Hits, misses and false alarms against each of several truths of the same known ground."""

    cost = 0.05  # nominal milliseconds a megapixel

    def __init__(self, referees: Sequence[Referee]) -> None:
        counted, core = np.zeros_like(referees[0].yes), referees[0].core.slices
        counted[core] = referees[0].truth.known[core]
        yes = [referee.yes & counted for referee in referees]
        self.width = 3 * len(yes)
        self._counted, self._yes = packed(counted).ravel(), np.stack([packed(each).ravel() for each in yes])
        self._all_yes = np.array([each.sum() for each in yes])
        # Pixels on which every truth says the same are one class, so one histogram serves them all.
        verdicts = sum(plane.astype(np.int32) << bit for bit, plane in enumerate([counted, *yes]))
        kinds = np.flatnonzero(np.bincount(np.ravel(verdicts)))
        self._classes = np.searchsorted(kinds, verdicts).astype(np.uint8)
        self._members = kinds >> np.arange(len(yes) + 1)[:, None] & 1

    def row(self, hypothesis: Hypothesis) -> Rows:
        return _tally_bits(hypothesis.bits.ravel(), self._counted, self._yes, self._all_yes)

    def rows_by_cut(self, plane: Plane) -> Rows:
        """Row v is that of the pixels above v."""
        return _tally_cuts(plane, self._classes, self._members, self._all_yes)


class ObjectScorer:
    """Hits, misses and false alarms, and then a bit for each true object that says whether it was found."""

    cost = 4.0

    def __init__(self, referee: Referee, context: Context) -> None:
        self.width = 3 + -(-int(referee.wanted.sum()) // 32)
        self._referee, self._context = referee, context
        self._known: dict[bytes, Rows] = {}

    def row(self, hypothesis: Hypothesis) -> Rows:
        if hypothesis.digest not in self._known:
            labeling = labeling_of(hypothesis, self._context)
            if labeling is hypothesis:
                row = self._row(Candidates.of(labeling.ids, labeling.count))
            elif isinstance(hypothesis, Parallelograms):  # those that were not picked can still be found by a judge
                row = np.append(self.row(labeling)[:3], self._row(hypothesis.offer.candidates)[3:])
            else:
                row = self.row(labeling)
            self._known[hypothesis.digest] = row
        return self._known[hypothesis.digest]

    def _row(self, candidates: Candidates) -> Rows:
        tally, found = self._referee.by_objects(candidates)
        bits = np.packbits(np.pad(found, (0, -len(found) % 32))).view(np.int32)
        return np.concatenate([np.array(tally, np.int32), bits])


Scorer = PixelScorer | ObjectScorer


def scorer_for(referee: Referee, context: Context) -> Scorer:
    return PixelScorer([referee]) if referee.scores_pixels else ObjectScorer(referee, context)


def scoring_cost(by_pixels: bool) -> float:
    return PixelScorer.cost if by_pixels else ObjectScorer.cost


def found_in(rows: Rows) -> NDArray[np.bool_]:
    """The bits of an `ObjectScorer`'s rows. The columns past the last object are all false."""
    return np.unpackbits(np.ascontiguousarray(rows[:, 3:]).view(np.uint8), axis=1).view(bool)


@numba.njit(inline="always")
def _ones(word: np.uint64) -> np.uint64:
    """LLVM knows this sequence, and emits the processor's own instruction for it."""
    pairs = word - (word >> np.uint64(1) & np.uint64(0x5555555555555555))
    fours = (pairs & np.uint64(0x3333333333333333)) + (pairs >> np.uint64(2) & np.uint64(0x3333333333333333))
    eights = fours + (fours >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return eights * np.uint64(0x0101010101010101) >> np.uint64(56)


@numba.njit(cache=True, nogil=True)
def ones_in_both(first: Bits, second: Bits) -> int:
    total = np.uint64(0)
    for word in range(len(first)):
        total += _ones(first[word] & second[word])
    return np.int64(total)  # type: ignore[return-value]


@numba.njit(cache=True, nogil=True)
def _tally_bits(found: Bits, counted: Bits, yes: Bits, all_yes: NDArray[np.int64]) -> Rows:
    row, all_found = np.empty(3 * len(yes), np.int32), ones_in_both(found, counted)
    for truth in range(len(yes)):
        hits = ones_in_both(found, yes[truth])
        row[3 * truth], row[3 * truth + 1], row[3 * truth + 2] = hits, all_yes[truth] - hits, all_found - hits
    return row


@numba.njit(cache=True, nogil=True)
def _tally_cuts(plane: Plane, classes: Plane, members: NDArray[np.int64], all_yes: NDArray[np.int64]) -> Rows:
    # Neighbours often fall in one bin, and would wait for each other's sums if they shared a histogram.
    lanes, values, kinds = np.zeros((4, members.shape[1], 256), np.int32), plane.ravel(), classes.ravel()
    for pixel in range(len(values)):
        lanes[pixel & 3, kinds[pixel], values[pixel]] += 1
    histogram = lanes[0] + lanes[1] + lanes[2] + lanes[3]
    rows, above = np.empty((256, 3 * len(all_yes)), np.int32), np.zeros(len(members), np.int64)
    for value in range(255, -1, -1):
        for truth in range(len(all_yes)):
            hits = above[truth + 1]
            rows[value, 3 * truth], rows[value, 3 * truth + 1] = hits, all_yes[truth] - hits
            rows[value, 3 * truth + 2] = above[0] - hits
        for member in range(len(members)):
            for kind in range(members.shape[1]):
                above[member] += members[member, kind] * histogram[kind, value]
    return rows
