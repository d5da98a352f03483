"""Rendered towns and forests with exact truth.

`town` and `forest` lay out a 3D `world` from a seed, whatever the hour, and `optics` photographs it under a real sun.
"""

from overflight.imagery.sun import MID_MORNING, Sun
from overflight.scenes.forest import render_forest
from overflight.scenes.scene import Scene
from overflight.scenes.town import render_town
from overflight.scenes.viewpoint import NADIR, Viewpoint

__all__ = ["MID_MORNING", "NADIR", "Scene", "Sun", "Viewpoint", "render_forest", "render_town"]
