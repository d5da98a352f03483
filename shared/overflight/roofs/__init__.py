"""Roofs from lines: the grouping hierarchy of BUDDS, its evidence, and the angles of sun and camera."""
