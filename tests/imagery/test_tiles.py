import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from overflight.imagery.tiles import ALIGN_PX, Tiling, Window

tilings = st.builds(
    Tiling, st.tuples(st.integers(1, 700), st.integers(1, 700)), st.integers(64, 400), st.integers(0, 99)
)


@given(tilings)
def test_cores_cover_every_pixel_once(tiling):
    covered = np.zeros(tiling.shape, int)
    for core, _ in tiling:
        assert all(core.shape)
        covered[core.slices] += 1
    assert (covered == 1).all()


@given(tilings)
def test_windows_are_aligned_and_hold_the_halo(tiling):
    image = Window(0, 0, *tiling.shape)
    for core, window in tiling:
        assert window.top % ALIGN_PX == window.left % ALIGN_PX == 0
        assert window.clipped(image) == window
        assert core.grown(tiling.halo_px).clipped(window) == core.grown(tiling.halo_px).clipped(image)


@given(tilings, st.floats(0, 0.999), st.floats(0, 0.999))
def test_a_point_has_one_owner(tiling, across, down):
    xy = np.array([[across * tiling.shape[1], down * tiling.shape[0]]])
    assert [index for index, tile in enumerate(tiling) if tile.core.holds(xy)[0]] == tiling.owners(xy).tolist()


def test_a_window_outside_another_selects_nothing_of_it():
    for far in (Window(-30, -30, -10, -10), Window(50, 0, 60, 10)):
        assert np.ones((20, 20))[far.within(Window(0, 0, 20, 20)).slices].size == 0
