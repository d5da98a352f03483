"""Training the network in JAX. Importing this costs over a second, so only the unit that trains does."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from overflight.learning.architecture import logits
from overflight.learning.lessons import CROP_PX, Crops
from overflight.operators.contract import Arrays, Course
from overflight.outputs import whole_or_nothing

Tree = dict[str, dict[str, Any]]  # by layer, then by the name of an array

# Two threads that each take half a batch use two cores a third better than XLA's own splitting of one batch.
# Their number is part of the recipe, not of the machine, so that results do not depend on the cores.
_SHARDS = 2
_CROPS_A_SHARD = 4
_RATE = 0.02
_DECAY = 0.1
_CHECKPOINT_STEPS = 200
_EPSILON = 1e-5

# XLA splits its sums by the size of its thread pool, which would otherwise be the number of cores.
os.environ.setdefault("PJRT_NPROC", str(_SHARDS))


class _Layers:
    """The layers as JAX operations, which normalise by the batch and note its statistics."""

    def __init__(self, weights: Tree) -> None:
        self.weights = weights
        self.statistics: Tree = {}

    def of(self, name: str, shape: tuple[int, int, int, int]) -> dict[str, Any]:
        return self.weights[name]

    def conv(self, name: str, x: Array, width: int, kernel: int = 3, stride: int = 1) -> Array:
        own, padding = self.of(name, (kernel, kernel, x.shape[-1], width)), [((kernel - 1) // 2,) * 2] * 2
        y = jax.lax.conv_general_dilated(
            x, own["kernel"], (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        mean = y.mean(axis=(0, 1, 2))
        variance = jnp.maximum((y * y).mean(axis=(0, 1, 2)) - mean * mean, 0)
        self.statistics[name] = {"mean": mean, "variance": variance}
        gain = own["gain"] * jax.lax.rsqrt(variance + _EPSILON)
        return jax.nn.relu(y * gain + (own["bias"] - mean * gain))

    def head(self, name: str, x: Array, width: int) -> Array:
        count, rows, cols, inputs = x.shape
        own = self.of(name, (1, 1, inputs, 4 * width))
        y = (x @ own["kernel"][0, 0] + own["bias"]).reshape(count, rows, cols, 2, 2, width)
        return jnp.asarray(y.transpose(0, 1, 3, 2, 4, 5).reshape(count, 2 * rows, 2 * cols, width))

    def double(self, x: Array) -> Array:
        count, rows, cols, width = x.shape
        spread = jnp.broadcast_to(x[:, :, None, :, None], (count, rows, 2, cols, 2, width))
        return spread.reshape(count, 2 * rows, 2 * cols, width)

    def add(self, a: Array, b: Array) -> Array:
        return a + b


class _NewLayers(_Layers):
    """Draws each layer's first weights as the architecture asks for them."""

    def __init__(self, seed: int) -> None:
        super().__init__({})
        self.rng = np.random.default_rng(seed)

    def of(self, name: str, shape: tuple[int, int, int, int]) -> dict[str, Any]:
        kernel = self.rng.normal(0, np.prod(shape[:3]) ** -0.5, shape).astype(np.float32)
        ones = np.ones(shape[3], np.float32)
        plain = {"kernel": kernel, "bias": 0 * ones, "gain": ones}
        self.weights[name] = {"kernel": kernel / 10, "bias": -2 * ones} if name == "head" else plain
        return self.weights[name]


def _loss(weights: Tree, images: Array, wanted: Array, emphasis: Array) -> tuple[Array, Tree]:
    """Cross-entropy plus Dice for each map, over known ground."""
    layers = _Layers(weights)
    drawn = logits(layers, images)
    truth, known, belief = wanted[..., :-1] / 255, wanted[..., -1:] / 255, jax.nn.sigmoid(drawn)

    def total(values: Array) -> Array:
        return (values * known).sum(axis=(0, 1, 2))

    entropy = total(optax.sigmoid_binary_cross_entropy(drawn, truth)) / (known.sum() + 1)
    dice = 1 - (2 * total(belief * truth) + 1) / (total(belief**2 + truth**2) + 1)
    return (entropy + dice) @ emphasis, layers.statistics


_gradients = jax.jit(jax.grad(_loss, has_aux=True))


