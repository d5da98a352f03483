"""Running the trained network, in ONNX Runtime, which starts far sooner than JAX and needs no compiling."""

import os
from functools import lru_cache
from itertools import count
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.learning.architecture import OUTPUT_STRIDE_PX, STRIDE_PX, logits
from overflight.operators.contract import Arrays


class _Graph:
    """The layers as ONNX nodes. A value is the name of a node's output."""

    def __init__(self, weights: Arrays) -> None:
        self.weights = weights
        self.nodes: list[tuple[str, tuple[str, ...], str, dict[str, Any]]] = []
        self._numbers = count()

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append((kind, inputs, output := f"value{next(self._numbers)}", attributes))
        return output

    def conv(self, name: str, x: str, width: int, kernel: int = 3, stride: int = 1) -> str:
        pads = [(kernel - 1) // 2] * 4
        return self.node(
            "Relu", self.node("Conv", x, f"{name}.kernel", f"{name}.bias", pads=pads, strides=[stride] * 2)
        )

    def head(self, name: str, x: str, width: int) -> str:
        return self.node("DepthToSpace", self.node("Conv", x, f"{name}.kernel", f"{name}.bias"), blocksize=2)

    def double(self, x: str) -> str:
        style = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.node("Resize", x, "", "twice", **style)

    def add(self, a: str, b: str) -> str:
        return self.node("Add", a, b)


class _Weights:
    """Makes a mapping of arrays a cache key, by identity."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    def __hash__(self) -> int:
        return id(self.arrays)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Weights) and other.arrays is self.arrays


@lru_cache(maxsize=2)
def _session(weights: _Weights) -> Any:
    # ONNX Runtime reports to its maker by default, and only this stops the report that it makes as it starts.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # the command line imports this module, and leaves running it to the workers
    from onnx import TensorProto, helper, numpy_helper

    graph = _Graph(weights.arrays)
    output = graph.node("Sigmoid", logits(graph, "image"))
    constants = {name: array for name, array in weights.arrays.items() if "." in name}
    constants["twice"] = np.array([1, 1, 2, 2], np.float32)
    proto = helper.make_graph(
        [helper.make_node(kind, inputs, [name], **attributes) for kind, inputs, name, attributes in graph.nodes],
        "network",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, len(weights.arrays["mean"]), "rows", "cols"])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # workers supply the parallelism
    options.enable_mem_pattern = False  # it would keep a buffer for each size of window
    model = helper.make_model(proto, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def predict(weights: Arrays, pixels: NDArray[np.uint8], valid: NDArray[np.bool_]) -> list[NDArray[np.uint8]]:
    """The maps for a window. Missing pixels, and a margin past the edge, are shown as in training: as zeros."""
    (rows, cols, bands), margin = pixels.shape, STRIDE_PX
    image = np.zeros((1, bands, rows + -rows % margin + 2 * margin, cols + -cols % margin + 2 * margin), np.float32)
    inner = np.s_[margin : margin + rows, margin : margin + cols]
    for band, plane in enumerate(image[0]):
        table = ((np.arange(256) - weights["mean"][band]) / weights["spread"][band]).astype(np.float32)
        plane[inner] = cv2.LUT(cv2.extractChannel(pixels, band), table)
        if not valid.all():
            plane[inner] *= valid
    (coarse,) = _session(_Weights(weights)).run(None, {"image": image})
    scale = OUTPUT_STRIDE_PX
    maps = (cv2.resize(cv2.convertScaleAbs(plane, alpha=255), None, fx=scale, fy=scale) for plane in coarse[0])
    return [np.ascontiguousarray(plane[inner], np.uint8) for plane in maps]
