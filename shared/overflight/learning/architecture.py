"""The network, written once. Training runs it in JAX, and detection turns it into an ONNX graph."""

from typing import Protocol, TypeVar

T = TypeVar("T")

STRIDE_PX = 16  # of the coarsest layer; inputs are multiples of this
OUTPUT_STRIDE_PX = 2
MAPS = 3  # inside, outline, core


class Layers(Protocol[T]):
    def conv(self, name: str, x: T, width: int, kernel: int = 3, stride: int = 1) -> T:
        """A convolution padded by `(kernel - 1) // 2`, batch normalisation and ReLU."""

    def head(self, name: str, x: T, width: int) -> T:
        """A 1 x 1 convolution with a bias, that gives `width` values for each quarter of a pixel."""

    def double(self, x: T) -> T:
        """Nearest-neighbour enlargement."""

    def add(self, a: T, b: T) -> T: ...


def logits(layers: Layers[T], image: T) -> T:
    """A U with about 4,500 multiplications a pixel. Widths are multiples of 16, which fill a CPU's vectors."""
    conv, add, double = layers.conv, layers.add, layers.double
    at2 = conv("stem", image, 16, kernel=4, stride=2)
    at4 = conv("see4", conv("down4", at2, 32, stride=2), 32)
    at8 = conv("see8", conv("down8", at4, 64, stride=2), 64)
    at16 = conv("down16", at8, 96, stride=2)
    at16 = add(at16, conv("see16a", at16, 96))
    at16 = add(at16, conv("see16b", at16, 96))
    at8 = conv("up8", add(at8, double(conv("lift16", at16, 64, kernel=1))), 64)
    at4 = conv("up4", add(at4, double(conv("lift8", at8, 32, kernel=1))), 32)
    return layers.head("head", conv("last4", at4, 32), MAPS)