def _optimizer(steps: int) -> Any:
    """Muon for the kernels, which learns more in a short run than Adam does, and Adam for the rest."""
    warm = max(1, steps // 25)
    rate = optax.join_schedules(
        [optax.linear_schedule(0, _RATE, warm), optax.linear_schedule(_RATE, 0, steps - warm)], [warm]
    )
    as_matrix = optax.contrib.MuonDimensionNumbers((0, 1, 2), 3)

    def matrices(weights: Tree) -> Tree:
        return {
            layer: {name: as_matrix if name == "kernel" and layer != "head" else None for name in own}
            for layer, own in weights.items()
        }

    return optax.contrib.muon(rate, beta=0.9, weight_decay=_DECAY, adam_b2=0.99, muon_weight_dimension_numbers=matrices)


@lru_cache(maxsize=2)
def _learner(steps: int) -> tuple[Any, Any]:
    """The optimizer's first state, and its step. They are kept, since short courses would spend long compiling."""
    optimizer = _optimizer(steps)

    @jax.jit
    def learn(state: Any, shards: Any, step: int) -> Any:
        weights, moments, running = state
        gradients, statistics = jax.tree.map(lambda *parts: sum(parts) / _SHARDS, *shards)
        updates, moments = optimizer.update(gradients, moments, weights)
        share = jnp.maximum(0.02, 1 / (step + 1))
        running = jax.tree.map(lambda old, seen: old + share * (seen - old), running, statistics)
        return optax.apply_updates(weights, updates), moments, running

    return jax.jit(optimizer.init), learn


def fit(course: Course) -> dict[str, NDArray[np.float32]]:
    """Weights for `inference.predict`. A run that resumes from a checkpoint ends with the very same ones."""
    return fit_from(course, None)[0]


def fit_from(course: Course, earlier: Arrays | None) -> tuple[dict[str, NDArray[np.float32]], Arrays]:
    """Also returns the weights as training holds them, from which a later course can start."""
    crops = Crops(course.lessons, course.parts_objects)
    steps, seed, checkpoints = course.steps, course.seed, course.checkpoints
    new = _NewLayers(seed)
    jax.eval_shape(partial(logits, new), np.zeros((1, CROP_PX, CROP_PX, len(crops.mean)), np.float32))
    if earlier:
        new.weights = {layer: {name: earlier[f"{layer}.{name}"] for name in own} for layer, own in new.weights.items()}
    begin, learn = _learner(steps)
    emphasis = np.array([1, 0.7, 1] if course.parts_objects else [1, 0.3, 0.3], np.float32)
    start = {
        layer: {"mean": own["bias"], "variance": own["gain"]} for layer, own in new.weights.items() if "gain" in own
    }

    def study(state: Any, step: int, shard: int) -> Any:
        images, wanted = crops.batch(np.random.default_rng([seed, step, shard]), _CROPS_A_SHARD)
        learned = _gradients(state[0], images, wanted, emphasis)
        learned[0]["stem"]["kernel"].block_until_ready()  # the last to be computed
        return learned

    checkpoint_steps = min(_CHECKPOINT_STEPS, -(-steps // 2))  # even a short course can resume
    done, state = _restored(checkpoints, (new.weights, begin(new.weights), start))
    with ThreadPoolExecutor(_SHARDS) as threads:
        for step in range(done, steps):
            state = learn(state, list(threads.map(partial(study, state, step), range(_SHARDS))), step)
            if (step + 1) % checkpoint_steps == 0:
                _save(checkpoints, step + 1, state)
            course.report((step + 1) / steps)
    weights, _, running = jax.device_get(state)
    held = {f"{layer}.{name}": array for layer, own in weights.items() for name, array in own.items()}
    return _folded(weights, running) | {"mean": crops.mean, "spread": crops.spread}, held


def _save(checkpoints: Path, done: int, state: Any) -> None:
    with whole_or_nothing(checkpoints / "network.npz") as draft:
        np.savez(draft, *jax.tree.leaves(state), done=done)


def _restored(checkpoints: Path, fresh: Any) -> tuple[int, Any]:
    leaves, structure = jax.tree.flatten(fresh)
    if not (checkpoints / "network.npz").exists():
        return 0, jax.device_put(fresh)
    with np.load(checkpoints / "network.npz") as saved:
        return int(saved["done"]), jax.device_put(
            jax.tree.unflatten(structure, [saved[f"arr_{n}"] for n in range(len(leaves))])
        )


def _folded(weights: Tree, running: Tree) -> dict[str, NDArray[np.float32]]:
    """Plain convolutions, with the normalisation multiplied in and the axes in ONNX's order."""
    arrays = {}
    for layer, own in weights.items():
        kernel, bias = own["kernel"], own["bias"]
        if layer in running:
            gain = own["gain"] / np.sqrt(running[layer]["variance"] + _EPSILON)
            kernel, bias = kernel * gain, bias - running[layer]["mean"] * gain
        arrays[f"{layer}.kernel"], arrays[f"{layer}.bias"] = np.ascontiguousarray(kernel.transpose(3, 2, 0, 1)), bias
    return arrays
