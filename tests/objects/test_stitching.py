from itertools import groupby

import cv2
import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from overflight.imagery.tiles import Tiling
from overflight.labels.truth import regions
from overflight.objects.layer import Objects
from overflight.objects.stitching import joined
from overflight.objects.tracing import trace


def rows_of_pieces(ids, tiling):
    for bottom, tiles in groupby(tiling, lambda tile: tile.core.bottom):
        outlines = [
            trace(ids[core.top : core.bottom + 1, core.left : core.right + 1] == number, core.top, core.left)
            for core, _ in tiles
            for number in np.setdiff1d(ids[core.slices], 0)
        ]
        yield bottom, Objects(np.array(outlines, object), np.full(len(outlines), 0.75))


@given(st.integers(0, 10**6), st.sampled_from([16, 32, 48]), st.floats(0.47, 0.54))
def test_pieces_join_into_the_regions_of_the_whole_image(seed, size_px, level):
    outlines, ids = regions(cv2.GaussianBlur(np.random.default_rng(seed).random((90, 70)), (0, 0), 2.5) > level)
    whole = Objects.pooled(list(joined(rows_of_pieces(ids, Tiling(ids.shape, size_px)))))
    assert len(whole) == len(outlines)
    assert all(shapely.equals(whole.outlines, outline).any() for outline in outlines)
    assert np.allclose(whole.scores, 0.75)


def test_neighbours_that_meet_at_a_seam_stay_apart_and_finished_objects_leave_at_once():
    ids = np.zeros((64, 32), np.int32)
    ids[4:20, 4:16], ids[4:60, 16:28] = 1, 2
    batches = joined(rows_of_pieces(ids, Tiling(ids.shape, 16)))
    assert [shapely.area(batch.outlines).tolist() for batch in batches] == [[], [192], [], [672], []]
