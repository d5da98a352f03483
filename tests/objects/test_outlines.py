import numpy as np
import shapely

from overflight.objects.outlines import without_crumbs, without_pinholes


def test_pinholes_are_filled_and_courtyards_kept():
    with_courtyard = shapely.box(0, 0, 40, 40).difference(shapely.box(10, 10, 20, 20))
    pricked = with_courtyard.difference(shapely.box(30, 30, 32, 32))
    assert shapely.equals(without_pinholes(np.array([pricked, with_courtyard]), 9), with_courtyard).all()


def test_crumbs_go_but_no_outline_is_emptied():
    roof, crumb, speck = shapely.box(0, 0, 9, 9), shapely.box(20, 0, 22, 2), shapely.box(30, 0, 31, 1)
    outlines = np.array([shapely.MultiPolygon([crumb, roof]), shapely.MultiPolygon([speck, crumb])])
    assert shapely.equals(without_crumbs(outlines, 9), [roof, crumb]).all()
