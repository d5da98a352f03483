"""Species, and how each grows its crown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from overflight.scenes.world.chance import Colour, varied
from overflight.scenes.world.foliage import NOBODY, Foliage

_GOLDEN_ANGLE = 2.39996
_BARK = (92, 80, 66)


class Crown(NamedTuple):
    """Clumps about a trunk at the origin, at any height, with a gain on the brightness of each."""

    centres: NDArray[np.float64]
    radii_m: NDArray[np.float64]
    normals: NDArray[np.float64]
    gains: NDArray[np.float64]


def _billowing(rng: np.random.Generator, radius_m: float, height_m: float) -> Crown:
    """A dome of boughs, each a smaller dome of clumps."""
    boughs = int(7 + 3.8 * radius_m)
    order = np.arange(boughs)
    outward = _directions(order * _GOLDEN_ANGLE + rng.normal(rng.uniform(0, 7), 0.3, boughs), 1 - 1.35 * order / boughs)
    bough_radii_m = rng.uniform(0.25, 0.4, (boughs, 1)) * radius_m
    hubs = outward * (radius_m - bough_radii_m) * rng.uniform(0.8, 1.12, (boughs, 1))
    clump_m = min(0.24 + 0.04 * radius_m, 0.3 * radius_m)
    count = int(3.6 * (radius_m / clump_m) ** 2)
    bough = rng.integers(boughs, size=count)
    twigs = _directions(rng.uniform(0, 2 * np.pi, count), rng.uniform(-0.15, 1, count))
    centres = hubs[bough] + twigs * bough_radii_m[bough] * rng.uniform(0.65, 1.05, (count, 1))
    centres[:, 2] *= min(1.4, 0.45 * height_m / radius_m)
    normals = outward[bough] + twigs + (0, 0, 0.3)
    gains = (rng.normal(0.9, 0.04, boughs) + 0.1 * outward[:, 2])[bough] + 0.12 * twigs[:, 2]
    return Crown(centres, clump_m * rng.uniform(0.65, 1.3, count), normals, gains)


def _conical(rng: np.random.Generator, radius_m: float, height_m: float) -> Crown:
    """Drooping branches that lengthen down the trunk, pale at their tips."""
    branches = int(16 + 18 * radius_m)
    down = np.linspace(0.004, 1, branches) ** 0.8
    lengths_m = radius_m * down**0.8 * rng.uniform(0.72, 1.12, branches)
    bearings = np.arange(branches) * _GOLDEN_ANGLE + rng.normal(rng.uniform(0, 7), 0.25, branches)
    branch = np.repeat(np.arange(branches), 1 + (lengths_m / 0.3).astype(int))
    along = np.sqrt(rng.uniform(0.04, 1, len(branch)))
    outward = _directions(bearings[branch] + rng.normal(0, 0.05, len(branch)), np.zeros(len(branch)))
    centres = outward * (along * lengths_m[branch])[:, None]
    centres[:, 2] = -0.52 * height_m * down[branch] - 0.25 * along * lengths_m[branch]
    gains = 0.95 + 0.18 * along - 0.17 * down[branch]
    return Crown(centres, 0.46 - 0.28 * along, np.add(outward, (0, 0, 0.75)), gains)


def _bare(rng: np.random.Generator, radius_m: float, height_m: float) -> Crown:
    """Crooked limbs that fork into twigs."""
    limbs, steps = int(6 + 2.5 * radius_m), int(10 * radius_m)
    outward = _directions(np.arange(limbs) * _GOLDEN_ANGLE + rng.normal(0, 0.5, limbs), rng.uniform(0.1, 0.7, limbs))
    wood = np.cumsum(outward[:, None] + rng.normal(0, 0.7, (limbs, steps, 3)), axis=1) * radius_m / steps
    wood[..., 2] -= rng.uniform(0, 0.3 * height_m, (limbs, 1))
    forks = wood[:, steps // 3 :: 3].reshape(-1, 1, 3)
    twigs = forks + rng.normal(0, 0.17 * radius_m, forks.shape) * np.linspace(0.2, 1, 5)[:, None]
    centres = np.concatenate([wood.reshape(-1, 3), twigs.reshape(-1, 3)])
    count = len(centres)
    gains = np.where(np.arange(count) < limbs * steps, 1, 0.72)
    return Crown(centres, np.full(count, 0.06), np.tile((0.0, 0.0, 1.0), (count, 1)), gains)


def _directions(bearings: NDArray[np.floating], up: NDArray[np.floating]) -> NDArray[np.float64]:
    level = np.sqrt(1 - up**2)
    return np.stack([level * np.cos(bearings), level * np.sin(bearings), up], axis=1)


@dataclass(frozen=True)
class Species:
    """`radius_m` and `height_m` are those of a usual grown tree."""

    name: str
    habit: Callable[[np.random.Generator, float, float], Crown]
    colour: Colour
    radius_m: float
    height_m: float


OAK = Species("oak", _billowing, (94, 114, 66), 4.6, 16)
BEECH = Species("beech", _billowing, (108, 128, 68), 3.9, 17)
BIRCH = Species("birch", _billowing, (126, 140, 82), 2.5, 13)
PINE = Species("pine", _billowing, (96, 114, 80), 2.9, 15)
COPPER_BEECH = Species("copper beech", _billowing, (100, 80, 72), 3.4, 13)
SPRUCE = Species("spruce", _conical, (88, 110, 74), 2.7, 17)
LARCH = Species("larch", _conical, (122, 136, 76), 2.6, 16)
SNAG = Species("snag", _bare, (160, 154, 144), 2.6, 14)


@dataclass(frozen=True)
class Tree:
    species: Species
    position: complex
    radius_m: float
    height_m: float

    def grow(self, rng: np.random.Generator, foliage: Foliage, owner: int = NOBODY) -> float:
        """Add the crown and the trunk, and return the height in metres of the crown's underside."""
        crown = self.species.habit(rng, self.radius_m, self.height_m)
        lift_m = self.height_m - (crown.centres[:, 2] + crown.radii_m).max()
        foot = np.array([self.position.real, self.position.imag, 0])
        gains = crown.gains + rng.normal(0, 0.035, len(crown.gains))
        colours = gains[:, None] * varied(rng, self.species.colour, 0.07)
        foliage.add(crown.centres + foot + (0, 0, lift_m), crown.radii_m, colours, crown.normals, owner)
        trunk = foot + np.arange(0, 0.7 * self.height_m, 0.25)[:, None] * (0, 0, 1)
        foliage.add(trunk, 0.012 * self.height_m, _BARK, owner=owner)
        return float(lift_m + (crown.centres[:, 2] - crown.radii_m).min())


def scatter_mounds(
    rng: np.random.Generator, foliage: Foliage, places: NDArray[np.float64], radius_m: float, colour: Colour
) -> None:
    """Put a low, lumpy shrub or stone of about this radius at each of (n, 2) places."""
    lumps = 7
    radii_m = np.repeat(radius_m * rng.uniform(0.5, 1.3, len(places)), lumps)
    outward = _directions(rng.uniform(0, 2 * np.pi, len(radii_m)), rng.uniform(0.2, 1, len(radii_m)))
    centres = outward * radii_m[:, None] * (0.6, 0.6, 0.8)
    centres[:, :2] += np.repeat(places, lumps, axis=0)
    gains = np.repeat(rng.normal(1, 0.09, (len(places), 1)), lumps, axis=0)
    foliage.add(centres, 0.55 * radii_m, gains * colour, np.add(outward, (0, 0, 0.6)))
