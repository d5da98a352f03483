import numpy as np
import shapely

from overflight.objects.outlines import without_pinholes


def test_pinholes_are_filled_and_courtyards_kept():
    with_courtyard = shapely.box(0, 0, 40, 40).difference(shapely.box(10, 10, 20, 20))
    pricked = with_courtyard.difference(shapely.box(30, 30, 32, 32))
    assert shapely.equals(without_pinholes(np.array([pricked, with_courtyard]), 9), with_courtyard).all()
