"""Images and what was found in them, cut into tiles for a map in a browser."""
