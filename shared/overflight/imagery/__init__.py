"""Rasters, windows and ground units."""
