"""The forms that labels have, whatever their files."""

from enum import StrEnum


class Form(StrEnum):
    POLYGONS = "polygons"
    BOXES = "boxes"
    POINTS = "points"
    MASKS = "masks"
