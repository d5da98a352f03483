import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from overflight.imagery.tiles import Tiling
from overflight.labels.truth import regions
from overflight.objects import parts
from overflight.objects.layer import Objects, in_batches, origins_of
from overflight.objects.stitching import Pieces, linked
from overflight.objects.tracing import trace


def pieces_of(maps, size_px):
    """Each map of ids is one path's. A piece's score is its tile's number."""
    for tile, (core, _) in enumerate(Tiling(maps[0].shape, size_px)):
        found = [(path, number) for path, ids in enumerate(maps) for number in np.setdiff1d(ids[core.slices], 0)]
        reach = slice(core.top, core.bottom + 1), slice(core.left, core.right + 1)
        outlines = [trace(maps[path][reach] == number, core.top, core.left) for path, number in found]
        origins = origins_of(np.array([path for path, _ in found]), np.ones(len(found)), np.zeros((len(found), 1)))
        yield Pieces(tile, core, Objects(np.array(outlines, object), np.full(len(found), float(tile)), origins=origins))


def stitched(maps, size_px, cell_px=2048, by_path=False):
    """With the outlines left as they were traced."""
    tiles, shape = list(pieces_of(maps, size_px)), maps[0].shape
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "CELL_PX", cell_px)
        patch.setattr(parts, "fit_for_a_map", lambda traced, model, frame: traced)
        links = linked(tiles, shape, by_path)
        return Objects.pooled(
            [
                parts.in_cell(*links.of_cell(cell, lambda tile: tiles[tile].objects), core, None, shape)
                for cell, (core, _) in enumerate(parts.cells_of(shape))
            ]
        )


def blobs(seed, level):
    return regions(cv2.GaussianBlur(np.random.default_rng(seed).random((97, 70)), (0, 0), 2.5) > level)


def same(found, wanted):
    return len(found) == len(wanted) and all(shapely.equals(found, each).any() for each in wanted)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([16, 32, 48]), st.floats(0.47, 0.54))
def test_pieces_join_into_the_regions_of_the_whole_image(seed, size_px, level):
    outlines, ids = blobs(seed, level)
    found = stitched([ids], size_px)
    assert same(found.outlines, outlines)
    assert not found.regions_or_0.any()


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([16, 32, 48, 128]), st.sampled_from([24, 40]), st.floats(0.45, 0.52))
def test_a_region_wider_than_a_cell_is_cut_along_the_cells_whatever_the_tiles(seed, size_px, cell_px, level):
    outlines, ids = blobs(seed, level)
    found, bounds = stitched([ids], size_px, cell_px), shapely.bounds(outlines)
    is_wide, numbers = (bounds[:, 2:] - bounds[:, :2]).max(axis=1) > cell_px, found.regions_or_0
    assert same(found.outlines[numbers == 0], outlines[~is_wide])
    joined = [shapely.union_all(found.outlines[numbers == number]) for number in range(1, numbers.max(initial=0) + 1)]
    assert same(np.array(joined, object), outlines[is_wide])
    assert shapely.area(found.outlines).sum() == (ids > 0).sum()
    assert shapely.is_valid(found.outlines).all()
    cut = shapely.bounds(found.outlines[numbers > 0])
    assert (cut[:, :2] // cell_px == (cut[:, 2:] - 1) // cell_px).all()
    assert len(set(zip(numbers[numbers > 0], found.scores[numbers > 0], strict=True))) == is_wide.sum()


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_candidates_of_different_paths_stay_apart(seed):
    (one, ids), (other, more_ids) = blobs(seed, 0.5), blobs(seed + 1, 0.5)
    found = stitched([ids, more_ids], 32, by_path=True)
    assert same(found.outlines[found.origins["path"] == 0], one)
    assert same(found.outlines[found.origins["path"] == 1], other)


def test_neighbours_that_meet_at_a_seam_stay_apart_and_score_the_mean_of_their_ground():
    ids = np.zeros((64, 32), np.int32)
    ids[4:12, 4:16], ids[7:24, 16:28] = 1, 2
    found = stitched([ids], 16)
    assert sorted(zip(shapely.area(found.outlines), found.scores, strict=True)) == [(96, 0), (204, (10 + 3 * 8) / 18)]


def test_a_batch_ends_at_a_number_of_corners_too():
    intricate = Objects(np.array([shapely.box(0, 0, 20_000, 20_000).segmentize(1)]), np.ones(1))
    assert [len(batch) for batch in in_batches([intricate] * 7)] == [3, 3, 1]
