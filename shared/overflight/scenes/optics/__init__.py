"""From a world to a picture. The camera and the sun each look at the world through a depth buffer."""
