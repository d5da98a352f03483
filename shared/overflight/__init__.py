"""Map roofs, tree crowns and ground cover in aerial images."""
