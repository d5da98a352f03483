"""From roofs to buildings: heights from shadows and walls, and models in three dimensions."""
