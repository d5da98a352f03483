"""The eight ways in which a file's rows and columns can lie, and the one that shows it upright."""

from itertools import product
from typing import Any, NamedTuple

from affine import Affine
from numpy.typing import NDArray

from overflight.imagery.tiles import Shape, Window


class Turn(NamedTuple):
    """From stored pixels to upright ones: first the swap of rows with columns, then the flips."""

    swaps: bool = False
    flips_rows: bool = False
    flips_cols: bool = False

    def shape(self, shape: Shape) -> Shape:
        """The upright shape of a stored one, or the reverse."""
        return (shape[1], shape[0]) if self.swaps else shape

    def to_stored(self, stored: Shape) -> Affine:
        rows, cols = self.shape(stored)
        flips = Affine(-1, 0, cols, 0, 1, 0) if self.flips_cols else Affine.identity()
        flips @= Affine(1, 0, 0, 0, -1, rows) if self.flips_rows else Affine.identity()
        return Affine(0, 1, 0, 1, 0, 0) @ flips if self.swaps else flips

    def stored(self, shape: Shape, window: Window) -> tuple[Shape, Window]:
        """An upright shape and a window of it, as they are stored."""
        (rows, cols), (top, left, bottom, right) = shape, window
        top, bottom = (rows - bottom, rows - top) if self.flips_rows else (top, bottom)
        left, right = (cols - right, cols - left) if self.flips_cols else (left, right)
        return self.shape(shape), Window(left, top, right, bottom) if self.swaps else Window(top, left, bottom, right)

    def upright(self, values: NDArray[Any]) -> NDArray[Any]:
        """For an array whose first axes are rows and columns."""
        if not any(self):
            return values
        values = values.swapaxes(0, 1) if self.swaps else values
        return values[:: -1 if self.flips_rows else 1, :: -1 if self.flips_cols else 1].copy()


UNTURNED = Turn()

BY_EXIF = {
    "2": Turn(flips_cols=True),
    "3": Turn(flips_rows=True, flips_cols=True),
    "4": Turn(flips_rows=True),
    "5": Turn(swaps=True),
    "6": Turn(swaps=True, flips_cols=True),
    "7": Turn(swaps=True, flips_rows=True, flips_cols=True),
    "8": Turn(swaps=True, flips_rows=True),
}


def north_up(transform: Affine) -> Turn:
    """For an image that is mirrored, or lies along the map's axes. Any other is left as it is."""
    a, b, _, d, e, _ = tuple(transform)[:6]
    if transform.determinant < 0 and min(abs(a) + abs(e), abs(b) + abs(d)) > 1e-6 * abs(transform.determinant) ** 0.5:
        return UNTURNED

    def uprightness(turn: Turn) -> float:
        turned = transform @ turn.to_stored((1, 1))
        return float(turned.a - turned.e) if turned.determinant < 0 else -float("inf")

    return max((Turn(*each) for each in product((False, True), repeat=3)), key=uprightness)
