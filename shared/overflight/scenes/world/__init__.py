"""A 3D world: flat painted ground, planar facets and clumps of leaves.

Coordinates are metres east, north and up from the ground at the image's centre. A point on the ground is the complex
number `east + 1j * north`. A colour is what the surface looks like when it is level and in full sun, as 8-bit RGB.
"""

from dataclasses import dataclass, field

from overflight.scenes.world.foliage import Foliage
from overflight.scenes.world.ground import Ground
from overflight.scenes.world.mesh import Mesh


@dataclass(frozen=True)
class World:
    ground: Ground
    mesh: Mesh = field(default_factory=Mesh)
    foliage: Foliage = field(default_factory=Foliage)
