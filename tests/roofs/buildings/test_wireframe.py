import cv2
import numpy as np
import shapely
from affine import Affine

from overflight.evaluation.overlay import save_with_legend
from overflight.imagery.angles import Angles
from overflight.roofs.buildings.wireframe import LEGEND, draw_wireframes

BLACK = np.zeros((120, 120, 3), np.uint8)
ROOF = np.array([shapely.box(20, 20, 40, 40)])


def drawn(height_m, angles, outlines=ROOF):
    heights_m = np.full(len(outlines), height_m, float)
    return draw_wireframes(BLACK, outlines, heights_m, heights_m, angles, 0.5, Affine.scale(2))


def test_only_the_walls_that_face_the_camera_are_drawn():
    inked = drawn(50**0.5, Angles(off_nadir_deg=45, view_azimuth_deg=135)).any(axis=2)
    roof, uprights, base = [(40, 60), (60, 80)], [(90, 90), (50, 90), (90, 50)], [(100, 80), (80, 100)]
    assert all(inked[place] for place in roof + uprights + base)
    assert not inked[44:76, 44:76].any()
    assert not BLACK.any()


def test_from_above_the_colour_tells_the_height(tmp_path):
    pictures = [drawn(height_m, Angles()) for height_m in (3, 12, np.nan)]
    assert [tuple(picture[40, 60]) for picture in pictures[:2]] == [(0, 225, 255), (255, 40, 200)]
    assert np.ptp(pictures[2][40, 60]) == 0 < pictures[2][40, 60, 0]
    save_with_legend(drawn(3, Angles(), ROOF[:0]), LEGEND, tmp_path / "buildings.png")
    assert cv2.imread(str(tmp_path / "buildings.png"))[120:].std() > 10
