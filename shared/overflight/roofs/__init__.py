"""Roofs from lines: the grouping hierarchy of BUDDS, its evidence, and buildings in 3D."""
